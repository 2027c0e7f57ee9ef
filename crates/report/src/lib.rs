//! Renders a review for people and for programs, with no I/O.

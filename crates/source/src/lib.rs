//! Reads a change from git, and redacts it.

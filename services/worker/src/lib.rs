//! Runs a job's passes, and is the one door to a model.

//! Folds partials, checkpoints coverage, advances stages and recovers lost jobs.

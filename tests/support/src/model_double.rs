//! model_double

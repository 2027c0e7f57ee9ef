//! The generated gRPC code, and conversions to the review crate's types.

//! Serves the model double to the benchmarks and the deployment checks.
//!
//! It is an example because a second package with a binary would make `cargo install --git` ask which one to install.

#[tokio::main]
async fn main() {
    reviewfleet_test_support::model_double::relay::run().await;
}

//! Models in the clouds, reached with each cloud's own chain of credentials, so that a pod needs no static key.

pub(crate) mod azure;
pub(crate) mod bedrock;
pub(crate) mod vertex;

use std::error::Error;

use crate::failure::SecretFilter;
use crate::{Charge, Endpoint, Failure, FailureKind};

/// `remedy` says where the cloud's credentials are looked for.
fn no_credentials(remedy: &str, is_transient: bool, error: &dyn Error) -> Failure {
    let causes: Vec<String> =
        std::iter::successors(Some(error), |&cause| cause.source()).map(|e| e.to_string()).collect();
    let kind = if is_transient { FailureKind::Unreachable } else { FailureKind::Auth };
    Failure::new(kind, Charge::Nothing, format!("{remedy} ({})", SecretFilter::new([]).tail(&causes.join(": "))))
}

/// The region becomes part of a host's name, so it may hold nothing else.
fn region<'a>(endpoint: &'a Endpoint, variable: &str) -> Result<&'a str, Failure> {
    let is_name = |region: &&str| region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    endpoint.region.as_deref().filter(is_name).ok_or_else(|| {
        Failure::config(format!(
            "the {} provider needs the name of a region; set model.region or {variable}",
            endpoint.provider.name
        ))
    })
}

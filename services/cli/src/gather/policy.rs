//! The settings of one change, with the policy files of its base among their sources.

use reviewfleet_domain::Result;
use reviewfleet_domain::change::Gathered;
use reviewfleet_gather::Checkout;
use reviewfleet_review::steering::{self, Settled};

use crate::settings::{Settings, Sources};

/// Reads the base's policy files and agent files into the change, and the root's keys into the sources. The settings
/// keep the root's policy alone, since a coordinator adds those of the folders itself.
pub fn settle_policy(
    change: &mut Gathered,
    checkout: Option<&Checkout>,
    sources: &mut Sources,
) -> Result<(Settings, Settled)> {
    if let Some(checkout) = checkout {
        change.base_files = checkout.steering_files()?;
    }
    sources.add_base(&change.base_files)?;
    let settings = sources.resolve()?;
    let settled = steering::settle(change, settings.policy.clone(), !settings.is_level_chosen)?;
    Ok((settings, settled))
}

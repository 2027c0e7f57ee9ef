//! A submission in the review crate's terms.

use reviewfleet_diff::ParseError;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::picture::{self, Picture};
use reviewfleet_domain::{Error, ErrorKind, Result};

use crate::{from_wire, to_wire, v1, word_from_wire, word_to_wire};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    pub change: Gathered,
    /// Policy keys as TOML.
    pub policy: String,
    /// A `level` among those keys holds only where no folder sets its own.
    pub keep_folder_levels: bool,
    pub caps: AskedCaps,
    pub full: bool,
    pub no_model: bool,
    /// Has the coordinator gather the change from its mirror.
    pub range: Option<v1::GitRange>,
}

impl From<Submission> for v1::Submission {
    fn from(Submission { change, policy, keep_folder_levels, caps, full, no_model, range }: Submission) -> Self {
        Self {
            patch: reviewfleet_diff::to_patch(&change.files).into_bytes(),
            pull_request: change.pull_request,
            title: change.title,
            description: change.description,
            labels: change.labels,
            origin: Some(to_wire(&change.origin)),
            paths: change.paths,
            policy,
            keep_folder_levels,
            max_cost: caps.max_cost,
            max_tokens: caps.max_tokens,
            full,
            no_model,
            range,
            comparisons: to_wire(&change.comparisons),
            pictures: (change.pictures.into_iter())
                .map(|Picture { key, side, data }| v1::Picture {
                    key,
                    side: word_to_wire::<v1::PictureSide>(side),
                    data,
                })
                .collect(),
            base_files: change.base_files.into_iter().map(|(path, text)| v1::TextFile { path, text }).collect(),
            unread_rules: change.unread_rules,
            facts: to_wire(&change.facts),
            credentials: to_wire(&change.credentials),
            lint: to_wire(&change.lint),
        }
    }
}

impl TryFrom<v1::Submission> for Submission {
    type Error = Error;

    fn try_from(wire: v1::Submission) -> Result<Self> {
        let change = Gathered {
            files: reviewfleet_diff::parse(&wire.patch).map_err(unreadable)?,
            origin: from_wire(&wire.origin.unwrap_or_default())?,
            pull_request: wire.pull_request,
            title: wire.title,
            description: wire.description,
            labels: wire.labels,
            paths: wire.paths,
            base_files: wire.base_files.into_iter().map(|file| (file.path, file.text)).collect(),
            unread_rules: wire.unread_rules,
            facts: from_wire(&wire.facts)?,
            credentials: from_wire(&wire.credentials)?,
            lint: from_wire(&wire.lint)?,
            comparisons: from_wire(&wire.comparisons)?,
            pictures: picture::kept(wire.pictures.into_iter().filter_map(|v1::Picture { key, side, data }| {
                Some(Picture { key, side: word_from_wire::<v1::PictureSide, _>(side)?, data })
            })),
            first_hand: false,
        };
        let caps = AskedCaps { max_cost: wire.max_cost, max_tokens: wire.max_tokens };
        Ok(Self {
            change,
            policy: wire.policy,
            keep_folder_levels: wire.keep_folder_levels,
            caps,
            full: wire.full,
            no_model: wire.no_model,
            range: wire.range,
        })
    }
}

fn unreadable(error: ParseError) -> Error {
    let is_too_large = matches!(error, ParseError::TooLarge | ParseError::TooManyFiles);
    Error::new(if is_too_large { ErrorKind::Limit } else { ErrorKind::Input }, error)
}

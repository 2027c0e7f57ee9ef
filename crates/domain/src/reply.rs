//! What a model replied to one call.

/// What the journal keeps.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Text(String),
    CutOff,
    /// The prompt did not fit. The text says how that showed.
    TooLong(String),
    Refused,
    /// A refusal with the vendor's word for its cause.
    RefusedFor(String),
}

impl Reply {
    /// If the model declined, a clause that says so.
    pub fn as_refusal(&self) -> Option<String> {
        match self {
            Self::Refused => Some("the model declined to answer".into()),
            Self::RefusedFor(category) => Some(format!("the model declined to answer, in the category `{category}`")),
            Self::Text(_) | Self::CutOff | Self::TooLong(_) => None,
        }
    }
}

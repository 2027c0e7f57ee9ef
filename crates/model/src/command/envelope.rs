//! What Claude Code prints with `--output-format json`. The fields are those of its SDK's `ResultMessage`.

use serde_json::Value;

use crate::classify::Complaint;
use crate::failure::Secrets;
use crate::{Charge, Completion, Failure, anthropic};

pub(super) struct Envelope(Value);

impl Envelope {
    pub(super) fn parse(stdout: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(stdout).ok()?;
        (json["type"] == "result" && json["is_error"].is_boolean()).then_some(Self(json))
    }

    pub(super) fn is_error(&self) -> bool {
        self.0["is_error"] == true
    }

    pub(super) fn completion(&self) -> Completion {
        let text = match &self.0["structured_output"] {
            Value::Null => self.0["result"].as_str().unwrap_or_default().to_owned(),
            structured => structured.to_string(),
        };
        let finish = anthropic::finish(self.0["stop_reason"].as_str().unwrap_or_default());
        Completion { text, finish, usage: anthropic::usage(&self.0["usage"]) }
    }

    pub(super) fn failure(&self, secrets: &Secrets) -> Failure {
        let words = [&self.0["result"], &self.0["errors"][0], &self.0["subtype"]].into_iter().find_map(Value::as_str);
        let complaint = Complaint {
            status: self.0["api_error_status"].as_u64().and_then(|status| status.try_into().ok()),
            message: words.unwrap_or_default().to_owned(),
            ..Complaint::default()
        };
        // Turns before the one that the API refused are on the bill.
        let refused_at_once = complaint.status.is_some() && anthropic::usage(&self.0["usage"]).is_none();
        let charge = if refused_at_once { Charge::Nothing } else { Charge::Unknown };
        let message = format!("model.command reported an error: {}", secrets.head(&complaint.message));
        Failure::new(complaint.kind(), charge, message)
    }
}

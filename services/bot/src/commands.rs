//! Reads the commands in a comment.

use reviewfleet_domain::axis;
use reviewfleet_domain::policy::Level;
use reviewfleet_domain::triage::Action;

const PREFIX: &str = "/reviewfleet";
const ID_DIGITS: usize = 10;

pub const HELP: &str = "\
Start a line of a comment with one of these. They are for people who may write to the repository.

| Command | Does |
|---|---|
| `/reviewfleet review` | Reviews the head, tries what is left of it again, or ends a pause. Add `full` to read everything afresh, or a level: `light`, `auto`, `balanced` or `thorough`. |
| `/reviewfleet dismiss ID REASON` | Sets a finding aside. |
| `/reviewfleet resolve ID` | Says that a finding is fixed. |
| `/reviewfleet confirm ID` | Says that a finding is real. |
| `/reviewfleet reopen ID` | Takes a dismissal or a resolution back. |
| `/reviewfleet approve REASON` | Clears a broken contract or a changed snapshot that is intended. |
| `/reviewfleet pause` | Reviews no further push. |
| `/reviewfleet override REASON` | Lets this commit pass, whatever the review says. Only for maintainers. |

In the thread of a finding, leave out the ID. Any other reply there gets an answer.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Review { full: bool, level: Option<Level> },
    Triage { action: Action, finding: Option<String>, reason: String },
    Approve { axis: Option<String>, reason: String },
    Override { reason: String },
    Pause,
    Help,
}

/// Why a command was not carried out, as inert Markdown.
pub type Refusal = String;

/// A command starts a line that is neither quoted nor code. Its reason runs on to the next command.
pub fn parse(comment: &str) -> Vec<Result<Command, Refusal>> {
    let (mut commands, mut fence): (Vec<String>, Option<&str>) = (Vec::new(), None);
    for line in comment.lines() {
        let is_indented = line.starts_with("    ") || line.starts_with('\t');
        let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let mark = ["```", "~~~"].into_iter().find(|mark| line.starts_with(mark));
        fence = if fence.is_none() { mark } else { fence.filter(|open| Some(*open) != mark) };
        let (first, rest) = first_word(line);
        if first.eq_ignore_ascii_case(PREFIX) && fence.is_none() && !is_indented {
            commands.push(rest.to_owned());
        } else if let Some(last) = commands.last_mut() {
            last.extend(["\n", line]);
        }
    }
    commands.iter().map(|text| command(text)).collect()
}

fn command(text: &str) -> Result<Command, Refusal> {
    let own_line = text.lines().next().unwrap_or_default();
    let verb = first_word(own_line).0;
    let (rest, verb) = (text[verb.len()..].trim(), verb.trim_end_matches([':', '.', '!']).to_lowercase());
    let needed = |reason: &str| match reason {
        "" => Err(format!("`{verb}` needs a reason after it.")),
        reason => Ok(reason.to_owned()),
    };
    let (next, after) = first_word(rest);
    let next = next.trim_matches(['`', ':', ',']).to_lowercase();
    if let Ok(action) = verb.parse::<Action>() {
        let is_id = next.len() == ID_DIGITS && next.bytes().all(|byte| byte.is_ascii_hexdigit());
        let (finding, reason) = if is_id { (Some(next), after) } else { (None, rest) };
        let reason = if action == Action::Dismiss { needed(reason)? } else { reason.to_owned() };
        return Ok(Command::Triage { action, finding, reason });
    }
    match verb.as_str() {
        "review" => review(first_word(own_line).1),
        "approve" if [axis::API_CONTRACT, axis::VISUAL].contains(&next.replace('-', "_").as_str()) => {
            Ok(Command::Approve { axis: Some(next), reason: needed(after)? })
        }
        "approve" => Ok(Command::Approve { axis: None, reason: needed(rest)? }),
        "override" => Ok(Command::Override { reason: needed(rest)? }),
        "pause" => Ok(Command::Pause),
        "help" | "" => Ok(Command::Help),
        _ => Err("That is no command of mine. Comment `/reviewfleet help` to see them.".to_owned()),
    }
}

fn review(words: &str) -> Result<Command, Refusal> {
    let (mut full, mut level) = (false, None);
    for word in words.to_lowercase().split_whitespace().map(|word| word.trim_matches(['-', '.', '!', ','])) {
        match word.parse() {
            Ok(named) => level = Some(named),
            Err(_) if word == "full" => full = true,
            Err(_) if word == "please" => {}
            Err(_) => return Err("`review` takes only `full`, `light`, `auto`, `balanced` or `thorough`.".to_owned()),
        }
    }
    Ok(Command::Review { full, level })
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_as_people_type_them() {
        let triage = |action, finding: Option<&str>, reason: &str| {
            Ok(Command::Triage { action, finding: finding.map(String::from), reason: reason.into() })
        };
        let review = |full, level| Ok(Command::Review { full, level });
        let cases = [
            ("/reviewfleet review", vec![review(false, None)]),
            ("Thanks!\r\n /ReviewFleet\u{a0}Review full, thorough.\r\nBye", vec![review(true, Some(Level::Thorough))]),
            (
                "/reviewfleet dismiss `0123456ABC` it is\nmeant",
                vec![triage(Action::Dismiss, Some("0123456abc"), "it is\nmeant")],
            ),
            ("/reviewfleet dismiss: decade old", vec![triage(Action::Dismiss, None, "decade old")]),
            ("/reviewfleet resolve\n/reviewfleet pause", vec![triage(Action::Resolve, None, ""), Ok(Command::Pause)]),
            (
                "/reviewfleet approve visual new logo",
                vec![Ok(Command::Approve { axis: Some("visual".into()), reason: "new logo".into() })],
            ),
            (
                "/reviewfleet override\nthe shop is down",
                vec![Ok(Command::Override { reason: "the shop is down".into() })],
            ),
            ("/reviewfleet", vec![Ok(Command::Help)]),
            ("/reviewfleet dismiss 0123456abc", vec![Err("needs a reason")]),
            ("/reviewfleet override", vec![Err("needs a reason")]),
            ("/reviewfleet review thorugh", vec![Err("takes only")]),
            ("/reviewfleet @everyone", vec![Err("no command")]),
            ("> /reviewfleet pause\nSay `/reviewfleet pause`.\n    /reviewfleet pause\n/reviewfleeting", vec![]),
            ("```\n~~~\n/reviewfleet pause\n```\n/reviewfleet help", vec![Ok(Command::Help)]),
        ];
        for (comment, expected) in cases {
            let parsed = parse(comment);
            assert_eq!(parsed.len(), expected.len(), "{comment}");
            for (parsed, expected) in parsed.iter().zip(&expected) {
                match (parsed, expected) {
                    (Err(refusal), Err(part)) => assert!(refusal.contains(part) && !refusal.contains('@'), "{refusal}"),
                    _ => assert_eq!(parsed.as_ref().ok(), expected.as_ref().ok(), "{comment}"),
                }
            }
        }
    }
}

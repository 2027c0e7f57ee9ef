//! Finds the code spans in a line, and the words that a forge might act on.

pub enum Segment<'a> {
    Text(&'a str),
    /// What stood between backticks.
    Code(&'a str),
    /// What might be a mention, a reference, a link, math or a command.
    Active(&'a str),
}

impl<'a> Segment<'a> {
    pub fn text(&self) -> &'a str {
        let (Self::Text(text) | Self::Code(text) | Self::Active(text)) = self;
        text
    }
}

/// Splits a line into segments. No segment is empty, and no two code segments are adjacent.
pub fn segments(line: &str) -> Vec<Segment<'_>> {
    let runs = backtick_runs(line);
    let (mut segments, mut done) = (Vec::new(), 0);
    for (index, &(start, length)) in runs.iter().enumerate() {
        if start >= done
            && let Some((end, _)) = runs[index + 1..].iter().find(|(_, other)| *other == length)
            && let code = line[start + length..*end].trim()
            && !code.is_empty()
        {
            segments.extend(line[done..start].split_inclusive(' ').flat_map(word));
            segments.push(Segment::Code(code));
            done = end + length;
        }
    }
    segments.extend(line[done..].split_inclusive(' ').flat_map(word));
    segments.retain(|segment| !segment.text().is_empty());
    segments
}

/// The start and the length of each run of backticks.
fn backtick_runs(line: &str) -> Vec<(usize, usize)> {
    let mut runs: Vec<(usize, usize)> = Vec::new();
    for (at, _) in line.match_indices('`') {
        match runs.last_mut() {
            Some((start, length)) if *start + *length == at => *length += 1,
            _ => runs.push((at, 1)),
        }
    }
    runs
}

/// The punctuation of the sentence stays outside an active word.
fn word(word: &str) -> Vec<Segment<'_>> {
    if !is_active(word.trim_end()) {
        return vec![Segment::Text(word)];
    }
    let rest = word.trim_start_matches(['(', '"', '\'']);
    let has_call = rest.contains('(');
    let core = rest.trim_end_matches(|c| " .,;:!?\"'".contains(c) || (c == ')' && !has_call));
    // A bare `www.` is enough for a link, so its dot must stay with it.
    let core = if core.to_ascii_lowercase().ends_with("www") { rest.trim_end() } else { core };
    vec![Segment::Text(&word[..word.len() - rest.len()]), Segment::Active(core), Segment::Text(&rest[core.len()..])]
}

pub fn is_active(word: &str) -> bool {
    let has_sigil = word.chars().zip(word.chars().skip(1)).any(|(sigil, next)| match sigil {
        '@' | '[' => true,
        // Issues and merge requests, and GitLab's epics and alerts.
        '#' | '!' | '&' | '^' => next.is_alphanumeric(),
        // GitLab's labels and milestones.
        '~' | '%' => next.is_alphanumeric() || "\"_".contains(next),
        // Addresses, and emoji, which can be images.
        ':' => next.is_alphanumeric() || "/\"_+-".contains(next),
        // GitLab's inline diffs.
        '{' => "+-".contains(next),
        _ => false,
    });
    let is_command = word.strip_prefix('/').is_some_and(|name| name.starts_with(char::is_alphabetic));
    let is_commit = |part: &str| part.len() >= 7 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    has_sigil
        || is_command
        || word.contains('$')
        || word.to_ascii_lowercase().contains("www.")
        || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_commit)
        || names_a_ticket(word)
}

/// `GH-12`, or the key of an outside tracker.
fn names_a_ticket(word: &str) -> bool {
    word.split('-').zip(word.split('-').skip(1)).any(|(key, number)| {
        let is_key = key.ends_with(|c: char| c.is_ascii_uppercase()) || key.to_ascii_lowercase().ends_with("gh");
        is_key && number.starts_with(|c: char| c.is_ascii_digit())
    })
}

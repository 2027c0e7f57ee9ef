//! Whether a request becomes the latest round of its change, as a pure function of what has come before it.

use reviewfleet_state::Arrival;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precedence {
    /// It becomes the latest round, and supersedes one that runs.
    Leads,
    /// It is reviewed, and leaves the rounds alone. That is for a late retry, and for a run without a model.
    Separate,
    /// A newer push has come while it waited, so nothing is spent on it.
    Overtaken,
}

pub struct Request<'a> {
    pub arrival: &'a Arrival,
    /// Its head was read from a checkout or a forge, and is not only what its sender says.
    pub is_first_hand: bool,
    /// It has waited for the round before it to end.
    pub has_waited: bool,
}

pub struct Rounds<'a> {
    pub latest: Option<&'a Arrival>,
    pub latest_is_running: bool,
    /// The last that asked to lead, which is the latest unless it still waits.
    pub newest: Option<&'a Arrival>,
}

/// Whether two requests are of different versions of a change.
pub fn differ(one: &Arrival, other: &Arrival) -> bool {
    // A change without a name is known by its content alone, so another head is no push to it.
    one.content != other.content || (!one.origin.change.is_empty() && one.origin.head != other.origin.head)
}

pub fn of(request: &Request, rounds: &Rounds) -> Precedence {
    let own = request.arrival;
    // An older commit that was read first hand, and later, is where the branch has been reset to.
    let is_behind = |one: &Arrival, other: &Arrival| {
        one.origin.is_older_than(&other.origin) && (!request.is_first_hand || one.read_ms < other.read_ms)
    };
    let is_overtaken_by = |newest: &Arrival| {
        let newest_waits = rounds.latest_is_running && rounds.latest.is_some_and(|latest| differ(latest, newest));
        differ(own, newest)
            && if request.has_waited { !is_behind(newest, own) } else { newest_waits && is_behind(own, newest) }
    };
    match rounds.latest.is_some_and(|latest| is_behind(own, latest)) {
        _ if rounds.newest.is_some_and(is_overtaken_by) => Precedence::Overtaken,
        true if request.is_first_hand => Precedence::Overtaken,
        true => Precedence::Separate,
        false => Precedence::Leads,
    }
}

#[cfg(test)]
mod tests {
    use reviewfleet_domain::change::Origin;

    use super::Precedence::*;
    use super::*;

    /// The commit of that number, as it was read at that time.
    fn commit(number: i64, read_ms: i64) -> Arrival {
        let origin =
            Origin { change: "topic".into(), head: number.to_string(), head_time: number, ..Origin::default() };
        Arrival { origin, content: number.to_string(), read_ms }
    }

    #[test]
    fn each_request_gets_its_place() {
        const FIRST_HAND: bool = true;
        const WAITED: bool = true;
        // The latest round is commit 2, read at 20, and it runs.
        let cases = [
            ("a push", commit(3, 30), !FIRST_HAND, !WAITED, commit(2, 20), Leads),
            ("an upload that comes late", commit(1, 30), !FIRST_HAND, !WAITED, commit(2, 20), Separate),
            ("a reset", commit(1, 30), FIRST_HAND, !WAITED, commit(2, 20), Leads),
            ("a head that was slow to gather", commit(1, 10), FIRST_HAND, !WAITED, commit(2, 20), Overtaken),
            ("a push that still waits", commit(3, 30), !FIRST_HAND, WAITED, commit(3, 30), Leads),
            ("a push that another has followed", commit(3, 30), !FIRST_HAND, WAITED, commit(4, 40), Overtaken),
            ("pushes out of order", commit(3, 50), !FIRST_HAND, !WAITED, commit(4, 40), Overtaken),
            ("a push that a retry has followed", commit(3, 30), !FIRST_HAND, WAITED, commit(2, 40), Leads),
            ("a push that a reset has followed", commit(3, 30), FIRST_HAND, WAITED, commit(2, 40), Overtaken),
        ];
        for (case, arrival, is_first_hand, has_waited, newest, expected) in cases {
            let rounds = Rounds { latest: Some(&commit(2, 20)), latest_is_running: true, newest: Some(&newest) };
            assert_eq!(of(&Request { arrival: &arrival, is_first_hand, has_waited }, &rounds), expected, "{case}");
        }
    }
}

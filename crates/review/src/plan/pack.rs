//! Packs pieces into chunks: the riskiest first, and code that belongs together in one chunk where it fits.

use std::collections::HashMap;

use reviewfleet_domain::data::is_among_fixtures;
use reviewfleet_domain::paths::{self, Risk};

use crate::cohort::Member;

pub struct Item {
    /// The rank of its cohort. Items come ordered by it, and within it in reading order.
    pub cohort: usize,
    /// The position of its file among the members.
    pub member: usize,
    pub bytes: usize,
    /// The size of its whole file, if that is data. The smallest is read first.
    pub data_bytes: usize,
}

/// Returns the positions of the items in each chunk. Only items that belong together can fill one past `limit`.
pub fn pack(items: &[Item], members: &[Member], limit: usize, coupled_limit: usize) -> Vec<Vec<usize>> {
    let risk = |item: usize| members[items[item].member].risk;
    let mut units = Units { of: (0..items.len()).collect(), bytes: items.iter().map(|item| item.bytes).collect() };
    for (one, other) in links(items, members) {
        units.join(one, other, coupled_limit);
    }
    let positions: Vec<usize> = (0..items.len()).collect();
    for cohort in positions.chunk_by(|&a, &b| items[a].cohort == items[b].cohort) {
        // What is read last ends its cohort's reading order, and does not go ahead with the rest.
        let code = &cohort[..cohort.partition_point(|&item| risk(item) < Risk::LooksGenerated)];
        if code.iter().map(|&item| items[item].bytes).sum::<usize>() <= limit {
            code.windows(2).for_each(|pair| units.join(pair[0], pair[1], coupled_limit));
        }
    }
    let mut by_unit: Vec<(usize, usize)> = positions.iter().map(|&item| (units.find(item), item)).collect();
    by_unit.sort_unstable();
    let mut by_unit: Vec<_> = by_unit.chunk_by(|a, b| a.0 == b.0).collect();
    by_unit.sort_by_cached_key(|unit| unit.iter().map(|&(_, item)| (risk(item), items[item].data_bytes)).min());

    let (mut chunks, mut room) = (Vec::<Vec<usize>>::new(), 0);
    for unit in by_unit {
        let (bytes, unit) = (units.bytes[unit[0].0], unit.iter().map(|&(_, item)| item));
        match chunks.last_mut() {
            Some(chunk) if bytes <= room => chunk.extend(unit),
            _ => {
                chunks.push(unit.collect());
                room = limit;
            }
        }
        room = room.saturating_sub(bytes);
    }
    chunks
}

/// The pairs of items that should be read together, the most closely tied first.
fn links(items: &[Item], members: &[Member]) -> Vec<(usize, usize)> {
    let first_item: HashMap<usize, usize> =
        items.iter().enumerate().rev().map(|(at, item)| (item.member, at)).collect();
    let mut users: HashMap<usize, usize> = HashMap::new();
    first_item.keys().flat_map(|&member| &members[member].uses).for_each(|&used| *users.entry(used).or_default() += 1);
    let (mut links, mut last_in_fixture) = (Vec::new(), HashMap::new());
    for (at, item) in items.iter().enumerate() {
        let member = &members[item.member];
        if is_among_fixtures(member.path) {
            links.extend(last_in_fixture.insert(paths::folder(member.path), at).map(|before| (0, before, at)));
        }
        // A file that everything uses ties two of its users together less than one that has few.
        let ties =
            member.uses.iter().filter_map(|used| Some((users[used] * member.uses.len(), *first_item.get(used)?, at)));
        let is_code = |item: usize| members[items[item].member].risk < Risk::LooksGenerated;
        links.extend(ties.filter(|&(_, used, user)| is_code(used) && is_code(user)));
    }
    links.sort_unstable();
    links.into_iter().map(|(_, one, other)| (one, other)).collect()
}

/// Sets of items that stay together. Each is named after its first item.
struct Units {
    of: Vec<usize>,
    bytes: Vec<usize>,
}

impl Units {
    fn find(&mut self, mut item: usize) -> usize {
        while self.of[item] != item {
            self.of[item] = self.of[self.of[item]];
            item = self.of[item];
        }
        item
    }

    fn join(&mut self, one: usize, other: usize, limit: usize) {
        let (one, other) = (self.find(one), self.find(other));
        if one != other && self.bytes[one] + self.bytes[other] <= limit {
            self.of[one.max(other)] = one.min(other);
            self.bytes[one.min(other)] += self.bytes[one.max(other)];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cohort, the path, the risk, the bytes and the files that it uses.
    type File = (usize, &'static str, Risk, usize, &'static [usize]);

    fn packed(files: &[File]) -> Vec<Vec<usize>> {
        let member =
            |&(_, path, risk, _, uses): &File| Member { path, package: "", risk, uses: uses.into(), dependants: 0 };
        let item = |(member, &(cohort, _, _, bytes, _)): (usize, &File)| Item { cohort, member, bytes, data_bytes: 0 };
        pack(
            &files.iter().enumerate().map(item).collect::<Vec<_>>(),
            &files.iter().map(member).collect::<Vec<_>>(),
            100,
            200,
        )
    }

    #[test]
    fn cohorts_stay_whole_where_they_fit_and_risk_goes_first() {
        use Risk::*;
        let files: [File; 6] = [
            (0, "a", Critical, 60, &[]),
            (0, "b", Source, 60, &[]),
            (0, "c", Test, 60, &[]),
            (1, "d", Source, 30, &[]),
            (1, "e", Docs, 30, &[]),
            (2, "f", Source, 20, &[]),
        ];
        assert_eq!(packed(&files), [vec![0], vec![1], vec![3, 4, 5], vec![2]]);
    }

    #[test]
    fn coupled_code_fills_a_larger_chunk_and_is_cut_at_its_weakest_tie() {
        use Risk::*;
        let files: [File; 4] = [
            (0, "shared", Source, 90, &[]),
            (0, "one", Source, 90, &[0]),
            (0, "two", Source, 90, &[0]),
            (0, "two_test", Test, 90, &[2]),
        ];
        assert_eq!(packed(&files), [vec![0, 1], vec![2, 3]]);
    }

    #[test]
    fn the_files_of_a_fixture_stay_together() {
        use Risk::*;
        let files: [File; 3] = [
            (0, "fixtures/a/main.js", Fixture, 60, &[]),
            (0, "fixtures/b/main.js", Fixture, 60, &[]),
            (0, "fixtures/a/expected.json", Data, 60, &[]),
        ];
        assert_eq!(packed(&files), [vec![0, 2], vec![1]]);
    }
}

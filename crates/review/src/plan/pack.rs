//! Packs pieces into chunks: the riskiest first, and a cohort whole where it fits.

use reviewfleet_domain::paths::Risk;

pub struct Item {
    /// The rank of its cohort. Items come ordered by it, and within it in reading order.
    pub cohort: usize,
    pub risk: Risk,
    pub bytes: usize,
    /// The size of its whole file, if that is data. The smallest is read first.
    pub data_bytes: usize,
}

/// The positions of the items in each chunk.
pub fn pack(items: &[Item], limit: usize) -> Vec<Vec<usize>> {
    let bytes = |unit: &[usize]| unit.iter().map(|&item| items[item].bytes).sum::<usize>();
    let positions: Vec<usize> = (0..items.len()).collect();
    let mut units: Vec<&[usize]> = Vec::new();
    for cohort in positions.chunk_by(|&a, &b| items[a].cohort == items[b].cohort) {
        // What is read last ends its cohort's reading order, and does not go ahead with the rest.
        let (code, last) = cohort.split_at(cohort.partition_point(|&item| items[item].risk < Risk::LooksGenerated));
        units.extend(code.chunks(if bytes(code) <= limit { code.len().max(1) } else { 1 }).chain(last.chunks(1)));
    }
    units.sort_by_key(|unit| unit.iter().map(|&item| (items[item].risk, items[item].data_bytes)).min());

    let mut chunks: Vec<Vec<usize>> = Vec::new();
    let mut room = 0;
    for unit in units {
        match chunks.last_mut() {
            Some(chunk) if bytes(unit) <= room => chunk.extend(unit),
            _ => {
                chunks.push(unit.to_vec());
                room = limit;
            }
        }
        room = room.saturating_sub(bytes(unit));
    }
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cohorts_stay_whole_where_they_fit_and_risk_goes_first() {
        let items = [
            (0, Risk::Critical, 60),
            (0, Risk::Source, 60),
            (0, Risk::Test, 60),
            (1, Risk::Source, 30),
            (1, Risk::Docs, 30),
            (2, Risk::Source, 20),
        ];
        let items = items.map(|(cohort, risk, bytes)| Item { cohort, risk, bytes, data_bytes: 0 });
        assert_eq!(pack(&items, 100), [vec![0], vec![1], vec![3, 4, 5], vec![2]]);
    }
}

//! Formats, parses and sums up a ledger: iterators, strings and a B-tree, mostly inlined.
use std::collections::BTreeMap;
use std::fmt::Write;

fn write_ledger(seed: u32) -> String {
    let mut state = seed;
    let mut text = String::new();
    for day in 0..20_000 {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let (account, cents) = ((state >> 8) % 997, i64::from(state >> 16) - 30_000);
        writeln!(text, "{day},account{account},{cents}").unwrap();
    }
    text
}

fn parse_entry(line: &str) -> Option<(&str, i64)> {
    let mut fields = line.split(',').skip(1);
    Some((fields.next()?, fields.next()?.parse().ok()?))
}

fn sum_of_medians(ledger: &str) -> i64 {
    let mut accounts: BTreeMap<&str, Vec<i64>> = BTreeMap::new();
    for (account, cents) in ledger.lines().filter_map(parse_entry) {
        accounts.entry(account).or_default().push(cents);
    }
    let median = |mut amounts: Vec<i64>| {
        amounts.sort_unstable();
        amounts[amounts.len() / 2]
    };
    accounts.into_values().map(median).sum()
}

fn main() {
    let total: i64 = (0..80).map(|seed| sum_of_medians(&write_ledger(seed))).sum();
    println!("{total}");
}

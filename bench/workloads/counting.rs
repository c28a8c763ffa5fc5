// Counts made-up words and ranks them. With no argument it does next to nothing.
use std::collections::{BTreeMap, HashMap};

fn main() {
    let rounds: u64 = std::env::args().nth(1).map_or(10, |text| text.parse().unwrap());
    let mut counts: HashMap<String, u64> = HashMap::new();
    let mut state = 1u64;
    for _ in 0..rounds {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        *counts.entry(format!("w{:x}", state >> 50)).or_default() += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let by_count: BTreeMap<_, _> = ranked.iter().map(|(word, count)| (count, word)).collect();
    println!("{} {:?}", ranked.len(), by_count.iter().next_back());
}

use crate::{Result, ensure};

/// Marks the pairs that are among the `k` best of either protein. Of equal scores the earlier wins,
/// so choosing within shards and then among the survivors is the same as choosing at once.
pub fn best_partners(
    first: &[u32],
    second: &[u32],
    scores: &[f64],
    n_proteins: usize,
    k: usize,
) -> Result<Vec<bool>> {
    ensure!(
        first.len() == scores.len()
            && second.len() == scores.len()
            && (first.iter().chain(second)).all(|&protein| (protein as usize) < n_proteins),
        "each score needs two of the {n_proteins} proteins"
    );
    let mut kept = vec![false; scores.len()];
    if k == 0 {
        return Ok(kept);
    }
    // Each protein's best so far, best first. Scores lie beside their pairs, to stay in the cache.
    let k = k.min(n_proteins);
    let mut lists = vec![(f64::NEG_INFINITY, 0); n_proteins * k];
    let mut to_beat = vec![f64::NEG_INFINITY; n_proteins];
    for (pair, &score) in scores.iter().enumerate() {
        for protein in [first[pair] as usize, second[pair] as usize] {
            if score > to_beat[protein] {
                let (list, mut at) = (&mut lists[protein * k..][..k], k - 1);
                while at > 0 && list[at - 1].0 < score {
                    list[at] = list[at - 1];
                    at -= 1;
                }
                list[at] = (score, pair);
                to_beat[protein] = list[k - 1].0;
            }
        }
    }
    for (_, pair) in lists.into_iter().filter(|own| own.0 > f64::NEG_INFINITY) {
        kept[pair] = true;
    }
    Ok(kept)
}

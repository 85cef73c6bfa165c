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
    let mut lists: Vec<Vec<usize>> = vec![Vec::new(); n_proteins];
    let mut to_beat = vec![f64::NEG_INFINITY; n_proteins];
    for (pair, &score) in scores.iter().enumerate() {
        for protein in [first[pair] as usize, second[pair] as usize] {
            if score > to_beat[protein] {
                let list = &mut lists[protein];
                list.insert(list.partition_point(|&other| scores[other] >= score), pair);
                list.truncate(k);
                if list.len() == k {
                    to_beat[protein] = scores[list[k - 1]];
                }
            }
        }
    }
    for pair in lists.into_iter().flatten() {
        kept[pair] = true;
    }
    Ok(kept)
}

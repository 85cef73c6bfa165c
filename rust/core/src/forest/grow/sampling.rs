//! The random choices of one tree: its bootstrap sample, then its attributes.

use rand::Rng;
use rayon::prelude::*;

use crate::Result;
use crate::runtime::Job;
use crate::runtime::random::{Stream, stream};

/// A number below `bound`. Stored models rely on this rule to recover their bootstrap samples.
#[inline]
fn below(random: &mut Stream, bound: usize) -> usize {
    ((u64::from(random.next_u32()) * bound as u64) >> 32) as usize
}

/// How often each row is drawn, in as many draws as there are rows.
pub(super) fn bootstrap(random: &mut Stream, draws: &mut [u8]) {
    draws.fill(0);
    for _ in 0..draws.len() {
        let count = &mut draws[below(random, draws.len())];
        *count = count.saturating_add(1);
    }
}

/// One step of a Fisher-Yates shuffle: moves a random one of `items[at..]` to `at`.
#[inline]
pub(super) fn draw_into(random: &mut Stream, items: &mut [u32], at: usize) -> u32 {
    items.swap(at, at + below(random, items.len() - at));
    items[at]
}

/// Row by row, how often each tree of a forest grown with `seed` drew the row.
pub fn bootstrap_draws(seed: u64, n_rows: usize, n_trees: usize, job: &Job) -> Result<Vec<u8>> {
    let by_tree = (0..n_trees).into_par_iter().map(|tree| {
        let mut draws = vec![0; n_rows];
        bootstrap(&mut stream(seed, tree as u64), &mut draws);
        job.check().map(|()| draws)
    });
    let by_tree: Vec<Vec<u8>> = by_tree.collect::<Result<_>>()?;
    let mut by_row = vec![0; n_rows * n_trees];
    by_row
        .par_chunks_mut(n_trees.max(1))
        .enumerate()
        .try_for_each(|(row, out)| {
            for (count, draws) in out.iter_mut().zip(&by_tree) {
                *count = draws[row];
            }
            job.check()
        })?;
    Ok(by_row)
}

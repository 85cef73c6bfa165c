//! An order of the indexed rows in which rows that share leaves lie together, so that a leaf
//! touches few blocks. It changes the speed of a query and never its answer.

use rand::RngExt;

use crate::Result;
use crate::forest::bits::BLOCK;
use crate::runtime::Job;
use crate::runtime::random::stream;

const SAMPLED_TREES: usize = 32;
const SMOOTHINGS: usize = 8;

/// `leaves` holds, row by row, each row's leaf in every tree.
pub fn locality_order(leaves: &[u32], leaf_starts: &[usize], job: &Job) -> Result<Vec<u32>> {
    let n_trees = leaf_starts.len() - 1;
    let width = n_trees.min(SAMPLED_TREES);
    let mut groups = Vec::with_capacity(leaves.len() / n_trees * width);
    for row in leaves.chunks_exact(n_trees) {
        // Rows that a tree bars share one extra group in it.
        groups.extend((0..width).map(|tree| {
            (leaf_starts[tree] + row[tree] as usize).min(leaf_starts[tree + 1]) as u32 + tree as u32
        }));
    }
    let mut rows: Vec<u32> = (0..(leaves.len() / n_trees) as u32).collect();
    bisect(&mut rows, groups, leaf_starts[width] + width, width, job)?;
    Ok(rows)
}

/// Spectral bisection: averaging noise within leaves, over and over, leaves the direction along
/// which the fewest leaves are cut.
fn bisect(
    rows: &mut [u32],
    groups: Vec<u32>,
    n_groups: usize,
    width: usize,
    job: &Job,
) -> Result<()> {
    if rows.len() <= BLOCK {
        return Ok(());
    }
    let mut shares = vec![0f32; n_groups];
    groups
        .iter()
        .for_each(|&group| shares[group as usize] += 1.0);
    shares
        .iter_mut()
        .for_each(|size| *size = 1.0 / (size.max(1.0) * width as f32));
    let mut random = stream(0, rows.len() as u64);
    let mut places: Vec<f32> = rows.iter().map(|_| random.random()).collect();
    let mut sums = vec![0f32; n_groups];
    for _ in 0..SMOOTHINGS {
        job.check()?;
        let mean = places.iter().sum::<f32>() / places.len() as f32;
        sums.fill(0.0);
        for (own, place) in groups.chunks_exact(width).zip(&places) {
            own.iter()
                .for_each(|&group| sums[group as usize] += place - mean);
        }
        sums.iter_mut()
            .zip(&shares)
            .for_each(|(sum, share)| *sum *= share);
        for (own, place) in groups.chunks_exact(width).zip(&mut places) {
            *place = own.iter().map(|&group| sums[group as usize]).sum();
        }
    }

    let middle = rows.len().div_ceil(BLOCK) / 2 * BLOCK;
    let mut order: Vec<(f32, u32, usize)> = (0..rows.len())
        .map(|at| (places[at], rows[at], at))
        .collect();
    order.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
    rows.iter_mut()
        .zip(&order)
        .for_each(|(row, entry)| *row = entry.1);
    // Each half renumbers the groups that it meets, so that its arrays shrink with it.
    let [(low, n_low), (high, n_high)] = [&order[..middle], &order[middle..]].map(|half| {
        let (mut numbers, mut n_met) = (vec![u32::MAX; n_groups], 0);
        let mut renumbered = Vec::with_capacity(half.len() * width);
        for &(_, _, at) in half {
            renumbered.extend(groups[at * width..][..width].iter().map(|&group| {
                let number = &mut numbers[group as usize];
                let is_new = *number == u32::MAX;
                *number = n_met.min(*number);
                n_met += u32::from(is_new);
                *number
            }));
        }
        (renumbered, n_met as usize)
    });
    drop(groups);
    let (low_rows, high_rows) = rows.split_at_mut(middle);
    let (low, high) = rayon::join(
        || bisect(low_rows, low, n_low, width, job),
        || bisect(high_rows, high, n_high, width, job),
    );
    low.and(high)
}

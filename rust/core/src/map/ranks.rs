//! The rank of each distance within its row.

use rayon::prelude::*;

use crate::runtime::Job;
use crate::{Result, Rows, ensure};

/// Fills `out` with ranks from 1. Ties share their mean rank. NaN has no rank and stays NaN, and so
/// does the diagonal if it is skipped.
pub fn by_row(distances: Rows, skip_diagonal: bool, out: &mut [f32], job: &Job) -> Result<()> {
    let width = distances.width();
    ensure!(
        out.len() == distances.len() * width,
        "the ranks must have the distances' shape"
    );
    let rows = out.par_chunks_mut(width).enumerate();
    rows.try_for_each_init(Vec::<u64>::new, |keys, (row, out)| {
        sort_row(distances.row(row), skip_diagonal.then_some(row), keys);
        out.fill(f32::NAN);
        let mut nearer = 0;
        for tied in ties(keys) {
            let rank = nearer as f32 + 0.5 * (tied.len() + 1) as f32;
            tied.iter().for_each(|&key| out[key as u32 as usize] = rank);
            nearer += tied.len();
        }
        job.check()
    })
}

/// Looks up each distance's quantile in `table`, whose entries span 0 to 1 evenly.
///
/// The quantile is a blend of that within its row and, to the extent `pooling`, that among the
/// sorted distances `pool`. An unknown distance gets the middle entry.
pub fn look_up(
    distances: Rows,
    (pool, pooling): (&[f32], f32),
    table: &[u8],
    job: &Job,
) -> Result<Vec<u8>> {
    ensure!(
        !table.is_empty() && !pool.is_empty(),
        "the table and the pool must not be empty"
    );
    let mut out = vec![table[table.len() / 2]; distances.len() * distances.width()];
    let rows = out.par_chunks_mut(distances.width()).enumerate();
    rows.try_for_each_init(Vec::new, |keys, (row, out)| {
        sort_row(distances.row(row), None, keys);
        let (mut nearer, mut below) = (0, 0);
        for tied in ties(keys) {
            let distance = f32::from_bits((tied[0] >> 32) as u32);
            below += pool[below..]
                .iter()
                .take_while(|&&other| other < distance)
                .count();
            let equal = pool[below..]
                .iter()
                .take_while(|&&other| other == distance)
                .count();
            let own = (nearer as f32 + 0.5 * tied.len() as f32) / keys.len() as f32;
            let pooled = (below as f32 + 0.5 * equal as f32) / pool.len() as f32;
            let place = (own + pooling * (pooled - own)) * table.len() as f32;
            let entry = table[(place as usize).min(table.len() - 1)];
            tied.iter()
                .for_each(|&key| out[key as u32 as usize] = entry);
            nearer += tied.len();
        }
        job.check()
    })?;
    Ok(out)
}

/// The known distances in rising order, each with its column in the low half of its key.
fn sort_row(distances: &[f32], skipped: Option<usize>, keys: &mut Vec<u64>) {
    keys.clear();
    for (column, distance) in distances.iter().enumerate() {
        if *distance >= 0.0 && Some(column) != skipped {
            keys.push(u64::from(distance.abs().to_bits()) << 32 | column as u64);
        }
    }
    keys.sort_unstable();
}

fn ties(keys: &[u64]) -> impl Iterator<Item = &[u64]> {
    keys.chunk_by(|a, b| a >> 32 == b >> 32)
}

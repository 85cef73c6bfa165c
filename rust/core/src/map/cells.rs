//! Approximate nearest neighbours: the points fall into k-means cells, and each is compared with
//! the members of the cells nearest to it.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::neighbors::{NOBODY, Neighbors, Shortlist, exact, scan};
use super::points::Panels;
use crate::runtime::{Job, random};
use crate::{Result, Rows, ensure};

const LLOYD_ROUNDS: usize = 4;
const SAMPLE_PER_CELL: usize = 24;
/// A cell of more than this many times the mean size, such as a heap of duplicates, is cut into
/// parts, and a query visits one. That bounds the work.
const LARGEST_CELL: usize = 6;
const BATCH: usize = 256;

/// About the `k` nearest neighbours of each point, from the `probes` nearest of `cells` cells.
pub fn search(
    points: Rows,
    k: usize,
    (cells, probes): (usize, usize),
    seed: u64,
    job: &Job,
) -> Result<Neighbors> {
    let n = points.len();
    ensure!(
        0 < probes && probes <= cells && cells <= n,
        "cannot probe {probes} of {cells} cells"
    );
    let mut shuffled: Vec<u32> = (0..n as u32).collect();
    shuffled.shuffle(&mut random::stream(seed, 2));
    let centres = k_means(
        points,
        &shuffled[..n.min(cells * SAMPLE_PER_CELL)],
        cells,
        job,
    )?;
    let visits = exact(
        Rows::new(&centres, points.width())?,
        Some(points),
        probes,
        job,
    )?
    .indices;
    ensure!(!visits.contains(&NOBODY), "the points must be finite");
    let visits_of = |point: u32| &visits[point as usize * probes..][..probes];

    let mut members = vec![Vec::new(); cells];
    for &point in &shuffled {
        members[visits_of(point)[0] as usize].push(point);
    }
    let cut = |members: &Vec<u32>| -> Vec<Panels> {
        let parts = members.len().div_ceil(LARGEST_CELL * n / cells).max(1);
        let size = members.len().div_ceil(parts).max(1);
        members
            .chunks(size)
            .map(|part| Panels::new(points, part.to_vec()))
            .collect()
    };
    let parts: Vec<Vec<Panels>> = members.par_iter().map(cut).collect();

    // The members of one cell visit much the same cells, so they travel together.
    let batches: Vec<&[u32]> = members.iter().flat_map(|cell| cell.chunks(BATCH)).collect();
    job.expect(n);
    let search_batch = |(batch, queries): (usize, &&[u32])| -> Result<Neighbors> {
        let mut lists: Vec<_> = queries
            .iter()
            .map(|&query| Shortlist::new(query, k, true))
            .collect();
        let mut askers = vec![Vec::new(); cells];
        for (asker, &query) in queries.iter().enumerate() {
            for &cell in visits_of(query) {
                askers[cell as usize].push(asker as u32);
            }
        }
        // The likeliest cells first, so that the bounds tighten early.
        let mut wanted: Vec<usize> = (0..cells)
            .filter(|&cell| !askers[cell].is_empty() && !parts[cell].is_empty())
            .collect();
        let home = visits_of(queries[0])[0] as usize;
        wanted.sort_by_key(|&cell| (cell != home, std::cmp::Reverse(askers[cell].len())));
        for cell in wanted {
            scan(
                points,
                &parts[cell][batch % parts[cell].len()],
                &askers[cell],
                &mut lists,
            );
            job.check()?;
        }
        let mut found = Neighbors::blank(queries.len(), k)?;
        let rows = found
            .indices
            .chunks_mut(k)
            .zip(found.distances.chunks_mut(k));
        for (list, (indices, distances)) in lists.iter_mut().zip(rows) {
            list.write(indices, distances, f32::sqrt);
        }
        job.advance(queries.len())?;
        Ok(found)
    };
    let results: Vec<Neighbors> = batches
        .par_iter()
        .enumerate()
        .map(search_batch)
        .collect::<Result<_>>()?;

    let mut found = Neighbors::blank(n, k)?;
    for (queries, result) in batches.iter().zip(results) {
        for (place, &query) in queries.iter().enumerate() {
            let (from, to) = (place * k, query as usize * k);
            found.indices[to..][..k].copy_from_slice(&result.indices[from..][..k]);
            found.distances[to..][..k].copy_from_slice(&result.distances[from..][..k]);
        }
    }
    Ok(found)
}

/// A few rounds of Lloyd's algorithm on `sample`, starting from its first points.
fn k_means(points: Rows, sample: &[u32], cells: usize, job: &Job) -> Result<Vec<f32>> {
    let dims = points.width();
    let values: Vec<f32> = sample
        .iter()
        .flat_map(|&i| points.row(i as usize))
        .copied()
        .collect();
    let sample = Rows::new(&values, dims)?;
    let mut centres = values[..cells * dims].to_vec();
    for _ in 0..LLOYD_ROUNDS {
        let homes = exact(Rows::new(&centres, dims)?, Some(sample), 1, job)?.indices;
        let mut counts = vec![0.0_f32; cells];
        for (index, &home) in homes
            .iter()
            .enumerate()
            .filter(|(_, home)| **home != NOBODY)
        {
            counts[home as usize] += 1.0;
            let share = counts[home as usize].recip();
            for (mean, value) in centres[home as usize * dims..]
                .iter_mut()
                .zip(sample.row(index))
            {
                *mean += share * (value - *mean);
            }
        }
    }
    Ok(centres)
}

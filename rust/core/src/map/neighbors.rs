//! Nearest neighbours, by comparing a batch of queries with whole groups of points.

use rayon::prelude::*;

use super::points::{PANEL, Panels, QUERIES};
use crate::runtime::Job;
use crate::runtime::lanes::{Instructions, Lanes, Vector, WIDTH};
use crate::runtime::simd::with_simd;
use crate::{Result, Rows, ensure};

/// The index of a neighbour that was not found; its distance is NaN.
pub const NOBODY: u32 = u32::MAX;
const BATCH: usize = 64;
/// Points in a group of the exact search: few enough to stay in the cache for a whole batch.
const GROUP: usize = 256;
const SCRAMBLE: u32 = 0x9e37_79b1;
const UNSCRAMBLE: u32 = 0x0e8b_2f51;

/// `k` neighbours a query, the nearest first.
pub struct Neighbors {
    pub k: usize,
    pub indices: Vec<u32>,
    pub distances: Vec<f32>,
}

impl Neighbors {
    pub(super) fn blank(queries: usize, k: usize) -> Result<Self> {
        ensure!(k > 0, "the number of neighbours must be positive");
        let (indices, distances) = (vec![NOBODY; queries * k], vec![f32::NAN; queries * k]);
        Ok(Self {
            k,
            indices,
            distances,
        })
    }
}

/// The best candidates of one query so far. The outcome does not depend on their order.
pub(super) struct Shortlist {
    pub query: u32,
    excluded: u32,
    k: usize,
    /// A candidate's score, then its scrambled index: each query breaks ties in its own way.
    keys: Vec<u64>,
    bound: f32,
}

impl Shortlist {
    pub fn new(query: u32, k: usize, exclude_self: bool) -> Self {
        let excluded = if exclude_self { query } else { NOBODY };
        Self {
            query,
            excluded,
            k,
            keys: Vec::with_capacity(2 * k + PANEL),
            bound: f32::MAX,
        }
    }

    #[inline(always)]
    fn offer<V: Vector>(&mut self, [left, right]: [V; 2], index_of: impl Fn(usize) -> u32) {
        let bound = left.splat(self.bound);
        let mut passing = left.at_most(bound) | right.at_most(bound) << WIDTH;
        if passing == 0 {
            return;
        }
        let scores: [f32; PANEL] = bytemuck::cast([left.store(), right.store()]);
        while passing != 0 {
            let place = passing.trailing_zeros() as usize;
            passing &= passing - 1;
            let index = index_of(place);
            if index != self.excluded {
                let tie = (index ^ self.salt()).wrapping_mul(SCRAMBLE);
                self.keys
                    .push(u64::from(scores[place].abs().to_bits()) << 32 | u64::from(tie));
            }
        }
        if self.keys.len() >= 2 * self.k {
            self.trim();
        }
    }

    fn salt(&self) -> u32 {
        self.query.wrapping_mul(SCRAMBLE).rotate_left(16)
    }

    fn trim(&mut self) {
        let last = *self.keys.select_nth_unstable(self.k - 1).1;
        self.bound = f32::from_bits((last >> 32) as u32);
        self.keys.truncate(self.k);
    }

    pub fn write(&mut self, indices: &mut [u32], distances: &mut [f32], of_score: fn(f32) -> f32) {
        self.keys.sort_unstable();
        for ((&key, index), distance) in self.keys.iter().zip(indices).zip(distances) {
            *index = (key as u32).wrapping_mul(UNSCRAMBLE) ^ self.salt();
            *distance = of_score(f32::from_bits((key >> 32) as u32));
        }
    }
}

/// Offers every member of `group` to the shortlists at the positions `askers`.
pub(super) fn scan(queries: Rows, group: &Panels, askers: &[u32], lists: &mut [Shortlist]) {
    with_simd!(|simd| {
        let zero = simd.zero();
        for askers in askers.chunks(QUERIES) {
            let asker = |k: usize| askers[k.min(askers.len() - 1)] as usize;
            let rows = std::array::from_fn(|k| queries.row(lists[asker(k)].query as usize));
            for panel in 0..group.count() {
                for (&asker, squares) in askers.iter().zip(group.squares(zero, panel, rows)) {
                    lists[asker as usize]
                        .offer(squares, |place| group.members[panel * PANEL + place]);
                }
            }
        }
    });
}

/// The `k` nearest of `points` to each query. Without queries, to each point, itself left out.
pub fn exact(points: Rows, queries: Option<Rows>, k: usize, job: &Job) -> Result<Neighbors> {
    let (exclude_self, queries) = (queries.is_none(), queries.unwrap_or(points));
    ensure!(
        queries.width() == points.width(),
        "queries and points differ in their dimensions"
    );
    let everyone: Vec<u32> = (0..points.len() as u32).collect();
    let groups: Vec<Panels> = everyone
        .par_chunks(GROUP)
        .map(|members| Panels::new(points, members.to_vec()))
        .collect();
    let mut found = Neighbors::blank(queries.len(), k)?;
    job.expect(queries.len());
    let batches = found
        .indices
        .par_chunks_mut(BATCH * k)
        .zip(found.distances.par_chunks_mut(BATCH * k));
    batches
        .enumerate()
        .try_for_each(|(batch, (indices, distances))| {
            let askers: Vec<u32> = (0..(indices.len() / k) as u32).collect();
            let start =
                |&asker: &u32| Shortlist::new((batch * BATCH) as u32 + asker, k, exclude_self);
            let mut lists: Vec<Shortlist> = askers.iter().map(start).collect();
            for group in &groups {
                scan(queries, group, &askers, &mut lists);
                job.check()?;
            }
            for (list, (indices, distances)) in lists
                .iter_mut()
                .zip(indices.chunks_mut(k).zip(distances.chunks_mut(k)))
            {
                list.write(indices, distances, f32::sqrt);
            }
            job.advance(askers.len())
        })?;
    Ok(found)
}

/// The `k` least entries in each row of a matrix of distances. NaN is never a neighbour.
pub fn among(distances: Rows, k: usize, skip_diagonal: bool, job: &Job) -> Result<Neighbors> {
    let mut found = Neighbors::blank(distances.len(), k)?;
    let rows = found
        .indices
        .par_chunks_mut(k)
        .zip(found.distances.par_chunks_mut(k));
    rows.enumerate().try_for_each(|(row, (indices, least))| {
        let mut list = Shortlist::new(row as u32, k, skip_diagonal);
        let (whole, rest) = distances.row(row).as_chunks::<PANEL>();
        let mut last = [f32::NAN; PANEL];
        last[..rest.len()].copy_from_slice(rest);
        for (panel, scores) in whole.iter().chain([&last]).enumerate() {
            list.offer::<Lanes>(bytemuck::cast(*scores), |place| {
                (panel * PANEL + place) as u32
            });
        }
        list.write(indices, least, |distance| distance);
        job.check()
    })?;
    Ok(found)
}

const _: () = assert!(SCRAMBLE.wrapping_mul(UNSCRAMBLE) == 1);

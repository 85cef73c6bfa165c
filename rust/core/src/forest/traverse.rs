//! Sending rows down the trees, a block at a time: all together through each tree's crown, then
//! step by step.

use pulp::Simd;
use rayon::prelude::*;

use super::bits::BLOCK;
use super::crown::{ONWARD, Outcomes};
use super::routes::{Traveller, descend};
use super::{Forest, NO_LEAF, Queries};
use crate::runtime::Job;
use crate::runtime::simd::with_simd;
use crate::{Result, ensure};

/// Fewer rows than this do not repay the fixed cost of the crowns.
const MIN_ROWS_TO_SWEEP: usize = 12;

/// The leaves of up to 256 consecutive queries.
#[derive(Default)]
pub struct Block {
    /// The row of each query.
    rows: Vec<usize>,
    /// Tree by tree.
    leaves: Vec<[u32; BLOCK]>,
    /// Column by column.
    keys: Vec<[u32; BLOCK]>,
    outcomes: Outcomes,
    travellers: Vec<Traveller>,
}

impl Block {
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The leaf of each query in one tree.
    pub fn tree(&self, tree: usize) -> &[u32] {
        &self.leaves[tree][..self.rows.len()]
    }

    /// Copies the leaves out, query by query.
    pub fn write_by_row(&self, out: &mut [u32]) {
        // Eight trees at a time: all of them at once would evict each other from the cache.
        let (groups, rest) = self.leaves.as_chunks::<8>();
        let n_trees = self.leaves.len();
        for (first, group) in (0..).step_by(8).zip(groups) {
            for (row, out) in (0..BLOCK).zip(out.chunks_exact_mut(n_trees)) {
                out[first..first + 8]
                    .iter_mut()
                    .zip(group)
                    .for_each(|(leaf, tree)| *leaf = tree[row]);
            }
        }
        for (row, out) in (0..BLOCK).zip(out.chunks_exact_mut(n_trees)) {
            out[8 * groups.len()..]
                .iter_mut()
                .zip(rest)
                .for_each(|(leaf, tree)| *leaf = tree[row]);
        }
    }

    #[inline(always)]
    fn fill<S: Simd>(
        &mut self,
        simd: S,
        forest: &Forest,
        queries: Queries,
        job: &Job,
    ) -> Result<()> {
        let (routes, len) = (&forest.routes.routes[..], self.rows.len());
        self.leaves.resize(routes.len(), [0; BLOCK]);
        self.keys.resize(forest.routes.width(), [0; BLOCK]);
        let rows: Vec<&[f32]> = self.rows.iter().map(|&row| queries.rows.row(row)).collect();
        forest.routes.write_keys(&rows, &mut self.keys);

        if len < MIN_ROWS_TO_SWEEP {
            let places = (0..routes.len()).flat_map(|tree| tree * BLOCK..tree * BLOCK + len);
            self.travellers.clear();
            self.travellers.extend(places.map(|place| Traveller {
                place: place as u32,
                node: 0,
            }));
            let leaves = self.leaves.as_flattened_mut();
            descend(&mut self.travellers, &self.keys, leaves, |place| {
                &routes[place as usize / BLOCK]
            });
        } else {
            let crowns = &forest.crowns;
            crowns.test(simd, &self.keys, len, &mut self.outcomes);
            self.travellers.resize(BLOCK, Traveller::default());
            for ((crown, route), leaves) in crowns.crowns.iter().zip(routes).zip(&mut self.leaves) {
                job.check()?;
                let reached = crown.sweep(simd, &mut self.outcomes);
                let exits = reached[..len]
                    .iter()
                    .map(|&exit| crown.exits[usize::from(exit)]);
                leaves
                    .iter_mut()
                    .zip(exits)
                    .for_each(|(leaf, exit)| *leaf = exit);
                if !crown.is_whole_tree {
                    let (travellers, mut n_onward) = (&mut self.travellers[..BLOCK], 0);
                    for (place, &exit) in (0..).zip(&leaves[..len]) {
                        travellers[n_onward % BLOCK] = Traveller {
                            place,
                            node: exit & !ONWARD,
                        };
                        n_onward += usize::from(exit & ONWARD != 0);
                    }
                    descend(&mut travellers[..n_onward], &self.keys, leaves, |_| route);
                }
            }
        }

        if let Some(barred) = queries.barred {
            for (tree, leaves) in self.leaves.iter_mut().enumerate() {
                for (leaf, &row) in leaves.iter_mut().zip(&self.rows) {
                    *leaf |= NO_LEAF * u32::from(barred[row * routes.len() + tree] != 0);
                }
            }
        }
        Ok(())
    }
}

impl Forest {
    /// The length of every block but the last.
    pub(super) fn block_rows(n_rows: usize) -> usize {
        n_rows
            .div_ceil(rayon::current_num_threads())
            .clamp(64, BLOCK)
    }

    /// Calls `work` in parallel with the leaves of each block of queries, and that block's part of
    /// `out`, which holds `width` items for each query. Each thread gets its own `scratch`.
    pub fn for_each_block<T: Send, W>(
        &self,
        queries: Queries,
        out: &mut [T],
        width: usize,
        job: &Job,
        scratch: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, &Block, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let n_rows = queries.len();
        ensure!(
            queries.rows.width() == self.n_features(),
            "the forest has {} attributes and these rows have {}",
            self.n_features(),
            queries.rows.width()
        );
        ensure!(
            width > 0
                && out.len() == n_rows * width
                && queries
                    .barred
                    .is_none_or(|barred| barred.len() == n_rows * self.n_trees()),
            "an array does not fit {n_rows} rows"
        );
        let block_rows = Self::block_rows(n_rows);
        job.expect(n_rows);
        out.par_chunks_mut(block_rows * width)
            .enumerate()
            .try_for_each_init(
                || (Block::default(), scratch()),
                |(block, scratch), (number, out)| {
                    let numbers = (number * block_rows..).take(out.len() / width);
                    block.rows.clear();
                    block
                        .rows
                        .extend(numbers.map(|at| queries.order.map_or(at, |order| order[at])));
                    with_simd!(|simd| block.fill(simd, self, queries, job))?;
                    work(scratch, block, out)?;
                    job.advance(block.rows.len())
                },
            )
    }
}

//! Sending rows down the trees, a block at a time: 512 together through each tree's crown, then
//! step by step.

use rayon::prelude::*;

use super::crown::{Crowns, ONWARD};
use super::outcomes::Outcomes;
use super::routes::{Keys, Travellers};
use crate::forest::bits::{BLOCK, Bits, Logic, with_logic};
use crate::forest::{Forest, NO_LEAF, Queries, Strided};
use crate::runtime::Job;
use crate::runtime::simd::dispatch;
use crate::{Result, ensure};

/// Fewer rows than this do not repay the making of crowns.
const MIN_ROWS_FOR_CROWNS: usize = 128;
/// Fewer rows than this go down all the trees at once, to have enough steps in flight.
const MIN_ROWS_FOR_ONE_TREE: usize = 32;
/// A block gets a further part of 512 rows for so many leaves of an average tree.
const LEAVES_PER_PART: usize = 500;
/// The most that a block's keys, and its leaves, may take for the sake of large trees.
const MAX_KEY_BYTES: usize = 1 << 20;
const MAX_LEAF_BYTES: usize = 1 << 22;

/// The leaves of some consecutive queries.
#[derive(Default)]
pub struct Block {
    /// The row of each query.
    rows: Vec<usize>,
    /// From one tree to the next in `leaves`, and from one column to the next in `keys`.
    stride: usize,
    leaves: Vec<u32>,
    keys: Vec<u32>,
    outcomes: Outcomes,
    before: Vec<Bits>,
    travellers: Travellers,
}

impl Block {
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The leaf of each query in one tree.
    pub fn tree(&self, tree: usize) -> &[u32] {
        &self.leaves[tree * self.stride..][..self.rows.len()]
    }

    /// Copies out the leaves of as many queries from `first` as fit, query by query.
    pub fn write_by_row(&self, first: usize, out: &mut [u32]) {
        let n_trees = self.leaves.len() / self.stride;
        // A few rows and eight trees at a time: more would evict each other from the cache.
        for (part, out) in out.chunks_mut(32 * n_trees).enumerate() {
            let n_rows = out.len() / n_trees;
            let of = |tree: usize| &self.tree(tree)[first + 32 * part..][..n_rows];
            for start in (0..n_trees / 8 * 8).step_by(8) {
                let group: [_; 8] = std::array::from_fn(|tree| of(start + tree));
                for (row, out) in (0..n_rows).zip(out.chunks_exact_mut(n_trees)) {
                    (out[start..start + 8].iter_mut().zip(group))
                        .for_each(|(leaf, tree)| *leaf = tree[row]);
                }
            }
            for tree in n_trees / 8 * 8..n_trees {
                (out.chunks_exact_mut(n_trees).zip(of(tree)))
                    .for_each(|(out, &leaf)| out[tree] = leaf);
            }
        }
    }

    /// Sends these rows of the table down the trees.
    pub(super) fn send(
        &mut self,
        rows: &mut dyn Iterator<Item = usize>,
        table: Strided,
        (forest, crowns): (&Forest, Option<&Crowns>),
        barred: Option<&[u8]>,
        job: &Job,
    ) -> Result<()> {
        self.rows.clear();
        self.rows.extend(rows);
        let (n_rows, n_trees) = (self.rows.len(), forest.n_trees());
        let crowns = crowns.filter(|crowns| {
            n_rows >= MIN_ROWS_FOR_ONE_TREE && crowns.gain(n_rows / n_rows.div_ceil(BLOCK)) > 0.0
        });
        // An odd number of cache lines, so that the columns do not compete for the same sets.
        self.stride = match crowns {
            Some(_) => n_rows.next_multiple_of(BLOCK) + 16,
            None if n_rows < MIN_ROWS_FOR_ONE_TREE => n_rows.next_power_of_two(),
            None => n_rows.next_multiple_of(32) + 16,
        };
        self.leaves.resize(n_trees * self.stride, 0);
        self.keys.resize(forest.routes.width() * self.stride, 0);
        // What an earlier block left in the column that keeps rows in their leaves.
        self.keys[..self.stride].fill(0);
        for (part, rows) in self.rows.chunks(BLOCK).enumerate() {
            let columns = self.keys.chunks_exact_mut(self.stride);
            let columns = columns.map(|column| &mut column[part * BLOCK..]);
            dispatch(
                #[inline(always)]
                || forest.routes.write_keys(table, rows, columns),
            );
        }
        if n_rows < MIN_ROWS_FOR_ONE_TREE {
            self.walk_all_trees(forest);
        } else {
            with_logic!(|simd| self.route(simd, forest, crowns, job))?;
        }

        if let Some(barred) = barred {
            for (part, rows) in self.rows.chunks(64).enumerate() {
                for (tree, leaves) in self.leaves.chunks_exact_mut(self.stride).enumerate() {
                    for (leaf, &row) in leaves[64 * part..].iter_mut().zip(rows) {
                        *leaf |= NO_LEAF * u32::from(barred[row * n_trees + tree] != 0);
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn route<S: Logic>(
        &mut self,
        simd: S,
        forest: &Forest,
        crowns: Option<&Crowns>,
        job: &Job,
    ) -> Result<()> {
        let (n_rows, stride) = (self.rows.len(), self.stride);
        let (keys, padded) = (
            Keys {
                cells: &self.keys,
                stride,
            },
            n_rows.next_multiple_of(16),
        );
        if let Some(crowns) = crowns {
            for first in (0..n_rows).step_by(BLOCK) {
                crowns.test(
                    simd,
                    keys,
                    first,
                    BLOCK.min(n_rows - first),
                    &mut self.outcomes,
                );
                for (crown, leaves) in crowns
                    .crowns
                    .iter()
                    .zip(self.leaves.chunks_exact_mut(stride))
                {
                    job.check()?;
                    let out = &mut leaves[first..padded.min(first + BLOCK)];
                    crown.write_exits(simd, &self.outcomes, &mut self.before, out);
                }
            }
        }
        // All the rows go down one tree together, while it is in the cache.
        for (number, leaves) in self.leaves.chunks_exact_mut(stride).enumerate() {
            job.check()?;
            match crowns {
                Some(crowns) if crowns.crowns[number].is_whole_tree => continue,
                Some(_) => {}
                None => leaves[..n_rows].fill(ONWARD),
            }
            leaves[n_rows..padded].fill(0);
            let (route, tree) = (&forest.routes.routes[number], &forest.trees[number]);
            route.finish(
                simd,
                tree,
                keys,
                &mut leaves[..padded],
                &mut self.travellers,
            );
        }
        Ok(())
    }

    /// The stride is a power of two.
    fn walk_all_trees(&mut self, forest: &Forest) {
        let (n_rows, stride, travellers) = (self.rows.len(), self.stride, &mut self.travellers);
        let places = (0..forest.n_trees()).flat_map(|tree| tree * stride..tree * stride + n_rows);
        travellers.make_room(forest.n_trees() * n_rows);
        travellers.nodes.fill(0);
        (travellers.places.iter_mut().zip(places)).for_each(|(own, place)| *own = place as u32);
        let locate = |place: u32| {
            let tree = place as usize >> stride.trailing_zeros();
            (
                &forest.routes.routes[tree],
                &forest.trees[tree],
                place as usize & (stride - 1),
            )
        };
        let keys = Keys {
            cells: &self.keys,
            stride,
        };
        travellers.descend::<true>(forest.n_trees() * n_rows, keys, &mut self.leaves, locate);
    }
}

impl Forest {
    pub(super) fn crowns_for(&self, n_rows: usize) -> Option<&Crowns> {
        // Not `get_or_init`: a thread that waits in it could steal work that waits in it too.
        if n_rows >= MIN_ROWS_FOR_CROWNS && self.crowns.get().is_none() {
            let crowns = Crowns::new(&self.trees, &self.routes);
            drop(self.crowns.set(crowns));
        }
        self.crowns.get()
    }

    /// The length of every block but the last. A large tree comes from memory once for each
    /// block, so large trees get long blocks.
    pub(in crate::forest) fn block_rows(&self, n_rows: usize) -> usize {
        let n_parts = (self.n_leaves() / self.n_trees() / LEAVES_PER_PART)
            .min(MAX_KEY_BYTES / (4 * BLOCK * self.routes.width()))
            .min(MAX_LEAF_BYTES / (4 * BLOCK * self.n_trees()))
            .min(n_rows / (2 * BLOCK * rayon::current_num_threads()));
        let share = n_rows.div_ceil(rayon::current_num_threads());
        share.clamp(64, BLOCK) * n_parts.max(1)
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
        let (block_rows, crowns) = (self.block_rows(n_rows), self.crowns_for(n_rows));
        job.expect(n_rows);
        // The bridge makes one `Block` for each thread; an indexed iterator would make many.
        out.chunks_mut(block_rows * width)
            .enumerate()
            .par_bridge()
            .try_for_each_init(
                || (Block::default(), scratch()),
                |(block, scratch), (number, out)| {
                    let numbers = (number * block_rows..).take(out.len() / width);
                    let rows = &mut numbers.map(|at| queries.order.map_or(at, |order| order[at]));
                    block.send(
                        rows,
                        queries.rows.into(),
                        (self, crowns),
                        queries.barred,
                        job,
                    )?;
                    work(scratch, block, out)?;
                    job.advance(block.rows.len())
                },
            )
    }
}

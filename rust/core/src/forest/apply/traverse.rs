//! Sending rows down the trees, a block at a time: 256 together through each tree's crown, then
//! step by step.

use pulp::Simd;
use rayon::prelude::*;

use super::crown::{Crowns, ONWARD};
use super::outcomes::Outcomes;
use super::routes::{Route, Traveller, descend};
use crate::forest::bits::{BLOCK, Bits};
use crate::forest::{Forest, NO_LEAF, Queries, Strided, Tree};
use crate::runtime::Job;
use crate::runtime::simd::with_simd;
use crate::{Result, ensure};

/// Fewer rows than this do not repay the making of crowns.
const MIN_ROWS_FOR_CROWNS: usize = 128;
/// Fewer rows than this go down all the trees at once, to have enough steps in flight.
const MIN_ROWS_FOR_ONE_TREE: usize = 24;
/// A block gets a further part of 256 rows for so many leaves of an average tree.
const LEAVES_PER_PART: usize = 700;
/// The most that a block's keys, and its leaves, may take for the sake of large trees.
const MAX_KEY_BYTES: usize = 1 << 20;
const MAX_LEAF_BYTES: usize = 1 << 22;

/// The leaves of some consecutive queries, in parts of up to 256.
#[derive(Default)]
pub struct Block {
    /// The row of each query.
    rows: Vec<usize>,
    /// By tree, then part.
    leaves: Vec<[u32; BLOCK]>,
    /// By part, then column.
    keys: Vec<[u32; BLOCK]>,
    outcomes: Outcomes,
    before: Vec<Bits>,
    travellers: Vec<Traveller>,
}

impl Block {
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    fn n_parts(&self) -> usize {
        self.rows.len().div_ceil(BLOCK)
    }

    /// The leaf of each query in one tree.
    pub fn tree(&self, tree: usize) -> &[u32] {
        &self.leaves[tree * self.n_parts()..].as_flattened()[..self.rows.len()]
    }

    /// Copies the leaves out, query by query.
    pub fn write_by_row(&self, out: &mut [u32]) {
        let (n_parts, n_trees) = (self.n_parts(), self.leaves.len() / self.n_parts());
        for (part, out) in out.chunks_mut(BLOCK * n_trees).enumerate() {
            let of = |tree: usize| &self.leaves[tree * n_parts + part];
            // Eight trees at a time: all of them at once would evict each other from the cache.
            for first in (0..n_trees / 8 * 8).step_by(8) {
                let group: [_; 8] = std::array::from_fn(|tree| of(first + tree));
                for (row, out) in (0..BLOCK).zip(out.chunks_exact_mut(n_trees)) {
                    (out[first..first + 8].iter_mut().zip(group))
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
        with_simd!(|simd| self.fill(simd, forest, crowns, table, barred, job))
    }

    #[inline(always)]
    fn fill<S: Simd>(
        &mut self,
        simd: S,
        forest: &Forest,
        crowns: Option<&Crowns>,
        table: Strided,
        barred: Option<&[u8]>,
        job: &Job,
    ) -> Result<()> {
        let (n_rows, n_parts, width) = (self.rows.len(), self.n_parts(), forest.routes.width());
        let crowns = crowns.filter(|crowns| crowns.gain(n_rows / n_parts) > 0.0);
        self.leaves.resize(forest.n_trees() * n_parts, [0; BLOCK]);
        self.keys.resize(width * n_parts, [0; BLOCK]);
        for (part, rows) in self.rows.chunks(BLOCK).enumerate() {
            let keys = &mut self.keys[part * width..][..width];
            forest.routes.write_keys(table, rows, keys);
            let Some(crowns) = crowns else { continue };
            crowns.test(simd, keys, rows.len(), &mut self.outcomes);
            let by_tree = self.leaves[part..].iter_mut().step_by(n_parts);
            for (crown, leaves) in crowns.crowns.iter().zip(by_tree) {
                job.check()?;
                let reached = crown.sweep(simd, &self.outcomes, &mut self.before);
                for (leaf, &exit) in leaves.iter_mut().zip(&reached[..rows.len()]) {
                    *leaf = crown.exits[usize::from(exit)];
                }
            }
        }

        if crowns.is_none() && n_rows < MIN_ROWS_FOR_ONE_TREE {
            self.walk_all_trees(forest);
        } else {
            for number in 0..forest.n_trees() {
                job.check()?;
                if crowns.is_none_or(|crowns| !crowns.crowns[number].is_whole_tree) {
                    self.walk_tree(forest, number, crowns.is_some());
                }
            }
        }

        if let Some(barred) = barred {
            for (tree, leaves) in self.leaves.chunks_exact_mut(n_parts).enumerate() {
                for (leaf, &row) in leaves.as_flattened_mut().iter_mut().zip(&self.rows) {
                    *leaf |= NO_LEAF * u32::from(barred[row * forest.n_trees() + tree] != 0);
                }
            }
        }
        Ok(())
    }

    fn walk_all_trees(&mut self, forest: &Forest) {
        let rows = |tree: usize| tree * BLOCK..tree * BLOCK + self.rows.len();
        let places = (0..forest.n_trees()).flat_map(rows);
        self.travellers.clear();
        self.travellers.extend(places.map(|place| Traveller {
            place: place as u32,
            node: 0,
        }));
        let leaves = self.leaves.as_flattened_mut();
        descend::<true>(&mut self.travellers, &self.keys, leaves, |place| {
            forest.route(place as usize / BLOCK)
        });
    }

    /// All the parts go down one tree in turn, while it is in the cache.
    fn walk_tree(&mut self, forest: &Forest, number: usize, from_crown: bool) {
        let (n_parts, (route, tree)) = (self.n_parts(), forest.route(number));
        self.travellers.resize(BLOCK, Traveller::default());
        let travellers = &mut self.travellers[..BLOCK];
        let keys = self.keys.chunks_exact(forest.routes.width());
        let parts = self.leaves[number * n_parts..].iter_mut().zip(keys);
        for ((leaves, keys), rows) in parts.zip(self.rows.chunks(BLOCK)) {
            let mut n_onward = 0;
            if from_crown {
                leaves[rows.len()..].fill(0);
                onward_rows(leaves).for_each(|bit| {
                    let place = (bit % 32 * 8 + bit / 32) % BLOCK;
                    travellers[n_onward % BLOCK] = Traveller {
                        place: place as u32,
                        node: leaves[place] & !ONWARD,
                    };
                    n_onward += 1;
                });
            } else {
                n_onward = rows.len();
                for (traveller, place) in travellers.iter_mut().zip(0..) {
                    *traveller = Traveller { place, node: 0 };
                }
            }
            let onward = &mut travellers[..n_onward];
            if tree.has_subsets() {
                descend::<true>(onward, keys, leaves, |_| (route, tree));
            } else {
                descend::<false>(onward, keys, leaves, |_| (route, tree));
            }
        }
    }
}

/// The rows that go on from their exits. Bit b of 32-bit lane l stands for row 8b + l.
#[inline(always)]
fn onward_rows(exits: &[u32; BLOCK]) -> Bits {
    let mut lanes = [0u32; 8];
    for exits in exits.as_chunks::<8>().0 {
        for (lane, exit) in lanes.iter_mut().zip(exits) {
            *lane = *lane >> 1 | exit & ONWARD;
        }
    }
    bytemuck::cast(lanes)
}

impl Forest {
    #[inline(always)]
    fn route(&self, number: usize) -> (&Route, &Tree) {
        (&self.routes.routes[number], &self.trees[number])
    }

    pub(super) fn crowns_for(&self, n_rows: usize) -> Option<&Crowns> {
        // Not `get_or_init`: a thread that waits in it could steal work that waits in it too.
        if n_rows >= MIN_ROWS_FOR_CROWNS && self.crowns.get().is_none() {
            let crowns = Crowns::new(&self.trees, &self.routes, self.n_classes);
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
            .min(n_rows / (4 * BLOCK * rayon::current_num_threads()));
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

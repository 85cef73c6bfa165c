//! For every leaf of every tree, the indexed rows that reach it.

use std::sync::Arc;

use rayon::prelude::*;

use super::NO_ROW;
use super::order::locality_order;
use super::planes::bit_of;
use crate::forest::bits::{BLOCK, Bits};
use crate::forest::{Block, Forest, NO_LEAF, Queries};
use crate::runtime::Job;
use crate::runtime::memory::{Packed, huge_vec};
use crate::runtime::simd::prefetch;
use crate::{Result, ensure};

/// A list is also kept as bitsets when each of them would hold at least this many of its rows.
const MIN_ROWS_PER_BITSET: usize = 6;
/// This many positions can be read from the start of any list.
pub(super) const LIST_PADDING: usize = 16;
/// Trees are indexed this many at a time: one cache line of each row's leaves.
const GROUP: usize = 16;
/// The leaves of this many queries are laid out by row at a time.
const PART: usize = 32;
const SCOUT_TREES: usize = 7;
/// Fewer queries than this have too few close companions to gain from sorting.
const MIN_QUERIES_TO_SORT: usize = 1024;

/// The bitsets of one leaf within a region of 64 blocks.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    /// A bit for each block that the leaf touches.
    pub blocks: u64,
    /// Where the bitsets of those blocks start in [`LeafIndex::bitsets`].
    pub first: u64,
}

/// Where a leaf starts in each array; it ends where the next leaf starts.
#[derive(Clone, Copy, Default)]
struct Starts {
    list: u32,
    spans: u32,
}

/// One tree's part of the index, while it is being made.
struct Draft {
    /// For each leaf, then for an empty one that stands for [`NO_LEAF`], then for its end.
    starts: Vec<Starts>,
    lists: Vec<u32>,
    /// For each leaf that has bitsets, one for every region.
    spans: Vec<Span>,
    n_bitsets: usize,
}

fn block_of(position: &u32) -> usize {
    *position as usize / BLOCK
}

impl Draft {
    /// The spans are left for [`Self::write_bitsets`] to fill.
    fn new(leaves: &[u32], n_leaves: usize) -> Self {
        let mut starts = vec![Starts::default(); n_leaves + 2];
        let present = || (0u32..).zip(leaves).filter(|(_, leaf)| **leaf != NO_LEAF);
        present().for_each(|(_, &leaf)| starts[leaf as usize + 1].list += 1);
        for leaf in 0..=n_leaves {
            starts[leaf + 1].list += starts[leaf].list;
        }
        let mut ends: Vec<u32> = starts.iter().map(|start| start.list).collect();
        let mut lists = vec![0; ends[n_leaves] as usize + LIST_PADDING];
        for (position, &leaf) in present() {
            lists[ends[leaf as usize] as usize] = position;
            ends[leaf as usize] += 1;
        }

        let (n_regions, mut n_spans, mut n_bitsets) = (leaves.len().div_ceil(64 * BLOCK), 0, 0);
        for leaf in 0..=n_leaves {
            let list = &lists[starts[leaf].list as usize..ends[leaf] as usize];
            let changes = list
                .array_windows()
                .filter(|[a, b]| block_of(a) != block_of(b));
            let n_blocks = 1 + changes.count();
            if list.len() >= MIN_ROWS_PER_BITSET * n_blocks.max(n_regions) {
                n_spans += n_regions;
                n_bitsets += n_blocks;
            }
            starts[leaf + 1].spans = n_spans as u32;
        }
        Self {
            starts,
            lists,
            spans: vec![Span::default(); n_spans],
            n_bitsets,
        }
    }

    /// `bitsets` are this tree's, and start at `first` among those of all the trees.
    fn write_bitsets(&mut self, bitsets: &mut [Bits], first: usize) {
        let mut len = 0;
        for [start, end] in self.starts.array_windows() {
            let spans = &mut self.spans[start.spans as usize..end.spans as usize];
            if spans.is_empty() {
                continue;
            }
            let list = &self.lists[start.list as usize..end.list as usize];
            for rows in list.chunk_by(|a, b| block_of(a) == block_of(b)) {
                let (block, bits) = (block_of(&rows[0]), &mut bitsets[len]);
                let span = &mut spans[block / 64];
                if span.blocks == 0 {
                    span.first = (first + len) as u64;
                }
                span.blocks |= 1 << (block % 64);
                rows.iter()
                    .for_each(|&position| bits.insert(bit_of(position)));
                len += 1;
            }
        }
    }
}

/// The arrays of a [`Draft`], in the finished index.
#[derive(Clone, Copy)]
pub(super) struct TreeIndex<'a> {
    starts: &'a [Starts],
    lists: &'a [u32],
    spans: &'a [Span],
}

impl<'a> TreeIndex<'a> {
    #[inline(always)]
    pub fn prefetch(&self, leaf: u32) {
        prefetch(
            self.starts
                .as_ptr()
                .wrapping_add((leaf as usize).min(self.starts.len())),
        );
    }

    /// The positions from the start of a leaf's list on, that list's length, and the leaf's spans.
    #[inline(always)]
    pub fn leaf(&self, leaf: u32) -> (&'a [u32], usize, &'a [Span]) {
        let leaf = (leaf as usize).min(self.starts.len() - 2);
        let (start, end) = (self.starts[leaf], self.starts[leaf + 1]);
        (
            &self.lists[start.list as usize..],
            (end.list - start.list) as usize,
            &self.spans[start.spans as usize..end.spans as usize],
        )
    }

    /// The positions of a leaf's rows, rising.
    pub fn list(&self, leaf: u32) -> &'a [u32] {
        let (onward, len, _) = self.leaf(leaf);
        &onward[..len]
    }
}

/// Inside, rows are known by their position in [`locality_order`].
pub struct LeafIndex {
    pub(super) forest: Arc<Forest>,
    starts: Packed<Starts>,
    lists: Packed<u32>,
    spans: Packed<Span>,
    /// Those of all the trees, after an empty one.
    pub(super) bitsets: Vec<Bits>,
    pub(super) row_at: Vec<u32>,
    position_of: Vec<u32>,
    /// The first few trees, to tell cheaply where in the index a query will be at home.
    scout: Forest,
}

impl LeafIndex {
    /// Indexes `rows`, each in the trees that it is not barred from.
    pub fn new(forest: Arc<Forest>, rows: Queries, job: &Job) -> Result<Self> {
        let (n_rows, n_trees) = (rows.len(), forest.n_trees());
        ensure!(
            (1..1 << 31).contains(&n_rows),
            "an index holds 1 to 2^31 rows, not {n_rows}"
        );
        let mut leaves = vec![0; n_rows * n_trees];
        job.expect(n_rows);
        forest.apply(rows, &mut leaves, job)?;
        let row_at = locality_order(&leaves, forest.leaf_starts(), job)?;
        let mut position_of = vec![0; n_rows];
        (0..)
            .zip(&row_at)
            .for_each(|(position, &row)| position_of[row as usize] = position);

        let groups = forest
            .trees()
            .par_chunks(GROUP)
            .enumerate()
            .map(|(group, trees)| {
                let mut by_tree = vec![0; trees.len() * n_rows];
                for (position, &row) in row_at.iter().enumerate() {
                    let own = &leaves[row as usize * n_trees + group * GROUP..][..trees.len()];
                    own.iter()
                        .enumerate()
                        .for_each(|(tree, &leaf)| by_tree[tree * n_rows + position] = leaf);
                }
                let trees = trees.iter().zip(by_tree.chunks_exact(n_rows));
                trees
                    .map(|(tree, leaves)| job.check().map(|()| Draft::new(leaves, tree.n_leaves())))
                    .collect::<Result<Vec<_>>>()
            });
        let mut trees: Vec<Draft> = groups
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        drop(leaves);
        let n_bitsets: usize = trees.iter().map(|tree| tree.n_bitsets).sum();
        let mut bitsets = huge_vec(1 + n_bitsets);
        bitsets.resize(1 + n_bitsets, Bits::NONE);
        let (mut rest, mut shares) = (&mut bitsets[1..], Vec::new());
        for tree in &mut trees {
            let (first, own) = (
                1 + n_bitsets - rest.len(),
                rest.split_off_mut(..tree.n_bitsets),
            );
            shares.extend(own.map(|own| (tree, own, first)));
        }
        shares.into_par_iter().try_for_each(|(tree, own, first)| {
            job.check().map(|()| tree.write_bitsets(own, first))
        })?;
        let (starts, lists, spans) = trees
            .into_iter()
            .map(|tree| (tree.starts, tree.lists, tree.spans))
            .collect();
        job.advance(n_rows)?;
        let scout = forest.first_trees(SCOUT_TREES);
        Ok(Self {
            scout,
            forest,
            starts: Packed::new(starts),
            lists: Packed::new(lists),
            spans: Packed::new(spans),
            bitsets,
            row_at,
            position_of,
        })
    }

    pub fn n_rows(&self) -> usize {
        self.row_at.len()
    }

    pub fn forest(&self) -> &Forest {
        &self.forest
    }

    pub(super) fn trees(&self) -> impl Iterator<Item = TreeIndex<'_>> {
        (0..self.forest.n_trees()).map(|tree| TreeIndex {
            starts: self.starts.part(tree),
            lists: self.lists.part(tree),
            spans: self.spans.part(tree),
        })
    }

    pub(super) fn n_blocks(&self) -> usize {
        self.n_rows().div_ceil(BLOCK)
    }

    /// Calls `work` in parallel for each query with its leaves, its own position in
    /// the index (from `own`, its row) and its `width` items of `out`.
    #[allow(clippy::too_many_arguments)]
    pub(super) fn for_each_query<T: Send, W>(
        &self,
        queries: Queries,
        own: Option<&[u32]>,
        out: &mut [T],
        width: usize,
        job: &Job,
        scratch: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, Query, &mut [T]) + Sync,
    ) -> Result<()> {
        let is_valid = |&row: &u32| row == NO_ROW || (row as usize) < self.n_rows();
        ensure!(
            own.is_none_or(|own| own.len() == queries.len() && own.iter().all(is_valid)),
            "each query's own row must be one of the {} indexed",
            self.n_rows()
        );
        let n_trees = self.forest.n_trees();
        let order = self.visiting_order(queries, job)?;
        let mut by_row: Vec<&mut [T]> = out.chunks_exact_mut(width).collect();
        let mut by_visit: Vec<_> = order
            .iter()
            .map(|&row| std::mem::take(&mut by_row[row]))
            .collect();
        drop(by_row);
        let queries = Queries {
            order: Some(&order),
            ..queries
        };
        let scratch = || (Vec::new(), scratch());
        let visit = |(leaves, scratch): &mut (Vec<u32>, W),
                     block: &Block,
                     outs: &mut [&mut [T]]| {
            let parts = block.rows().chunks(PART).zip(outs.chunks_mut(PART));
            for (part, (rows, outs)) in parts.enumerate() {
                leaves.resize(rows.len() * n_trees, 0);
                block.write_by_row(part * PART, leaves);
                for (at, (&row, out)) in rows.iter().zip(outs).enumerate() {
                    job.check()?;
                    let of = |at: usize| &leaves[at.min(rows.len() - 1) * n_trees..][..n_trees];
                    let own = own.and_then(|own| self.position_of.get(own[row] as usize).copied());
                    work(
                        scratch,
                        Query {
                            leaves: of(at),
                            next: of(at + 1),
                            own,
                        },
                        out,
                    );
                }
            }
            Ok(())
        };
        self.forest
            .for_each_block(queries, &mut by_visit, 1, job, scratch, visit)
    }

    /// Queries sorted by where their neighbours lie, so that each finds the bitsets of the one
    /// before still in the cache.
    fn visiting_order(&self, queries: Queries, job: &Job) -> Result<Vec<usize>> {
        let mut order: Vec<usize> = (0..queries.len()).collect();
        if queries.len() < MIN_QUERIES_TO_SORT || self.n_blocks() < 8 {
            return Ok(order);
        }
        let mut homes = vec![(0, 0); queries.len()];
        let locate =
            |middles: &mut Vec<u32>, block: &Block, homes: &mut [(u64, usize)]| {
                for (at, (home, &row)) in homes.iter_mut().zip(block.rows()).enumerate() {
                    middles.clear();
                    middles.extend((0..self.scout.n_trees()).zip(self.trees()).map(
                        |(tree, own)| {
                            let list = own.list(block.tree(tree)[at]);
                            list.get(list.len() / 2).copied().unwrap_or(0)
                        },
                    ));
                    middles.sort_unstable();
                    let near = u64::from(middles[middles.len() / 2]) / 64;
                    *home = (near << 32 | u64::from(block.tree(0)[at]), row);
                }
                Ok(())
            };
        self.scout
            .for_each_block(queries.rows.into(), &mut homes, 1, job, Vec::new, locate)?;
        homes.par_sort_unstable();
        order
            .iter_mut()
            .zip(homes)
            .for_each(|(row, home)| *row = home.1);
        Ok(order)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub leaves: &'a [u32],
    /// Those of the query to come, to fetch ahead.
    pub next: &'a [u32],
    /// The query's own position, if it is indexed and must not match itself.
    pub own: Option<u32>,
}

impl Query<'_> {
    /// Eq. 2's K: the trees that this query may use.
    pub fn n_trees(&self) -> usize {
        self.leaves.iter().filter(|&&leaf| leaf != NO_LEAF).count()
    }
}

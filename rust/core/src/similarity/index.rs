//! For every leaf of every tree, the indexed rows that reach it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::NO_ROW;
use super::order::locality_order;
use crate::forest::bits::{BLOCK, Bits};
use crate::forest::{Block, Forest, NO_LEAF, Queries};
use crate::runtime::Job;
use crate::runtime::simd::prefetch;
use crate::{Result, ensure};

/// A list is also kept as bitsets when each of them would hold at least this many of its rows.
const MIN_ROWS_PER_BITSET: usize = 2;
/// Trees are indexed this many at a time: one cache line of each row's leaves.
const GROUP: usize = 16;
const SCOUT_TREES: usize = 7;
/// Fewer queries than this have too few close companions to gain from sorting.
const MIN_QUERIES_TO_SORT: usize = 1024;

/// The bitsets of one leaf within a region of 64 blocks.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// A bit for each block that the leaf touches.
    pub blocks: u64,
    pub region: u32,
    /// Where the bitsets of those blocks start in [`TreeIndex::bitsets`].
    pub first: u32,
}

/// Where a leaf starts in each array; it ends where the next leaf starts.
#[derive(Clone, Copy, Default)]
struct Starts {
    list: u32,
    spans: u32,
}

pub(super) struct TreeIndex {
    starts: Vec<Starts>,
    lists: Vec<u32>,
    spans: Vec<Span>,
    pub bitsets: Vec<Bits>,
}

impl TreeIndex {
    fn new(leaves: &[u32], n_leaves: usize) -> Self {
        let mut starts = vec![Starts::default(); n_leaves + 1];
        let present = || (0u32..).zip(leaves).filter(|(_, leaf)| **leaf != NO_LEAF);
        present().for_each(|(_, &leaf)| starts[leaf as usize + 1].list += 1);
        for leaf in 0..n_leaves {
            starts[leaf + 1].list += starts[leaf].list;
        }
        let mut ends: Vec<u32> = starts.iter().map(|start| start.list).collect();
        let mut lists = vec![0; ends[n_leaves] as usize];
        for (position, &leaf) in present() {
            lists[ends[leaf as usize] as usize] = position;
            ends[leaf as usize] += 1;
        }

        let (mut spans, mut bitsets) = (Vec::<Span>::new(), Vec::new());
        let block_of = |position: &u32| position / BLOCK as u32;
        for leaf in 0..n_leaves {
            let list = &lists[starts[leaf].list as usize..ends[leaf] as usize];
            let n_blocks = 1 + list
                .array_windows()
                .filter(|[before, after]| block_of(before) != block_of(after))
                .count();
            if list.len() >= MIN_ROWS_PER_BITSET * n_blocks {
                for region in list.chunk_by(|a, b| block_of(a) / 64 == block_of(b) / 64) {
                    let (first, mut blocks) = (bitsets.len() as u32, 0);
                    for block in region.chunk_by(|a, b| block_of(a) == block_of(b)) {
                        let mut bits = Bits::NONE;
                        block.iter().for_each(|&position| bits.insert(position));
                        bitsets.push(bits);
                        blocks |= 1 << (block_of(&block[0]) % 64);
                    }
                    spans.push(Span {
                        blocks,
                        region: block_of(&region[0]) / 64,
                        first,
                    });
                }
            }
            starts[leaf + 1].spans = spans.len() as u32;
        }
        spans.shrink_to_fit();
        bitsets.shrink_to_fit();
        Self {
            starts,
            lists,
            spans,
            bitsets,
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, leaf: u32) {
        prefetch(self.starts.as_ptr().wrapping_add(leaf as usize));
    }

    /// The positions of a leaf's rows, rising, and its spans if it has bitsets.
    #[inline(always)]
    pub fn leaf(&self, leaf: u32) -> (&[u32], &[Span]) {
        let (start, end) = (self.starts[leaf as usize], self.starts[leaf as usize + 1]);
        let range = |start: u32, end: u32| -> Range<usize> { start as usize..end as usize };
        (
            &self.lists[range(start.list, end.list)],
            &self.spans[range(start.spans, end.spans)],
        )
    }
}

/// Inside, rows are known by their position in [`locality_order`].
pub struct LeafIndex {
    pub(super) forest: Arc<Forest>,
    pub(super) trees: Vec<TreeIndex>,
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
                    .map(|(tree, leaves)| {
                        job.check()
                            .map(|()| TreeIndex::new(leaves, tree.n_leaves()))
                    })
                    .collect::<Result<Vec<_>>>()
            });
        let trees = groups
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        job.advance(n_rows)?;
        let scout = forest.first_trees(SCOUT_TREES);
        Ok(Self {
            scout,
            forest,
            trees,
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
        let n_trees = self.trees.len();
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
        let visit =
            |(leaves, scratch): &mut (Vec<u32>, W), block: &Block, outs: &mut [&mut [T]]| {
                leaves.resize(block.rows().len() * n_trees, 0);
                block.write_by_row(leaves);
                for ((&row, leaves), out) in block
                    .rows()
                    .iter()
                    .zip(leaves.chunks_exact(n_trees))
                    .zip(outs)
                {
                    job.check()?;
                    let own = own.and_then(|own| self.position_of.get(own[row] as usize).copied());
                    work(scratch, Query { leaves, own }, out);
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
        if queries.len() < MIN_QUERIES_TO_SORT || self.n_blocks() < 16 {
            return Ok(order);
        }
        let mut homes = vec![(0, 0); queries.len()];
        let locate = |middles: &mut Vec<u32>, block: &Block, homes: &mut [(u64, usize)]| {
            for (at, (home, &row)) in homes.iter_mut().zip(block.rows()).enumerate() {
                middles.clear();
                middles.extend((0..self.scout.n_trees()).map(|tree| {
                    let (list, _) = self.trees[tree].leaf(block.tree(tree)[at]);
                    list.get(list.len() / 2).copied().unwrap_or(0)
                }));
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
    /// The query's own position, if it is indexed and must not match itself.
    pub own: Option<u32>,
}

impl Query<'_> {
    /// Eq. 2's K: the trees that this query may use.
    pub fn n_trees(&self) -> usize {
        self.leaves.iter().filter(|&&leaf| leaf != NO_LEAF).count()
    }
}

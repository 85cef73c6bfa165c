//! One query's counts of shared leaves, for the rows that can be among its nearest.
//!
//! When the leaves are very short they are walked, as in the paper. Otherwise the rows are counted
//! a block at a time, in bit planes. No row of a block can share more leaves than its best count
//! from the lists, plus the bitsets that touch the block. So blocks are taken from the highest
//! such bound down, and the rest are passed over once they cannot matter.

use std::hint::select_unpredictable;

use super::index::{LIST_PADDING, LeafIndex, Query, Span, TreeIndex};
use super::planes::{self, GROUP};
use super::sources::{Listed, Region};
use crate::forest::NO_LEAF;
use crate::forest::bits::{BLOCK, Bits, Logic, with_logic};
use crate::runtime::simd::prefetch;

// What counting by blocks costs, in visits of a walk. They choose the speed, never the answer.
const FIXED_COST: usize = 300;
const BLOCK_COST: usize = 3;
const NEIGHBOR_COST: usize = 2;

/// What a query must find: its `k` nearest rows and all tied with them, none below `min_count`.
#[derive(Clone, Copy)]
pub struct Goal {
    pub k: usize,
    pub min_count: u32,
    /// Whether the rows beyond the nearest are to be counted too.
    pub needs_all: bool,
}

pub struct Search<'a> {
    index: &'a LeafIndex,
    trees: Vec<TreeIndex<'a>>,
    /// The leaves reached that have no bitsets, and the spans of those that have.
    lists: Vec<(&'a [u32], usize)>,
    spans: Vec<&'a [Span]>,
    /// The lists, end to end.
    positions: Vec<u32>,
    /// Whether the result is in `met` rather than in `blocks` and `planes`.
    pub walked: bool,

    /// Positions with their counts.
    met: Vec<(u32, u32)>,
    /// By position; zero between queries.
    counts: Vec<u16>,
    histogram: Vec<u32>,

    /// The blocks that may hold a neighbour, and `depth` planes for each.
    blocks: Vec<u32>,
    planes: Vec<Bits>,
    depth: usize,
    listed: Listed,
    regions: Vec<Region>,
    bounds: Vec<u32>,
    /// The blocks still to be counted, and those of them whose turn it is.
    waiting: Vec<u32>,
    due: Vec<u32>,
    addends: Vec<u64>,
    undecided: Vec<Bits>,
}

impl<'a> Search<'a> {
    pub fn new(index: &'a LeafIndex) -> Self {
        let (n_trees, n_blocks) = (index.forest.n_trees(), index.n_blocks());
        Self {
            index,
            trees: index.trees().collect(),
            lists: vec![(&[], 0); n_trees],
            spans: vec![&[]; n_trees],
            positions: Vec::new(),
            walked: true,
            met: Vec::new(),
            counts: vec![0; index.n_rows()],
            histogram: vec![0; n_trees + 1],
            blocks: Vec::new(),
            planes: Vec::new(),
            depth: planes::depth_for(n_trees),
            listed: Listed::new(n_blocks),
            regions: vec![Region::new(n_trees); n_blocks.div_ceil(64)],
            bounds: vec![0; n_blocks.next_multiple_of(64)],
            waiting: Vec::new(),
            due: vec![0; n_blocks],
            addends: vec![0; n_trees + GROUP],
            undecided: Vec::new(),
        }
    }

    pub fn run(&mut self, query: Query, goal: Goal) {
        let (lists, all_spans) = (&mut self.lists[..], &mut self.spans[..]);
        let (mut n_lists, mut n_spans, mut n_visits) = (0, 0, 0);
        for ((tree, &leaf), &next) in self.trees.iter().zip(query.leaves).zip(query.next) {
            // A large index outgrows the cache, and each tree's reads wait for one another.
            tree.prefetch(next);
            let (onward, len, spans) = tree.leaf(leaf);
            let is_listed = spans.is_empty();
            prefetch(select_unpredictable(
                is_listed,
                onward.as_ptr(),
                spans.as_ptr().cast(),
            ));
            (lists[n_lists], all_spans[n_spans]) = ((onward, len), spans);
            n_lists += usize::from(is_listed & (leaf != NO_LEAF));
            n_spans += usize::from(!is_listed);
            n_visits += len;
        }
        let cost = FIXED_COST
            + BLOCK_COST * self.index.n_blocks()
            + NEIGHBOR_COST * goal.k.min(self.index.n_rows());
        self.walked = n_visits < cost;
        if self.walked {
            for ((list, tree), &leaf) in lists.iter_mut().zip(&self.trees).zip(query.leaves) {
                let (onward, len, _) = tree.leaf(leaf);
                *list = (onward, len);
            }
            let n_joined = self.join_lists(query.leaves.len());
            self.walk(n_joined, query.own);
        } else {
            with_logic!(|simd| {
                let n_joined = self.join_lists(n_lists);
                self.listed.count(&self.positions[..n_joined]);
                self.count_blocks(simd, n_spans, query.own, goal)
            });
        }
    }

    /// The k-th highest count found, or 0 if fewer rows share a leaf. `k` is at most the goal's.
    pub fn kth_highest(&mut self, k: usize) -> u32 {
        if !self.walked {
            let (planes, undecided) = (&self.planes, &mut self.undecided);
            return with_logic!(|simd| planes::kth_highest(simd, planes, self.depth, k, undecided));
        }
        self.histogram.fill(0);
        self.met
            .iter()
            .for_each(|&(_, count)| self.histogram[count as usize] += 1);
        let mut n_higher = 0;
        let reaches_k = |&n_rows: &u32| {
            n_higher += n_rows as usize;
            n_higher >= k
        };
        self.histogram.iter().rposition(reaches_k).unwrap_or(0) as u32
    }

    /// Each position that the walk met, with its count.
    pub fn met(&self) -> &[(u32, u32)] {
        &self.met
    }

    /// Each block that was counted, with its planes.
    #[inline(always)]
    pub fn blocks(&self) -> impl Iterator<Item = (usize, &[Bits])> {
        let blocks = self.blocks.iter().map(|&block| block as usize);
        blocks.zip(self.planes.chunks_exact(self.depth))
    }

    /// Fills `rows` with the position and count of each row found with at least `min_count` > 0.
    pub fn list(&self, min_count: u32, rows: &mut Vec<(u32, u32)>) {
        rows.clear();
        if self.walked {
            return rows.extend(self.met.iter().filter(|(_, count)| *count >= min_count));
        }
        with_logic!(|simd| for (block, planes) in self.blocks() {
            let (above, _) = planes::compare(simd, planes, min_count - 1);
            planes::list(block, planes, above, rows);
        })
    }

    /// Copies past a list's end, so that the branch predictor need not guess where that is.
    #[inline(always)]
    fn join_lists(&mut self, n_lists: usize) -> usize {
        let lists = &self.lists[..n_lists];
        let total: usize = lists.iter().map(|&(_, len)| len).sum();
        self.positions
            .resize(self.positions.len().max(total + LIST_PADDING), 0);
        let mut rest = &mut self.positions[..];
        for &(onward, len) in lists {
            rest[..LIST_PADDING].copy_from_slice(&onward[..LIST_PADDING]);
            if len > LIST_PADDING {
                rest[..len].copy_from_slice(&onward[..len]);
            }
            rest = &mut rest[len..];
        }
        total
    }

    fn walk(&mut self, n_visits: usize, own: Option<u32>) {
        self.met.resize(n_visits.min(self.counts.len()) + 1, (0, 0));
        let (met, counts) = (&mut self.met[..], &mut self.counts[..]);
        let mut n_met = 0;
        for &position in &self.positions[..n_visits] {
            let count = &mut counts[position as usize];
            met[n_met].0 = position;
            n_met += usize::from(*count == 0);
            *count += 1;
        }
        if let Some(own) = own {
            counts[own as usize] = 0;
        }
        for (position, count) in &mut met[..n_met] {
            *count = std::mem::take(&mut counts[*position as usize]).into();
        }
        self.met.truncate(n_met);
    }

    #[inline(always)]
    fn count_blocks<S: Logic>(&mut self, simd: S, n_spans: usize, own: Option<u32>, goal: Goal) {
        let regions = self.regions.iter_mut().zip(self.bounds.as_chunks_mut().0);
        for (number, (region, bounds)) in regions.enumerate() {
            region.gather(
                self.spans[..n_spans].iter().map(|spans| spans[number]),
                bounds,
            );
        }
        self.listed.raise(&mut self.bounds);
        self.blocks.clear();
        self.planes.clear();
        self.waiting.clear();
        self.waiting.extend(0..self.due.len() as u32);
        // Count the likeliest blocks, raise the floor to the k-th count so far, and repeat.
        let mut floor = goal.min_count.max(1);
        let mut top = self.bounds.iter().fold(0, |top, &bound| bound.max(top));
        while top >= floor {
            let level = floor.max(top - top / 4);
            let (mut n_due, mut n_waiting) = (0, 0);
            let (waiting, due, bounds) =
                (&mut self.waiting[..], &mut self.due[..], &self.bounds[..]);
            top = 0;
            for at in 0..waiting.len() {
                let (block, bound) = (waiting[at], bounds[waiting[at] as usize]);
                (due[n_due], waiting[n_waiting]) = (block, block);
                n_due += usize::from(bound >= level);
                n_waiting += usize::from((floor..level).contains(&bound));
                top = top.max(bound * u32::from(bound < level));
            }
            self.waiting.truncate(n_waiting);
            let n_before = self.blocks.len();
            for at in 0..n_due {
                self.count_block(simd, self.due[at] as usize, own, floor);
            }
            if n_waiting > 0 && self.blocks.len() > n_before && !goal.needs_all {
                floor = floor.max(self.kth_highest(goal.k));
            }
        }
        self.listed.clear();
    }

    #[inline(always)]
    fn count_block<S: Logic>(&mut self, simd: S, block: usize, own: Option<u32>, floor: u32) {
        let n_addends = self.regions[block / 64].find(simd, block % 64, &mut self.addends);
        let start = self.planes.len();
        self.planes.resize(start + self.depth, Bits::NONE);
        let planes = &mut self.planes[start..];
        self.listed.write(simd, block, planes);
        planes::add(
            simd,
            planes,
            &self.index.bitsets,
            &mut self.addends,
            n_addends,
        );
        if let Some(own) = own.filter(|&own| own as usize / BLOCK == block) {
            let mut bit = Bits::NONE;
            bit.insert(planes::bit_of(own));
            for plane in planes.iter_mut() {
                *plane = (bit.on(simd) & *plane ^ *plane).bits;
            }
        }
        if simd.is_empty(planes::compare(simd, planes, floor - 1).0) {
            self.planes.truncate(start);
        } else {
            self.blocks.push(block as u32);
        }
    }
}

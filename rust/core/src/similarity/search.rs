//! One query's counts of shared leaves, for the rows that can be among its nearest.
//!
//! Short lists are walked, as in the paper. When they are long, a block's bitsets are added into
//! bit planes instead. No row of a block can share more leaves than touch the block, so blocks are
//! taken from the most touched down, and the rest are passed over once they cannot matter.

use std::hint::select_unpredictable;

use pulp::Simd;

use super::index::{LeafIndex, Query, Span};
use super::planes;
use crate::forest::NO_LEAF;
use crate::forest::bits::{BLOCK, Bits, transpose};
use crate::runtime::simd::prefetch;

/// With many visits for each neighbour wanted, a walk first skims for rows met this often.
const OFTEN: u32 = 3;
const VISITS_PER_NEIGHBOR: usize = 16;
/// Up to here the counts stay in the cache, and skimming halves the cost of a visit.
const CACHED_COUNTS: usize = 1 << 16;
/// Clearing this many counts in a row takes as long as clearing one at random.
const CLEARED_PER_VISIT: usize = 24;

/// What a query must find: its `k` nearest rows and all tied with them, none below `min_count`.
#[derive(Clone, Copy)]
pub struct Goal {
    pub k: usize,
    pub min_count: u32,
}

pub struct Search<'a> {
    index: &'a LeafIndex,
    /// Planes for each block.
    pub depth: usize,
    reached: Vec<(&'a [u32], &'a [Span])>,
    /// Whether the result is in `met` rather than in `blocks` and `planes`.
    pub walked: bool,

    /// Each position met by the walk, with its count.
    pub met: Vec<(u32, u32)>,
    counts: Vec<u16>,
    histogram: Vec<u32>,

    /// The blocks that were counted, and their planes in the same order.
    pub blocks: Vec<u32>,
    pub planes: Vec<Bits>,
    /// By region and tree: the blocks that the leaf touches, and their bitsets.
    spans: Vec<(u64, &'a [Bits])>,
    /// By region, group of 256 trees and block: the trees whose leaf has a bitset there.
    touching: Vec<[Bits; 64]>,
    /// By block: the counts from lists without bitsets, and how many such rows there were.
    listed: Vec<Bits>,
    n_listed: Vec<u32>,
    candidates: Vec<(u32, u32)>,
    addends: Vec<&'a Bits>,
    undecided: Vec<Bits>,
}

impl<'a> Search<'a> {
    pub fn new(index: &'a LeafIndex) -> Self {
        let n_trees = index.trees.len();
        let depth = (n_trees.ilog2() as usize + 1).max(3);
        let n_squares = index.n_blocks().div_ceil(64) * n_trees.div_ceil(256);
        Self {
            index,
            depth,
            reached: Vec::new(),
            walked: true,
            met: Vec::new(),
            counts: vec![0; index.n_rows()],
            histogram: vec![0; n_trees + 1],
            blocks: Vec::new(),
            planes: Vec::new(),
            spans: vec![(0, &[]); n_squares * 256],
            touching: vec![[Bits::NONE; 64]; n_squares],
            listed: vec![Bits::NONE; index.n_blocks() * depth],
            n_listed: vec![0; index.n_blocks().next_multiple_of(64)],
            candidates: vec![(0, 0); index.n_blocks().next_multiple_of(64)],
            addends: vec![&Bits::NONE; n_trees + 8],
            undecided: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, query: Query, goal: Goal) {
        self.reached.clear();
        // A large index outgrows the cache, and each tree's reads wait for one another.
        for (tree, &leaf) in self.index.trees.iter().zip(query.leaves) {
            tree.prefetch(leaf);
        }
        let (mut n_visits, mut n_listed) = (0, 0);
        for (tree, &leaf) in self.index.trees.iter().zip(query.leaves) {
            let (list, spans) = if leaf == NO_LEAF {
                (&[][..], &[][..])
            } else {
                tree.leaf(leaf)
            };
            prefetch(select_unpredictable(
                spans.is_empty(),
                list.as_ptr(),
                spans.as_ptr().cast(),
            ));
            n_visits += list.len();
            n_listed += list.len() * usize::from(spans.is_empty());
            self.reached.push((list, spans));
        }
        // The rough cost of each way, in visits to a row.
        let skims = n_visits / VISITS_PER_NEIGHBOR >= goal.k && goal.min_count < OFTEN;
        let is_quick = skims && self.counts.len() <= CACHED_COUNTS;
        self.walked = n_visits >> u32::from(is_quick) < 3 * n_listed + 600 * self.touching.len();
        if self.walked {
            self.walk(query.own, n_visits, goal, skims);
        } else {
            self.add_bitsets(simd, query.own, goal);
        }
    }

    /// The k-th highest count found, or 0 if fewer rows share a leaf. `k` is at most the goal's.
    #[inline(always)]
    pub fn kth_highest<S: Simd>(&mut self, simd: S, k: usize) -> u32 {
        if !self.walked {
            return planes::kth_highest(simd, &self.planes, self.depth, k, &mut self.undecided);
        }
        let mut n_higher = 0;
        let reaches_k = |&n_rows: &u32| {
            n_higher += n_rows as usize;
            n_higher >= k
        };
        self.histogram.iter().rposition(reaches_k).unwrap_or(0) as u32
    }

    /// Calls `visit` with the position and count of each row found with at least `min_count` > 0.
    #[inline(always)]
    pub fn for_each<S: Simd>(&self, simd: S, min_count: u32, mut visit: impl FnMut(u32, u32)) {
        if self.walked {
            let kept = self.met.iter().filter(|(_, count)| *count >= min_count);
            return kept.for_each(|&(position, count)| visit(position, count));
        }
        for (&block, planes) in self.blocks.iter().zip(self.planes.chunks_exact(self.depth)) {
            let (above, _) = planes::compare(simd, planes, min_count - 1);
            above.for_each(
                #[inline(always)]
                |row| {
                    visit(
                        block * BLOCK as u32 + row as u32,
                        planes::count_of(planes, row),
                    )
                },
            );
        }
    }

    /// Most rows are met once or twice, and need no second look if `k` others are met more often.
    #[inline(always)]
    fn walk(&mut self, own: Option<u32>, n_visits: usize, goal: Goal, skims: bool) {
        if skims {
            self.walk_to(own, n_visits, OFTEN);
            if self.met.len() > goal.k {
                return;
            }
        }
        self.walk_to(own, n_visits, goal.min_count.max(1));
    }

    /// Keeps the rows that are met `floor` times or more.
    #[inline(always)]
    fn walk_to(&mut self, own: Option<u32>, n_visits: usize, floor: u32) {
        let most = (n_visits / floor as usize).min(self.counts.len());
        self.met.resize(most + 1, (0, 0));
        let (met, counts) = (&mut self.met[..], &mut self.counts[..]);
        let mut n_met = 0;
        for &(list, _) in &self.reached {
            for &position in list {
                let count = &mut counts[position as usize];
                *count += 1;
                met[n_met].0 = position;
                n_met += usize::from(u32::from(*count) == floor);
            }
        }
        if let Some(own) = own {
            counts[own as usize] = 0;
        }
        self.histogram.fill(0);
        for (position, count) in &mut met[..n_met] {
            *count = std::mem::take(&mut counts[*position as usize]).into();
            self.histogram[*count as usize] += 1;
        }
        self.met.truncate(n_met);
        if floor == 1 {
            return;
        }
        if counts.len() < CLEARED_PER_VISIT * n_visits {
            counts.fill(0);
        } else {
            let positions = self.reached.iter().flat_map(|&(list, _)| list);
            positions.for_each(|&position| counts[position as usize] = 0);
        }
    }

    #[inline(always)]
    fn add_bitsets<S: Simd>(&mut self, simd: S, own: Option<u32>, goal: Goal) {
        let mut n_candidates = self.bound_blocks();
        self.blocks.clear();
        self.planes.clear();
        let mut floor = goal.min_count.max(1);
        // Count the most touched blocks, raise the floor to the k-th count so far, and repeat.
        let mut batch = goal.k / BLOCK + 3;
        loop {
            let mut n_kept = 0;
            for at in 0..n_candidates {
                self.candidates[n_kept] = self.candidates[at];
                n_kept += usize::from(self.candidates[at].0 >= floor);
            }
            n_candidates = n_kept.saturating_sub(batch);
            if n_candidates > 0 {
                self.candidates[..n_kept]
                    .select_nth_unstable_by_key(n_candidates, |&(bound, block)| {
                        u64::from(bound) << 32 | u64::from(block)
                    });
            }
            for at in n_candidates..n_kept {
                self.count_block(simd, self.candidates[at].1, own);
            }
            if n_candidates == 0 {
                break;
            }
            floor = floor.max(self.kth_highest(simd, goal.k));
            batch = batch.saturating_mul(3);
        }
        for (n_listed, planes) in self
            .n_listed
            .iter_mut()
            .zip(self.listed.chunks_exact_mut(self.depth))
        {
            if std::mem::take(n_listed) > 0 {
                planes.fill(Bits::NONE);
            }
        }
    }

    /// Lists each touched block with the highest count that it could hold; returns how many.
    #[inline(always)]
    fn bound_blocks(&mut self) -> usize {
        let n_groups = self.reached.len().div_ceil(256);
        self.touching.as_flattened_mut().fill(Bits::NONE);
        let (touching, found) = (self.touching.as_flattened_mut(), &mut self.spans[..]);
        for (number, (&(list, spans), tree)) in
            self.reached.iter().zip(&self.index.trees).enumerate()
        {
            for span in spans {
                let at = span.region as usize * n_groups * 256 + number;
                touching[at / 256 * 64 + at % 64].0[at / 64 % 4] = span.blocks;
                found[at] = (span.blocks, &tree.bitsets[span.first as usize..]);
            }
            if spans.is_empty() {
                for &position in list {
                    let block = position as usize / BLOCK;
                    planes::increment(
                        &mut self.listed[block * self.depth..][..self.depth],
                        position,
                    );
                    self.n_listed[block] += 1;
                }
            }
        }
        let mut n_candidates = 0;
        for (region, squares) in self.touching.chunks_exact_mut(n_groups).enumerate() {
            let mut bounds: [u32; 64] =
                std::array::from_fn(|block| self.n_listed[region * 64 + block]);
            for square in squares {
                if square.iter().any(|blocks| !blocks.is_empty()) {
                    transpose(square);
                    bounds
                        .iter_mut()
                        .zip(square)
                        .for_each(|(bound, trees)| *bound += trees.count());
                }
            }
            for (block, bound) in (region as u32 * 64..).zip(bounds) {
                self.candidates[n_candidates] = (bound, block);
                n_candidates += usize::from(bound > 0);
            }
        }
        n_candidates
    }

    #[inline(always)]
    fn count_block<S: Simd>(&mut self, simd: S, block: u32, own: Option<u32>) {
        let n_groups = self.reached.len().div_ceil(256);
        let (first_square, bit) = (block as usize / 64 * n_groups, block as usize % 64);
        let (addends, mut n_addends) = (&mut self.addends[..], 0);
        let squares = self.touching[first_square..][..n_groups].iter();
        let below = (1 << bit) - 1;
        for (square, spans) in squares.zip(self.spans[first_square * 256..].as_chunks::<256>().0) {
            square[bit].for_each(
                #[inline(always)]
                |tree| {
                    let (blocks, bitsets) = spans[tree % 256];
                    addends[n_addends] = &bitsets[(blocks & below).count_ones() as usize];
                    prefetch(addends[n_addends]);
                    n_addends += 1;
                },
            );
        }
        addends[n_addends..n_addends + 8].fill(&Bits::NONE);

        let start = self.planes.len();
        self.planes
            .extend_from_slice(&self.listed[block as usize * self.depth..][..self.depth]);
        let planes = &mut self.planes[start..];
        planes::add(
            simd,
            planes,
            addends[..n_addends.next_multiple_of(8)].as_chunks().0,
        );
        if let Some(own) = own.filter(|own| own / BLOCK as u32 == block) {
            let mut bit = Bits::NONE;
            bit.insert(own);
            planes
                .iter_mut()
                .for_each(|plane| *plane = (bit.on(simd) & *plane ^ *plane).bits);
        }
        self.blocks.push(block);
    }
}

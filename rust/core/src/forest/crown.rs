//! The busiest splits of each tree, taken by 256 rows at once.
//!
//! Number a crown's exits from left to right, and let `before[i]` be the rows whose exit is below
//! i. A split between exits `low..middle` and `middle..high` gives
//! `before[middle] = before[low] | before[high] & goes_left`: one operation on bitsets. The bits of
//! a row's exit are then parities of those sets.

use std::collections::BinaryHeap;

use pulp::Simd;
use rayon::prelude::*;

use super::Tree;
use super::bits::{BLOCK, Bits, transpose};
use super::routes::{Route, Step};

const _: () = assert!(
    cfg!(target_endian = "little"),
    "exits are read as little-endian lanes"
);

/// A power of two, so that an index modulo it needs no bounds check.
const MAX_EXITS: usize = 2048;
/// In a tree too large for a crown, a split is taken if this share of the rows pass through it.
const MIN_SHARE: f32 = 1.0 / 1000.0;
/// Marks an exit that is a node to go on from, not a leaf's number.
pub const ONWARD: u32 = 1 << 31;

#[derive(Clone, Copy)]
struct Fork {
    low: u16,
    middle: u16,
    high: u16,
    /// An index into [`Crowns::limits`].
    test: u32,
}

pub struct Crown {
    /// Parents before children.
    forks: Vec<Fork>,
    pub exits: Vec<u32>,
    pub is_whole_tree: bool,
}

pub struct Crowns {
    pub crowns: Vec<Crown>,
    /// Each column's distinct limits, rising, each run closed by `u32::MAX`.
    limits: Vec<u32>,
    /// The columns that are tested, and where their limits end.
    columns: Vec<(u32, usize)>,
}

/// For one block of rows, the rows that go left at each test.
#[derive(Default)]
pub struct Outcomes {
    /// By test, an index into `sets`: a block's 256 keys allow only 257 outcomes to a column.
    slots: Vec<u32>,
    sets: Vec<Bits>,
    before: Vec<Bits>,
}

impl Crowns {
    pub fn new(trees: &[Tree], routes: &[Route], n_classes: usize, width: usize) -> Self {
        let plant = |(tree, route): (&Tree, &Route)| {
            Crown::new(&tree.node_weights(n_classes), &route.steps)
        };
        let mut crowns: Vec<Crown> = trees.par_iter().zip(routes).map(plant).collect();
        // So far each fork's `test` is its node.
        let mut by_column = vec![Vec::new(); width];
        for (crown, route) in crowns.iter().zip(routes) {
            for step in crown
                .forks
                .iter()
                .map(|fork| route.steps[fork.test as usize])
            {
                by_column[step.column as usize].push(step.limit);
            }
        }
        by_column.par_iter_mut().for_each(|limits| {
            limits.sort_unstable();
            limits.dedup();
        });
        let (mut limits, mut columns, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        for (column, own) in (0..).zip(&by_column) {
            starts.push(limits.len());
            if !own.is_empty() {
                limits.extend(own.iter().chain(&[u32::MAX]));
                columns.push((column, limits.len()));
            }
        }
        crowns
            .par_iter_mut()
            .zip(routes)
            .for_each(|(crown, route)| {
                for fork in &mut crown.forks {
                    let Step { column, limit, .. } = route.steps[fork.test as usize];
                    let rank = by_column[column as usize].partition_point(|&other| other < limit);
                    fork.test = (starts[column as usize] + rank) as u32;
                }
            });
        Self {
            crowns,
            limits,
            columns,
        }
    }

    /// `keys` holds [`BLOCK`] keys for each column, of which the first `n_rows` count.
    #[inline(always)]
    pub fn test<S: Simd>(
        &self,
        simd: S,
        keys: &[[u32; BLOCK]],
        n_rows: usize,
        outcomes: &mut Outcomes,
    ) {
        let Outcomes {
            slots,
            sets,
            before,
        } = outcomes;
        before.resize(MAX_EXITS, Bits::NONE);
        slots.clear();
        slots.resize(self.limits.len(), 0);
        sets.clear();
        let mut start = 0;
        for &(column, end) in &self.columns {
            let (limits, slots) = (&self.limits[start..end], &mut slots[start..end]);
            start = end;
            let ranks = &ranks_among(limits, &keys[column as usize], n_rows)[..n_rows];
            ranks.iter().for_each(|&rank| slots[rank as usize] = 1);
            let first = sets.len();
            let mut slot = first as u32;
            for is_new in slots.iter_mut() {
                slot += *is_new;
                *is_new = slot;
            }
            sets.resize(slot as usize + 1, Bits::NONE);
            for (row, &rank) in (0..).zip(ranks) {
                // Where the transposition in `exits` expects this row.
                sets[slots[rank as usize] as usize].insert(row % 16 * 16 + row / 16);
            }
            let mut up_to = Bits::NONE.on(simd);
            for set in &mut sets[first..] {
                up_to = up_to | *set;
                *set = up_to.bits;
            }
        }
    }
}

/// How many of the rising `limits` are below each key. All the searches advance together.
#[inline(always)]
fn ranks_among(limits: &[u32], keys: &[u32; BLOCK], n_rows: usize) -> [u32; BLOCK] {
    let mut ranks = [0; BLOCK];
    if limits.len() <= 48 {
        for &limit in limits {
            ranks
                .iter_mut()
                .zip(keys)
                .for_each(|(rank, &key)| *rank += u32::from(limit < key));
        }
        return ranks;
    }
    let mut size = limits.len();
    while size > 1 {
        let half = size / 2;
        let probes = &limits[half - 1..];
        for (rank, &key) in ranks[..n_rows].iter_mut().zip(keys) {
            *rank += half as u32 * u32::from(probes[*rank as usize] < key);
        }
        size -= half;
    }
    ranks
}

impl Crown {
    fn new(class_weights: &[f32], steps: &[Step]) -> Self {
        let n_classes = class_weights.len() / steps.len();
        let weight = |node: usize| {
            class_weights[node * n_classes..][..n_classes]
                .iter()
                .sum::<f32>()
        };
        let fits = steps.len().div_ceil(2) < MAX_EXITS;
        let mut is_fork = vec![false; steps.len()];
        let (mut busiest, mut n_exits) = (BinaryHeap::from([(0, 0)]), 1);
        while let Some((_, node)) = busiest.pop().filter(|_| n_exits + 1 < MAX_EXITS) {
            let step = steps[node];
            if step.is_comparison() && (fits || weight(node) >= MIN_SHARE * weight(0)) {
                (is_fork[node], n_exits) = (true, n_exits + 1);
                let children = [step.child as usize, step.child as usize + 1];
                // Any order will do when all of them fit, and this one leaves the heap shallow.
                busiest.extend(
                    children.map(|child| (if fits { 0 } else { weight(child).to_bits() }, child)),
                );
            }
        }

        let mut sizes = vec![1u16; steps.len()];
        for node in (0..steps.len()).rev().filter(|&node| is_fork[node]) {
            let child = steps[node].child as usize;
            sizes[node] = sizes[child] + sizes[child + 1];
        }
        // Breadth first, so that neighbouring forks seldom wait for each other.
        let (mut forks, mut exits) = (Vec::with_capacity(n_exits - 1), vec![0; n_exits]);
        let (mut queue, mut next) = (vec![(0, 0u16)], 0);
        while let Some(&(node, low)) = queue.get(next) {
            next += 1;
            let (step, child) = (steps[node], steps[node].child as usize);
            if is_fork[node] {
                let middle = low + sizes[child];
                forks.push(Fork {
                    low,
                    middle,
                    high: low + sizes[node],
                    test: node as u32,
                });
                queue.extend([(child, low), (child + 1, middle)]);
            } else {
                exits[low as usize] = if step.is_leaf() {
                    step.limit
                } else {
                    node as u32 | ONWARD
                };
            }
        }
        let is_whole_tree = exits.iter().all(|exit| exit & ONWARD == 0);
        Self {
            forks,
            exits,
            is_whole_tree,
        }
    }

    /// The index in [`Self::exits`] that each row of the block reaches.
    #[inline(always)]
    pub fn sweep<S: Simd>(&self, simd: S, outcomes: &mut Outcomes) -> [u16; BLOCK] {
        let (slots, sets) = (&outcomes.slots[..], &outcomes.sets[..]);
        let (before, n_exits) = (&mut outcomes.before[..MAX_EXITS], self.exits.len());
        let at = |exit: u16| usize::from(exit) % MAX_EXITS;
        before[n_exits] = Bits::ALL;
        for fork in &self.forks {
            let goes_left = sets[slots[fork.test as usize] as usize];
            before[at(fork.middle)] =
                (goes_left.on(simd) & before[at(fork.high)] | before[at(fork.low)]).bits;
        }
        // Bit b of an exit e is the parity of how many multiples of 2^b lie in 1..=e.
        let mut planes = [Bits::NONE; 16];
        let mut parity = Bits::NONE.on(simd);
        for bit in (0..n_exits.next_power_of_two().ilog2() as usize).rev() {
            let mut multiple = 1 << bit;
            while multiple < n_exits {
                parity = parity ^ before[multiple];
                multiple += 2 << bit;
            }
            let flip = if ((n_exits - 1) >> bit) % 2 == 1 {
                Bits::ALL
            } else {
                Bits::NONE
            };
            planes[bit] = (parity ^ flip).bits;
        }
        transpose(&mut planes);
        bytemuck::cast(planes)
    }
}

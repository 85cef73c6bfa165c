//! The busiest splits of each tree, taken by 512 rows at once.
//!
//! Number a crown's exits from left to right, and let `before[i]` be the rows whose exit is below
//! i. A split between exits `low..middle` and `middle..high` gives
//! `before[middle] = before[low] | before[high] & goes_left`: one operation on bitsets. The bits of
//! a row's exit are then parities of those sets.

use rayon::prelude::*;

use super::outcomes::{Outcomes, Test, Tests};
use super::routes::{Keys, Route, Routes};
use crate::forest::bits::{BLOCK, Bits, Logic, transpose};
use crate::forest::{Node, Tree};

const _: () = assert!(
    cfg!(target_endian = "little"),
    "exits are read as little-endian lanes"
);

/// A power of two, so that an index modulo it needs no bounds check.
const MAX_EXITS: usize = 2048;
/// Marks an exit that is a node to go on from, not a leaf's number.
pub const ONWARD: u32 = 1 << 31;

// Costs are counted in steps of one row down a tree. They choose the speed, never the answer.
/// What a fork may be taken to cost: little where trees share their tests, much where none do.
const FORK_PRICES: [f32; 3] = [0.5, 4.0, 20.0];
const FORK_COST: f32 = 2.5;
const SWEEP_COST: f32 = 300.0;
/// Going on from a crown: for a block, whose few travellers miss the cache, and for each of them.
const WALK_COST: f32 = 600.0;
const ONWARD_COST: f32 = 3.0;
/// A step in a tree that has subsets.
const SUBSET_STEP_COST: f32 = 2.0;
/// A category with more levels than this is left to the walk.
const MAX_LEVELS: u32 = 1 << 14;

#[derive(Clone, Copy)]
struct Fork {
    low: u16,
    middle: u16,
    high: u16,
    /// An index into [`Outcomes::slots`].
    test: u32,
}

pub struct Crown {
    /// Parents before children.
    forks: Vec<Fork>,
    exits: Vec<u32>,
    pub is_whole_tree: bool,
    /// The steps that it spares an average row.
    saving: f32,
}

pub struct Crowns {
    pub crowns: Vec<Crown>,
    /// The columns that are tested.
    tests: Vec<(usize, Tests)>,
    /// For a block, and for each row of it.
    cost: f32,
    saving: f32,
}

impl Crowns {
    /// The crowns that should save the most time.
    pub fn new(trees: &[Tree], routes: &Routes) -> Self {
        let by_tree = trees.par_iter().zip(&routes.routes).map(|(tree, route)| {
            let shares = tree.node_shares();
            FORK_PRICES.map(|price| Crown::new(tree, routes, route, &shares, price))
        });
        let mut by_price = FORK_PRICES.map(|_| Vec::new());
        for crowns in by_tree.collect::<Vec<_>>() {
            (by_price.iter_mut().zip(crowns)).for_each(|(all, crown)| all.push(crown));
        }
        let choices = by_price.map(|crowns| Self::numbering_tests(crowns, trees, routes));
        let best = choices
            .into_iter()
            .max_by(|a, b| a.gain(BLOCK).total_cmp(&b.gain(BLOCK)));
        best.expect("there is a price")
    }

    /// The steps saved on a block of `n_rows`; below zero, it is faster to walk from the roots.
    pub fn gain(&self, n_rows: usize) -> f32 {
        self.saving * n_rows as f32 - self.cost
    }

    /// So far each fork's `test` is its node.
    fn numbering_tests(mut crowns: Vec<Crown>, trees: &[Tree], routes: &Routes) -> Self {
        let mut by_column: Vec<Vec<_>> = (0..routes.width()).map(|_| Vec::new()).collect();
        let (mut cost, mut saving) = (0.0, 0.0);
        for ((crown, tree), route) in crowns.iter_mut().zip(trees).zip(&routes.routes) {
            cost += SWEEP_COST + FORK_COST * crown.forks.len() as f32;
            cost += WALK_COST * f32::from(!crown.is_whole_tree);
            saving += crown.saving;
            for fork in &mut crown.forks {
                let (node, step) = (
                    &tree.nodes[fork.test as usize],
                    route.steps[fork.test as usize],
                );
                let test = match tree.levels_of(node) {
                    [] => Test::UpTo(step.limit),
                    levels => Test::Subset(levels, node.missing_left),
                };
                by_column[step.column()].push((test, &mut fork.test));
            }
        }
        by_column
            .par_iter_mut()
            .for_each(|forks| forks.sort_unstable_by_key(|fork| fork.0));
        let (mut tests, mut first) = (Vec::new(), 0);
        for (column, mut forks) in by_column.into_iter().enumerate() {
            let mut distinct = Vec::new();
            for same in forks.chunk_by_mut(|a, b| a.0 == b.0) {
                let number = (first + distinct.len()) as u32;
                same.iter_mut().for_each(|fork| *fork.1 = number);
                distinct.push(same[0].0);
            }
            if !distinct.is_empty() {
                let own = Tests::new(&distinct, routes.last_level(column));
                (first, cost) = (first + own.len(), cost + own.cost());
                tests.push((column, own));
            }
        }
        Self {
            crowns,
            tests,
            cost,
            saving,
        }
    }

    /// Tests the `n_rows` rows from `first`, which are at most a [`BLOCK`].
    #[inline(always)]
    pub fn test<S: Logic>(
        &self,
        simd: S,
        keys: Keys,
        first: usize,
        n_rows: usize,
        outcomes: &mut Outcomes,
    ) {
        outcomes.clear();
        for (column, tests) in &self.tests {
            let keys = &keys.cells[column * keys.stride + first..].as_chunks().0[0];
            outcomes.push(simd, tests, keys, n_rows);
        }
    }
}

impl Crown {
    /// Takes each split that spares a block more steps than its `price`; at the lowest price, the
    /// whole tree if it fits.
    fn new(tree: &Tree, routes: &Routes, route: &Route, shares: &[f32], price: f32) -> Self {
        let step_cost = [1.0, SUBSET_STEP_COST][usize::from(tree.has_subsets())];
        let takes_all = tree.n_leaves() < MAX_EXITS && price == FORK_PRICES[0];
        let is_worth = |index: usize, node: &Node| {
            let last_level = routes.last_level(route.steps[index].column());
            let price = price * (1.0 + node.levels.len() as f32 / 4.0);
            last_level.is_none_or(|last| last < MAX_LEVELS)
                && (takes_all || shares[index] * step_cost * BLOCK as f32 >= price)
        };
        // Breadth first, so that neighbouring forks seldom wait for each other. Each entry is a
        // node, and where its children stand in the queue if it is a fork.
        let (mut queue, mut next, mut saving) = (vec![(0, None)], 0, ONWARD_COST);
        while let Some(&(index, _)) = queue.get(next) {
            let node = &tree.nodes[index];
            if !node.is_leaf() {
                if queue.len().div_ceil(2) + 1 < MAX_EXITS && is_worth(index, node) {
                    queue[next].1 = Some(queue.len());
                    queue.extend([0, 1].map(|side| (node.child as usize + side, None)));
                    saving += shares[index] * step_cost;
                } else {
                    saving -= shares[index] * ONWARD_COST;
                }
            }
            next += 1;
        }

        let (mut sizes, mut lows) = (vec![1u16; queue.len()], vec![0u16; queue.len()]);
        for (at, &(_, children)) in queue.iter().enumerate().rev() {
            if let Some(left) = children {
                sizes[at] = sizes[left] + sizes[left + 1];
            }
        }
        let (mut forks, mut exits) = (Vec::new(), vec![0; usize::from(sizes[0])]);
        for (at, &(index, children)) in queue.iter().enumerate() {
            let (node, low) = (&tree.nodes[index], lows[at]);
            if let Some(left) = children {
                let (middle, high, test) = (low + sizes[left], low + sizes[at], index as u32);
                (lows[left], lows[left + 1]) = (low, middle);
                forks.push(Fork {
                    low,
                    middle,
                    high,
                    test,
                });
            } else {
                let onward = index as u32 | ONWARD;
                exits[usize::from(low)] = if node.is_leaf() { node.child } else { onward };
            }
        }
        let is_whole_tree = exits.iter().all(|exit| exit & ONWARD == 0);
        Self {
            forks,
            exits,
            is_whole_tree,
            saving,
        }
    }

    /// Writes the exit of each row of a block: its leaf, or the node to go [`ONWARD`] from.
    #[inline(always)]
    pub fn write_exits<S: Logic>(
        &self,
        simd: S,
        outcomes: &Outcomes,
        before: &mut Vec<Bits>,
        out: &mut [u32],
    ) {
        let reached = &self.sweep(simd, outcomes, before)[..out.len()];
        #[cfg(target_arch = "x86_64")]
        if let Some(wide) = simd.avx512() {
            return super::avx512::write_exits(wide, &self.exits, reached, out);
        }
        for (out, &exit) in out.iter_mut().zip(reached) {
            *out = self.exits[usize::from(exit)];
        }
    }

    /// The index in [`Self::exits`] that each row of the block reaches.
    #[inline(always)]
    fn sweep<S: Logic>(
        &self,
        simd: S,
        outcomes: &Outcomes,
        before: &mut Vec<Bits>,
    ) -> [u16; BLOCK] {
        let (slots, sets) = (&outcomes.slots[..], &outcomes.sets[..]);
        before.resize(MAX_EXITS, Bits::NONE);
        let (before, n_exits) = (&mut before[..MAX_EXITS], self.exits.len());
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
            let flip = Bits::all_if(((n_exits - 1) >> bit) % 2 == 1);
            planes[bit] = (parity ^ flip).bits;
        }
        transpose(simd, &mut planes);
        bytemuck::cast(planes)
    }
}

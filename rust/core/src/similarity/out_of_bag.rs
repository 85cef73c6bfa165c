//! The rows with the highest out-of-bag similarity to a query.
//!
//! That similarity is a count of shared leaves over the trees that drew neither row, so a low count
//! can have a high value, and every row that is met needs a look. Where a block holds many of them,
//! the divisors are added up as bit planes too, and only rows that can matter are taken out.

use rayon::prelude::*;

use super::index::{LeafIndex, Query};
use super::nearest::keep_highest;
use super::planes::{self, GROUP, bit_of};
use super::rows::{Keep, SparseRow};
use super::search::{Goal, Search};
use crate::forest::NO_LEAF;
use crate::forest::bits::{BLOCK, Bits, Count, Logic, with_logic};
use crate::runtime::simd::dispatch;

/// Taking one row out of a block costs as much as adding the divisors of this many trees.
const TREES_PER_ROW: usize = 8;
/// Keeps rounding from ruling out a row that is tied with the last one kept.
const SLACK: f64 = 1e-9;

/// Which trees did not draw which indexed rows.
pub struct Bags {
    /// By position, a bit for each tree.
    by_row: Vec<u64>,
    /// By block: an empty set, and then the rows for each tree.
    by_block: Vec<Bits>,
}

impl Bags {
    pub fn new(index: &LeafIndex, draws: &[u8]) -> Self {
        let n_trees = index.forest.n_trees();
        let n_words = n_trees.div_ceil(64);
        let mut by_row = vec![0; index.n_rows() * n_words];
        let mut by_block = vec![Bits::NONE; index.n_blocks() * (1 + n_trees)];
        let blocks = (by_row.par_chunks_mut(BLOCK * n_words))
            .zip(by_block.par_chunks_mut(1 + n_trees))
            .zip(index.row_at.par_chunks(BLOCK));
        blocks.for_each(|((words, sets), rows)| {
            for ((words, &row), position) in words.chunks_exact_mut(n_words).zip(rows).zip(0..) {
                let (draws, bit) = (
                    &draws[row as usize * n_trees..][..n_trees],
                    bit_of(position),
                );
                for (word, bits) in words.iter_mut().zip(bits_where(draws, |&draws| draws == 0)) {
                    *word = bits;
                }
                for (set, &draws) in sets[1..].iter_mut().zip(draws) {
                    set.0[bit as usize / 64] |= u64::from(draws == 0) << (bit % 64);
                }
            }
        });
        Self { by_row, by_block }
    }
}

/// One thread's working memory.
#[derive(Default)]
pub struct Sifter {
    /// The query's trees: as bits, and as places in a block of [`Bags::by_block`].
    usable: Vec<u64>,
    places: Vec<u64>,
    divisors: Vec<Bits>,
    counted: Vec<(u32, u32)>,
}

/// The best rows so far.
struct Leaders<'a> {
    index: &'a LeafIndex,
    bags: &'a Bags,
    found: &'a mut SparseRow,
    k: usize,
    /// No lower value can be kept.
    floor: f64,
}

impl Leaders<'_> {
    #[inline(always)]
    fn offer(&mut self, usable: &[u64], counted: &[(u32, u32)]) {
        for &(position, count) in counted {
            let own = &self.bags.by_row[position as usize * usable.len()..][..usable.len()];
            let mut divisor = 0;
            for at in 0..usable.len() {
                divisor += (own[at] & usable[at]).count_ones();
            }
            if f64::from(count) > (self.floor * f64::from(divisor) - SLACK).max(0.0) {
                self.take(position, f64::from(count) / f64::from(divisor));
            }
        }
    }

    #[inline(never)]
    fn take(&mut self, position: u32, value: f64) {
        self.found
            .push((self.index.row_at[position as usize], value));
        if self.found.len() >= 2 * self.k {
            keep_highest(self.found, self.k);
            let lowest = self
                .found
                .iter()
                .fold(1.0, |low, &(_, value)| value.min(low));
            self.floor = self.floor.max(lowest);
        }
    }
}

impl Sifter {
    /// Fills `found` with some rows, among which are all that pass `keep`.
    pub fn find(
        &mut self,
        index: &LeafIndex,
        bags: &Bags,
        search: &mut Search,
        query: Query,
        keep: Keep,
        found: &mut SparseRow,
    ) {
        let (k, floor) = (keep.highest, keep.at_least);
        search.run(
            query,
            Goal {
                k,
                min_count: 1,
                needs_all: true,
            },
        );
        self.usable.clear();
        self.usable
            .extend(bits_where(query.leaves, |&leaf| leaf != NO_LEAF));
        let mut leaders = Leaders {
            index,
            bags,
            found,
            k,
            floor,
        };
        if search.walked {
            return dispatch(
                #[inline(always)]
                || leaders.offer(&self.usable, search.met()),
            );
        }
        self.places.resize(query.leaves.len() + GROUP, 0);
        let mut n_usable = 0;
        for (&leaf, place) in query.leaves.iter().zip(1..) {
            self.places[n_usable] = place;
            n_usable += usize::from(leaf != NO_LEAF);
        }
        let n_sets = 1 + query.leaves.len();
        for (block, counts) in search.blocks() {
            let (sets, floor) = (&bags.by_block[block * n_sets..][..n_sets], leaders.floor);
            let rows = with_logic!(|simd| self.sift(simd, counts, sets, n_usable, floor));
            self.counted.clear();
            planes::list(block, counts, rows, &mut self.counted);
            dispatch(
                #[inline(always)]
                || leaders.offer(&self.usable, &self.counted),
            );
        }
    }

    /// The rows of a block whose value may reach `floor`.
    #[inline(always)]
    fn sift<S: Logic>(
        &mut self,
        simd: S,
        counts: &[Bits],
        sets: &[Bits],
        n_usable: usize,
        floor: f64,
    ) -> Bits {
        let (met, mut n_met) = (planes::compare(simd, counts, 0).0, Count::default());
        simd.count_into(&mut n_met, met, 0);
        if n_met.total() * TREES_PER_ROW < n_usable || floor == 0.0 {
            return met;
        }
        self.divisors.clear();
        self.divisors.resize(counts.len(), Bits::NONE);
        planes::add(simd, &mut self.divisors, sets, &mut self.places, n_usable);
        let least = planes::lowest(simd, &self.divisors, met);
        planes::compare(simd, counts, (floor * f64::from(least) - SLACK) as u32).0
    }
}

fn bits_where<T>(items: &[T], test: impl Fn(&T) -> bool) -> impl Iterator<Item = u64> {
    let word = move |items: &[T]| {
        (items.iter().rev()).fold(0, |word, item| word << 1 | u64::from(test(item)))
    };
    items.chunks(64).map(word)
}

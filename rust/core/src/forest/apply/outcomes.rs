//! For one block of rows, the set of those that go left at each test that the crowns make.

use std::hint::select_unpredictable;

use crate::forest::bits::{BLOCK, Bits, Logic};

/// Up to here, comparing every key with every limit is faster than ranking the keys.
const MAX_COMPARED: usize = 192;
/// A block is 16 rows in each of this many lanes.
const LANES: usize = BLOCK / 16;

/// What a node asks of a key. Tests are numbered in this order, column by column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Test<'a> {
    UpTo(u32),
    /// The levels that go the other way than a gap, and whether that goes left.
    Subset(&'a [u32], bool),
}

/// The distinct tests of one column.
pub enum Tests {
    /// Rising, and closed by `u32::MAX` if they are to be ranked.
    Limits(Vec<u32>),
    /// With the highest key.
    Subsets(Vec<(Vec<u32>, bool)>, u32),
}

impl Tests {
    /// `tests` are sorted, and all of one kind.
    pub fn new(tests: &[Test], last_level: Option<u32>) -> Self {
        let (mut limits, mut subsets) = (Vec::new(), Vec::new());
        for test in tests {
            match *test {
                Test::UpTo(limit) => limits.push(limit),
                Test::Subset(levels, gap_left) => subsets.push((levels.to_vec(), gap_left)),
            }
        }
        limits.extend((limits.len() > MAX_COMPARED).then_some(u32::MAX));
        last_level.map_or(Self::Limits(limits), |last| Self::Subsets(subsets, last))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Limits(limits) => limits.len(),
            Self::Subsets(subsets, _) => subsets.len(),
        }
    }

    /// Roughly the steps down a tree that take as long as these tests of one block.
    pub fn cost(&self) -> f32 {
        let steps = match self {
            Self::Limits(limits) if limits.len() <= MAX_COMPARED => 60 + 14 * limits.len(),
            Self::Limits(limits) => 2800 + 2 * limits.len(),
            Self::Subsets(subsets, last) => {
                let unions = subsets.iter().map(|(levels, _)| 4 + levels.len() / 2);
                600 + *last as usize / 2 + unions.sum::<usize>()
            }
        };
        steps as f32
    }
}

#[derive(Default)]
pub struct Outcomes {
    /// By test, an index into `sets`: a block's 512 keys allow only 513 outcomes to a column.
    pub slots: Vec<u32>,
    pub sets: Vec<Bits>,
    by_level: Vec<Bits>,
}

/// The bit of a row, where the transposition at the end of a sweep expects it.
#[inline(always)]
fn bit_of(row: u32) -> u32 {
    row % LANES as u32 * 16 + row / LANES as u32
}

impl Outcomes {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.sets.clear();
    }

    /// Appends the outcomes of one column. Only the first `n_rows` keys count.
    #[inline(always)]
    pub fn push<S: Logic>(&mut self, simd: S, tests: &Tests, keys: &[u32; BLOCK], n_rows: usize) {
        let first = self.sets.len() as u32;
        match tests {
            Tests::Limits(limits) if limits.len() > MAX_COMPARED => {
                return self.rank(simd, limits, keys, n_rows);
            }
            Tests::Limits(limits) => self.compare(simd, limits, keys),
            Tests::Subsets(subsets, last) => self.unite(simd, subsets, *last, &keys[..n_rows]),
        }
        self.slots.extend(first..self.sets.len() as u32);
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn compare<S: Logic>(&mut self, simd: S, limits: &[u32], keys: &[u32; BLOCK]) {
        #[cfg(target_arch = "x86_64")]
        if let Some(wide) = simd.avx512() {
            return super::avx512::compare(wide, limits, keys, &mut self.sets);
        }
        let first = self.sets.len();
        self.sets.resize(first + limits.len(), Bits::NONE);
        // Vector instructions compare signed numbers.
        let signed = |key: u32| (key ^ 1 << 31) as i32;
        for half in 0..2 {
            let mut own = [[0; 16]; 16];
            for (own, keys) in own.iter_mut().zip(keys.as_chunks::<LANES>().0) {
                for (own, &key) in own.iter_mut().zip(&keys[16 * half..]) {
                    *own = signed(key);
                }
            }
            for (&limit, set) in limits.iter().zip(&mut self.sets[first..]) {
                let mut right = [0i32; 16];
                for keys in own.iter().rev() {
                    for (bits, &key) in right.iter_mut().zip(keys) {
                        *bits = 2 * *bits + i32::from(key > signed(limit));
                    }
                }
                let halves: &mut [[u16; 16]; 2] = bytemuck::cast_mut(set);
                for (left, bits) in halves[half].iter_mut().zip(right) {
                    *left = !bits as u16;
                }
            }
        }
    }

    #[inline(always)]
    fn rank<S: Logic>(&mut self, simd: S, limits: &[u32], keys: &[u32; BLOCK], n_rows: usize) {
        let ranks = &ranks_among(limits, keys, n_rows)[..n_rows];
        let (start, first) = (self.slots.len(), self.sets.len());
        self.slots.resize(start + limits.len(), 0);
        let slots = &mut self.slots[start..];
        ranks.iter().for_each(|&rank| slots[rank as usize] = 1);
        let mut slot = first as u32;
        for is_new in slots.iter_mut() {
            slot += *is_new;
            *is_new = slot;
        }
        self.sets.resize(slot as usize + 1, Bits::NONE);
        for (row, &rank) in (0..).zip(ranks.iter()) {
            self.sets[slots[rank as usize] as usize].insert(bit_of(row));
        }
        let mut up_to = Bits::NONE.on(simd);
        for set in &mut self.sets[first..] {
            up_to = up_to | *set;
            *set = up_to.bits;
        }
    }

    #[inline(always)]
    fn unite<S: Logic>(&mut self, simd: S, subsets: &[(Vec<u32>, bool)], last: u32, keys: &[u32]) {
        self.by_level.clear();
        self.by_level.resize(last as usize + 1, Bits::NONE);
        for (row, &key) in (0..).zip(keys) {
            self.by_level[key as usize].insert(bit_of(row));
        }
        for (levels, gap_left) in subsets {
            let mut left = Bits::all_if(*gap_left).on(simd);
            for &level in levels {
                left = left ^ self.by_level[level as usize];
            }
            self.sets.push(left.bits);
        }
    }
}

/// How many of the rising `limits` are below each key, by eight searches that advance together.
#[inline(never)] // Kept apart from the vector instructions, which only slow it down.
fn ranks_among(limits: &[u32], keys: &[u32; BLOCK], n_rows: usize) -> [u32; BLOCK] {
    let mut ranks = [0; BLOCK];
    let groups = ranks
        .as_chunks_mut::<8>()
        .0
        .iter_mut()
        .zip(keys.as_chunks::<8>().0);
    for (ranks, keys) in groups.take(n_rows.div_ceil(8)) {
        let (mut found, mut size) = ([0usize; 8], limits.len());
        while size > 1 {
            let half = size / 2;
            for (rank, &key) in found.iter_mut().zip(keys) {
                let probe = *rank + half;
                *rank = select_unpredictable(limits[probe - 1] < key, probe, *rank);
            }
            size -= half;
        }
        *ranks = found.map(|rank| rank as u32);
    }
    ranks
}

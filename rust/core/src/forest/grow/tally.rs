//! The class weights at each distinct value that an attribute takes within a node.
//!
//! Weights are integers, so sums are exact and the three ways of counting agree to the bit.

use bytemuck::{Pod, Zeroable};

use super::columns::{Column, MISSING, with_cells};
use super::sieve::Sieve;

const MAX_RANKED: usize = 64;
const COPIES: usize = 6;
/// Any one-byte cell fits, and the copies do not share cache sets.
const COPY_CELLS: usize = 272;

/// An in-bag row, with its weight in the tree's own unit.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Sample {
    pub row: u32,
    pub weight: u32,
}

/// What is counted for each value: a lane for each class, then perhaps one for the rows.
/// `CLASSES` is their number, or 0 when that is known only at run time.
#[derive(Clone, Copy)]
pub struct Lanes<const CLASSES: usize, const COUNTS_ROWS: bool>(pub usize);

pub trait Shape: Copy + Send + Sync {
    const COUNTS_ROWS: bool;

    fn classes(self) -> usize;

    #[inline(always)]
    fn lanes(self) -> usize {
        self.classes() + usize::from(Self::COUNTS_ROWS)
    }

    /// Each value's lanes are padded to `1 << shift` cells while they are counted.
    #[inline(always)]
    fn shift(self) -> u32 {
        self.lanes().next_power_of_two().trailing_zeros()
    }
}

impl<const CLASSES: usize, const COUNTS_ROWS: bool> Shape for Lanes<CLASSES, COUNTS_ROWS> {
    const COUNTS_ROWS: bool = COUNTS_ROWS;

    #[inline(always)]
    fn classes(self) -> usize {
        if CLASSES == 0 { self.0 } else { CLASSES }
    }
}

pub struct Tally {
    /// The lanes of the rows whose value is missing.
    pub missing: Vec<u32>,
    /// The codes present, rising; the first `len` are valid.
    codes: Vec<u32>,
    /// A row of zeros, then for each of `codes` the lanes summed over it and all lower codes.
    running: Vec<u32>,
    len: usize,
    /// Zero between calls, as are `copies` and `seen`.
    cells: Vec<u32>,
    copies: Box<[[u32; COPY_CELLS]; COPIES]>,
    seen: Vec<u64>,
    sorted: Vec<u64>,
    #[cfg(target_arch = "x86_64")]
    others: Vec<Sample>,
}

impl Tally {
    pub fn new(shape: impl Shape, max_codes: usize) -> Self {
        Self {
            missing: vec![0; shape.lanes()],
            codes: vec![0; max_codes + 1],
            running: vec![0; (max_codes + 2) * shape.lanes()],
            len: 0,
            cells: vec![0; (max_codes << shape.shift()).max(256)],
            copies: Box::new([[0; COPY_CELLS]; COPIES]),
            seen: vec![0; max_codes.div_ceil(64)],
            sorted: Vec::new(),
            #[cfg(target_arch = "x86_64")]
            others: Vec::new(),
        }
    }

    pub fn codes(&self) -> &[u32] {
        &self.codes[..self.len]
    }

    /// For each of [`Self::codes`], the lanes summed over it and all lower codes.
    pub fn running(&self) -> &[u32] {
        &self.running[self.missing.len()..][..self.len * self.missing.len()]
    }

    #[inline(always)]
    pub fn count(&mut self, shape: impl Shape, column: &Column, samples: &[Sample]) {
        let n_codes = column.values.len();
        with_cells!(column, |cells| {
            if n_codes <= 2 * samples.len() + 8 {
                self.count_densely(shape, cells, n_codes, samples)
            } else if n_codes <= 128 * samples.len() {
                self.count_sparsely(shape, cells, n_codes, samples)
            } else {
                self.count_by_sorting(shape, cells, n_codes, samples)
            }
        })
    }

    /// Adds the rows that `sieve` kept from the count, so that the sums are those of the node.
    #[inline(always)]
    pub fn restore(&mut self, shape: impl Shape, sieve: &Sieve) {
        let lanes = shape.lanes();
        self.missing[..lanes].copy_from_slice(&sieve.missing[..lanes]);
        let rows = self.running[lanes..].chunks_exact_mut(lanes);
        for (sums, &code) in rows.zip(&self.codes[..self.len]) {
            for (sum, more) in sums.iter_mut().zip(sieve.ruled_out_below(shape, code)) {
                *sum += more;
            }
        }
    }

    /// Most codes occur: look at them all.
    #[inline(always)]
    fn count_densely<C: Pod + Into<u32>>(
        &mut self,
        shape: impl Shape,
        cells: &[C],
        n_codes: usize,
        samples: &[Sample],
    ) {
        let (counts, mut rest) = (&mut self.cells[..], samples);
        let n_cells = n_codes << shape.shift();
        #[cfg(target_arch = "x86_64")]
        if size_of::<C>() == 1
            && samples.len() >= 32
            && let Some(wide) = crate::runtime::simd::avx512()
        {
            rest = count_beside_the_usual(wide, shape, counts, cells, samples, &mut self.others);
        }
        if size_of::<C>() == 1 && rest.len() >= 4 * n_cells {
            // Most rows fall in a few cells. Copies of those keep each sum from waiting for the last.
            let groups;
            (groups, rest) = rest.as_chunks::<COPIES>();
            for group in groups {
                for (copy, sample) in self.copies.iter_mut().zip(group) {
                    add(
                        shape,
                        copy,
                        cells[sample.row as usize].into(),
                        sample.weight,
                    );
                }
            }
            for copy in self.copies.iter_mut() {
                counts[..n_cells]
                    .iter_mut()
                    .zip(copy)
                    .for_each(|(count, part)| *count += std::mem::take(part));
            }
        }
        for sample in rest {
            add(
                shape,
                counts,
                cells[sample.row as usize].into(),
                sample.weight,
            );
        }
        self.drain(shape, 1..n_codes as u32);
    }

    /// Few codes occur: mark them in a bitset, which yields them in order.
    #[inline(always)]
    fn count_sparsely<C: Copy + Into<u32>>(
        &mut self,
        shape: impl Shape,
        cells: &[C],
        n_codes: usize,
        samples: &[Sample],
    ) {
        let (counts, seen) = (&mut self.cells[..], &mut self.seen[..n_codes.div_ceil(64)]);
        for sample in samples {
            let cell: u32 = cells[sample.row as usize].into();
            add(shape, counts, cell, sample.weight);
            let code = cell >> shape.shift();
            seen[code as usize / 64] |= 1 << (code % 64);
        }
        seen[0] &= !(1 << MISSING);
        // Four bits are written out whether or not they exist, to spare the branch predictor.
        self.sorted
            .resize(self.sorted.len().max(samples.len() + 4), 0);
        let mut codes = std::mem::take(&mut self.sorted);
        let mut len = 0;
        for (word, first) in seen.iter_mut().zip((0u64..).step_by(64)) {
            let mut bits = std::mem::take(word);
            let mut at = len;
            len += bits.count_ones() as usize;
            loop {
                for code in &mut codes[at..at + 4] {
                    *code = first + u64::from(bits.trailing_zeros());
                    bits &= bits.wrapping_sub(1);
                }
                at += 4;
                if bits == 0 {
                    break;
                }
            }
        }
        self.drain(shape, codes[..len].iter().map(|&code| code as u32));
        self.sorted = codes;
    }

    /// Moves the counts of `codes` into the running sums, and leaves their cells zero.
    #[inline(always)]
    fn drain(&mut self, shape: impl Shape, codes: impl Iterator<Item = u32>) {
        let lanes = shape.lanes();
        let (cells, running, kept) = (
            &mut self.cells[..],
            &mut self.running[..],
            &mut self.codes[..],
        );
        for (missing, cell) in self.missing.iter_mut().zip(&mut cells[..lanes]) {
            *missing = std::mem::take(cell);
        }
        let mut len = 0;
        let mut few = [0u32; 4];
        for code in codes {
            let counts = &mut cells[(code as usize) << shape.shift()..][..lanes];
            let (before, after) = running[len * lanes..][..2 * lanes].split_at_mut(lanes);
            let mut any = 0;
            for lane in 0..lanes {
                let count = std::mem::take(&mut counts[lane]);
                any |= count;
                // A few lanes stay in registers, off the store-to-load chain.
                after[lane] = if lanes <= few.len() {
                    few[lane] += count;
                    few[lane]
                } else {
                    before[lane] + count
                };
            }
            kept[len] = code;
            len += usize::from(any != 0);
        }
        self.len = len;
    }

    /// The node is tiny beside the column: even the bitset would be mostly empty words.
    #[inline(always)]
    fn count_by_sorting<S: Shape, C: Copy + Into<u32>>(
        &mut self,
        shape: S,
        cells: &[C],
        n_codes: usize,
        samples: &[Sample],
    ) {
        self.sorted.resize(self.sorted.len().max(samples.len()), 0);
        let sorted = &mut self.sorted[..samples.len()];
        sort_cells(cells, n_codes << shape.shift(), samples, sorted);
        let (lanes, shift) = (shape.lanes(), shape.shift());
        let class = |entry: u64| (entry >> 32) as u32 & ((1 << shift) - 1);
        let n_missing = sorted
            .iter()
            .take_while(|&&entry| entry >> (32 + shift) == 0)
            .count();
        self.missing[..lanes].fill(0);
        for &entry in &sorted[..n_missing] {
            add(shape, &mut self.missing, class(entry), entry as u32);
        }
        let (mut len, mut last) = (0, MISSING);
        for &entry in &sorted[n_missing..] {
            let code = (entry >> (32 + shift)) as u32;
            let before = len * lanes;
            len += usize::from(code != last);
            last = code;
            self.codes[len - 1] = code;
            for lane in 0..lanes {
                let is_own = lane as u32 == class(entry);
                let count = if lane == shape.classes() {
                    1
                } else {
                    u32::from(is_own) * entry as u32
                };
                self.running[len * lanes + lane] = self.running[before + lane] + count;
            }
        }
        self.len = len;
    }
}

#[inline(always)]
pub fn add<S: Shape>(shape: S, counts: &mut [u32], cell: u32, weight: u32) {
    add_rows(shape, counts, cell, weight, 1);
}

#[inline(always)]
fn add_rows<S: Shape>(shape: S, counts: &mut [u32], cell: u32, weight: u32, n_rows: u32) {
    counts[cell as usize] += weight;
    if S::COUNTS_ROWS {
        counts[(cell as usize >> shape.shift() << shape.shift()) + shape.classes()] += n_rows;
    }
}

/// Often most samples fall in one cell, and vectors can sum those. Returns the other samples.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn count_beside_the_usual<'a, S: Shape, C: Pod + Into<u32>>(
    wide: crate::runtime::avx512::Avx512,
    shape: S,
    counts: &mut [u32],
    cells: &[C],
    samples: &[Sample],
    others: &'a mut Vec<Sample>,
) -> &'a [Sample] {
    let (groups, rest) = samples.as_chunks();
    let [a, b, c] =
        [0, samples.len() / 2, samples.len() - 1].map(|at| cells[samples[at].row as usize].into());
    let usual = if b == c { b } else { a };
    others.resize(others.len().max(samples.len()), Sample::default());
    let (weight, n_others) = super::avx512::set_apart(wide, groups, cells, usual, others);
    add_rows(
        shape,
        counts,
        usual,
        weight,
        (16 * groups.len() - n_others) as u32,
    );
    others[n_others..][..rest.len()].copy_from_slice(rest);
    &others[..n_others + rest.len()]
}

/// Fills `sorted` with each sample's cell above its weight, in rising order of cell.
#[inline(always)]
fn sort_cells<C: Copy + Into<u32>>(
    cells: &[C],
    n_cells: usize,
    samples: &[Sample],
    sorted: &mut [u64],
) {
    let cell_of = |sample: &Sample| cells[sample.row as usize].into();
    let entry = |cell: u32, sample: &Sample| u64::from(cell) << 32 | u64::from(sample.weight);
    if samples.len() > MAX_RANKED || n_cells > i32::MAX as usize / MAX_RANKED {
        for (own, sample) in sorted.iter_mut().zip(samples) {
            *own = entry(cell_of(sample), sample);
        }
        return sorted.sort_unstable();
    }
    // Counting the lower keys takes more comparisons than a sort, but in vectors and unbranched.
    let mut keys = [0; MAX_RANKED];
    for (at, (key, sample)) in keys.iter_mut().zip(samples).enumerate() {
        *key = (cell_of(sample) * MAX_RANKED as u32 + at as u32) as i32;
    }
    let all = &keys[..samples.len()];
    for (group, samples) in keys.as_chunks::<8>().0.iter().zip(samples.chunks(8)) {
        let mut ranks = [0u32; 8];
        for other in all {
            for (rank, key) in ranks.iter_mut().zip(group) {
                *rank += u32::from(other < key);
            }
        }
        for ((&rank, &key), sample) in ranks.iter().zip(group).zip(samples) {
            sorted[rank as usize] = entry(key as u32 / MAX_RANKED as u32, sample);
        }
    }
}

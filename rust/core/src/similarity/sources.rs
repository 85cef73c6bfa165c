//! The two sources of a query's counts: the leaves that are lists, and those that are bitsets.

use super::index::Span;
use super::planes;
use crate::forest::bits::{BLOCK, Bits, Logic, transpose};

/// Looking through a block's counts takes as long as noting the blocks of this many rows.
const ROWS_PER_LOOK: usize = 12;

/// For each row, how many of the listed leaves hold it.
pub struct Listed {
    /// By block, the low byte of each count. Zero between queries.
    bytes: Vec<[Bits; 8]>,
    /// A position for each time that its byte overflowed.
    carries: Vec<u32>,
    /// By block; false only if all its counts are zero.
    is_touched: Vec<bool>,
}

impl Listed {
    pub fn new(n_blocks: usize) -> Self {
        Self {
            bytes: vec![[Bits::NONE; 8]; n_blocks],
            carries: Vec::new(),
            is_touched: vec![false; n_blocks],
        }
    }

    #[inline(never)] // Vector instructions only slow it down.
    pub fn count(&mut self, positions: &[u32]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.bytes);
        let mut count = |&position: &u32| {
            let byte = &mut bytes[position as usize];
            *byte = byte.wrapping_add(1);
            if *byte == 0 {
                std::hint::cold_path();
                self.carries.push(position);
            }
        };
        let (groups, rest) = positions.as_chunks::<4>();
        groups
            .iter()
            .for_each(|group| group.iter().for_each(&mut count));
        rest.iter().for_each(count);
        self.carries.sort_unstable();
        let is_touched = &mut self.is_touched[..];
        if positions.len() > ROWS_PER_LOOK * is_touched.len() {
            is_touched.fill(true);
        } else {
            positions
                .iter()
                .for_each(|&position| is_touched[position as usize / BLOCK] = true);
        }
    }

    /// Adds to each block's bound at least its highest count.
    #[inline(always)]
    pub fn raise(&mut self, bounds: &mut [u32]) {
        for ((bound, bytes), is_touched) in
            bounds.iter_mut().zip(&self.bytes).zip(&mut self.is_touched)
        {
            if *is_touched {
                let bytes: &[[u8; 64]; 8] = bytemuck::cast_ref(bytes);
                let mut tops = [0; 64];
                for bytes in bytes {
                    for lane in 0..64 {
                        tops[lane] = bytes[lane].max(tops[lane]);
                    }
                }
                let top = tops.into_iter().fold(0, u8::max);
                *bound += u32::from(top);
                *is_touched = top > 0;
            }
        }
        for &position in &self.carries {
            bounds[position as usize / BLOCK] += 256;
        }
    }

    /// Writes a block's counts into `planes`, which are empty.
    #[inline(always)]
    pub fn write<S: Logic>(&self, simd: S, block: usize, planes: &mut [Bits]) {
        if self.is_touched[block] {
            let mut low = self.bytes[block];
            transpose(simd, &mut low);
            planes
                .iter_mut()
                .zip(&low)
                .for_each(|(plane, low)| *plane = *low);
        }
        let start = |block: usize| {
            self.carries
                .partition_point(|&at| at as usize / BLOCK < block)
        };
        for &position in &self.carries[start(block)..start(block + 1)] {
            planes::increment(&mut planes[8..], position);
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        for (bytes, is_touched) in self.bytes.iter_mut().zip(&mut self.is_touched) {
            if std::mem::take(is_touched) {
                *bytes = [Bits::NONE; 8];
            }
        }
        self.carries.clear();
    }
}

/// The leaves that have bitsets within one region of 64 blocks, as the two halves of their spans.
#[derive(Clone)]
pub struct Region {
    blocks: Vec<u64>,
    firsts: Vec<u64>,
    /// A multiple of eight.
    len: usize,
}

impl Region {
    pub fn new(n_trees: usize) -> Self {
        Self {
            blocks: vec![0; n_trees + 8],
            firsts: vec![0; n_trees + 8],
            len: 0,
        }
    }

    /// Takes the leaves' spans, and sets each block's bound to the number that touch it.
    #[inline(always)]
    pub fn gather(&mut self, spans: impl Iterator<Item = Span>, bounds: &mut [u32; 64]) {
        let (blocks, mut len) = (&mut self.blocks[..], 0);
        let firsts = &mut self.firsts[..blocks.len()];
        for span in spans {
            (blocks[len], firsts[len]) = (span.blocks, span.first);
            len += usize::from(span.blocks != 0);
        }
        blocks[len..len + 8].fill(0);
        self.len = len.next_multiple_of(8);
        *bounds = [0; 64];
        for group in blocks[..self.len].chunks(248) {
            // Byte b of sum s counts block 8b + s.
            for shift in 0..8 {
                let ones = group
                    .iter()
                    .map(|blocks| blocks >> shift & 0x0101_0101_0101_0101);
                for (byte, count) in ones.sum::<u64>().to_le_bytes().into_iter().enumerate() {
                    bounds[8 * byte + shift] += u32::from(count);
                }
            }
        }
    }

    /// Writes where the bitsets of one of its blocks lie, and returns how many there are.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn find<S: Logic>(&self, simd: S, block: usize, found: &mut [u64]) -> usize {
        let (blocks, firsts) = (&self.blocks[..self.len], &self.firsts[..self.len]);
        #[cfg(target_arch = "x86_64")]
        if let Some(wide) = simd.avx512() {
            return super::avx512::find_bitsets(wide, blocks, firsts, block, found);
        }
        let mut len = 0;
        for (blocks, first) in blocks.iter().zip(firsts) {
            found[len] = first + u64::from((blocks & ((1 << block) - 1)).count_ones());
            len += (blocks >> block & 1) as usize;
        }
        len
    }
}

//! Sets of 512 rows: one cache line, and one vector of AVX-512.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::ops::{BitAnd, BitOr, BitXor};

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

#[cfg(target_arch = "x86_64")]
use crate::runtime::avx512::Avx512;

/// Rows in a [`Bits`].
pub const BLOCK: usize = 512;
const WORDS: usize = BLOCK / 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Bits(pub [u64; WORDS]);

impl Bits {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    #[inline(always)]
    pub fn all_if(condition: bool) -> Self {
        Self([u64::from(condition).wrapping_neg(); WORDS])
    }

    /// Sets bit `position` modulo [`BLOCK`].
    #[inline(always)]
    pub fn insert(&mut self, position: u32) {
        self.0[position as usize / 64 % WORDS] |= 1 << (position % 64);
    }

    /// Bit `position` modulo [`BLOCK`].
    #[inline(always)]
    pub fn bit(&self, position: usize) -> u32 {
        (self.0[position / 64 % WORDS] >> (position % 64) & 1) as u32
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        for (first, mut word) in (0..).step_by(64).zip(self.0) {
            while word != 0 {
                visit(first + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }

    #[inline(always)]
    pub fn on<S: Logic>(self, simd: S) -> Vector<S> {
        Vector { simd, bits: self }
    }
}

/// A number of rows, kept in parts so that adding to it need not cross a vector's lanes.
#[derive(Clone, Copy, Default)]
pub struct Count([u64; WORDS]);

impl Count {
    #[inline(always)]
    pub fn total(self) -> usize {
        self.0.iter().sum::<u64>() as usize
    }
}

/// The operations on [`Bits`], in the instructions of one path.
pub trait Logic: Copy {
    fn and(self, a: Bits, b: Bits) -> Bits;
    fn or(self, a: Bits, b: Bits) -> Bits;
    fn xor(self, a: Bits, b: Bits) -> Bits;

    /// The low bit and the carry of `a + b + c`.
    #[inline(always)]
    fn add_three(self, a: Bits, b: Bits, c: Bits) -> (Bits, Bits) {
        let either = self.xor(a, b);
        let carry = self.or(self.and(a, b), self.and(either, c));
        (self.xor(either, c), carry)
    }

    /// Adds the size of `rows`, times `1 << shift`.
    #[inline(always)]
    fn count_into(self, count: &mut Count, rows: Bits, shift: usize) {
        let size: u32 = rows.0.iter().map(|word| word.count_ones()).sum();
        count.0[0] += u64::from(size) << shift;
    }

    #[inline(always)]
    fn is_empty(self, rows: Bits) -> bool {
        rows.0.iter().fold(0, |any, word| any | word) == 0
    }

    /// Trades the `mask` bits of each set in `lower` for those `SIDE` higher in its `upper` set.
    #[inline(always)]
    fn trade<const SIDE: u32>(self, upper: &mut [Bits], lower: &mut [Bits], mask: u64) {
        let words = bytemuck::cast_slice_mut::<Bits, u64>;
        for (upper, lower) in words(upper).iter_mut().zip(words(lower)) {
            let change = ((*upper >> SIDE) ^ *lower) & mask;
            *upper ^= change << SIDE;
            *lower ^= change;
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn avx512(self) -> Option<Avx512> {
        None
    }
}

macro_rules! by_pulp {
    ($($method:ident: $instruction:ident),*) => {$(
        #[inline(always)]
        fn $method(self, mut a: Bits, b: Bits) -> Bits {
            let (own, other) = (S::as_mut_simd_u64s(&mut a.0).0, S::as_simd_u64s(&b.0).0);
            for at in 0..own.len() {
                own[at] = self.$instruction(own[at], other[at]);
            }
            a
        }
    )*};
}

impl<S: Simd> Logic for S {
    by_pulp!(and: and_u64s, or: or_u64s, xor: xor_u64s);
}

/// One instruction of AVX-512, within a method of [`Avx512`].
#[cfg(target_arch = "x86_64")]
macro_rules! wide {
    ($instruction:path, $($operand:expr),+) => {
        // SAFETY: `self` exists only where the processor has the instruction.
        unsafe { $instruction($(bytemuck::cast($operand)),+) }
    };
}

#[cfg(target_arch = "x86_64")]
impl Logic for Avx512 {
    #[inline(always)]
    fn and(self, a: Bits, b: Bits) -> Bits {
        bytemuck::cast(wide!(_mm512_and_si512, a, b))
    }

    #[inline(always)]
    fn or(self, a: Bits, b: Bits) -> Bits {
        bytemuck::cast(wide!(_mm512_or_si512, a, b))
    }

    #[inline(always)]
    fn xor(self, a: Bits, b: Bits) -> Bits {
        bytemuck::cast(wide!(_mm512_xor_si512, a, b))
    }

    #[inline(always)]
    fn add_three(self, a: Bits, b: Bits, c: Bits) -> (Bits, Bits) {
        // The truth tables of parity and of majority.
        let low = wide!(_mm512_ternarylogic_epi64::<0x96>, a, b, c);
        let carry = wide!(_mm512_ternarylogic_epi64::<0xe8>, a, b, c);
        (bytemuck::cast(low), bytemuck::cast(carry))
    }

    #[inline(always)]
    fn count_into(self, count: &mut Count, rows: Bits, shift: usize) {
        let sizes = wide!(_mm512_popcnt_epi64, rows);
        let scaled = wide!(_mm512_sllv_epi64, sizes, [shift as u64; WORDS]);
        count.0 = bytemuck::cast(wide!(_mm512_add_epi64, count.0, scaled));
    }

    #[inline(always)]
    fn is_empty(self, rows: Bits) -> bool {
        wide!(_mm512_test_epi64_mask, rows, rows) == 0
    }

    #[inline(always)]
    fn trade<const SIDE: u32>(self, upper: &mut [Bits], lower: &mut [Bits], mask: u64) {
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let down = wide!(_mm512_srli_epi64::<SIDE>, *upper);
            let up = wide!(_mm512_slli_epi64::<SIDE>, *lower);
            // The truth table of "if a then b else c".
            let low = wide!(
                _mm512_ternarylogic_epi64::<0xca>,
                [mask; WORDS],
                down,
                *lower
            );
            let high = wide!(_mm512_ternarylogic_epi64::<0xca>, [mask; WORDS], *upper, up);
            (*upper, *lower) = (bytemuck::cast(high), bytemuck::cast(low));
        }
    }

    #[inline(always)]
    fn avx512(self) -> Option<Avx512> {
        Some(self)
    }
}

/// As `with_simd!`, with `$simd` bound to a [`Logic`], which may be that of AVX-512.
macro_rules! with_logic {
    (|$simd:ident| $body:expr) => {
        'chosen: {
            #[cfg(target_arch = "x86_64")]
            if let Some($simd) = $crate::runtime::simd::avx512() {
                break 'chosen $crate::runtime::avx512::vectorize(
                    $simd,
                    #[inline(always)]
                    || $body,
                );
            }
            break 'chosen $crate::runtime::simd::with_simd!(|$simd| $body);
        }
    };
}
pub(crate) use with_logic;

/// [`Bits`] whose operators are the instructions of `S`.
#[derive(Clone, Copy)]
pub struct Vector<S> {
    simd: S,
    pub bits: Bits,
}

macro_rules! operator {
    ($name:ident, $method:ident, $instruction:ident) => {
        impl<S: Logic> $name<Bits> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Bits) -> Self {
                self.simd.$instruction(self.bits, other).on(self.simd)
            }
        }

        impl<S: Logic> $name for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.$method(other.bits)
            }
        }
    };
}
operator!(BitAnd, bitand, and);
operator!(BitOr, bitor, or);
operator!(BitXor, bitxor, xor);

/// Reads the sets as squares of N by N bits side by side, and transposes each: bit j of a lane
/// of set i becomes bit i of that lane of set j. `N` is 8 or 16.
#[inline(always)]
pub fn transpose<S: Logic, const N: usize>(simd: S, sets: &mut [Bits; N]) {
    #[inline(always)]
    fn swap_quadrants<const SIDE: u32>(simd: impl Logic, sets: &mut [Bits], mask: u64) {
        for pair in sets.chunks_exact_mut(2 * SIDE as usize) {
            let (upper, lower) = pair.split_at_mut(SIDE as usize);
            simd.trade::<SIDE>(upper, lower, mask);
        }
    }
    swap_quadrants::<8>(simd, sets, 0x00ff_00ff_00ff_00ff);
    swap_quadrants::<4>(simd, sets, 0x0f0f_0f0f_0f0f_0f0f);
    swap_quadrants::<2>(simd, sets, 0x3333_3333_3333_3333);
    swap_quadrants::<1>(simd, sets, 0x5555_5555_5555_5555);
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random::stream;

    fn check_transpose<const N: usize>() {
        let mut random = stream(2, 0);
        let before: [Bits; N] = std::array::from_fn(|_| Bits(random.random()));
        let mut after = before;
        with_logic!(|simd| transpose(simd, &mut after));
        for (set, at) in (0..N).flat_map(|set| (0..BLOCK).map(move |at| (set, at))) {
            assert_eq!(before[set].bit(at), after[at % N].bit(at / N * N + set));
        }
    }

    #[test]
    fn transposing_swaps_sets_and_bits() {
        check_transpose::<8>();
        check_transpose::<16>();
    }
}

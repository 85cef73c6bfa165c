//! Sets of 256 rows, one vector register wide.

use std::ops::{BitAnd, BitOr, BitXor};

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

/// Rows in a [`Bits`].
pub const BLOCK: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Bits(pub [u64; 4]);

impl Bits {
    pub const NONE: Self = Self([0; 4]);
    pub const ALL: Self = Self([u64::MAX; 4]);

    /// Sets bit `position` modulo [`BLOCK`].
    #[inline(always)]
    pub fn insert(&mut self, position: u32) {
        self.0[position as usize / 64 % 4] |= 1 << (position % 64);
    }

    #[inline(always)]
    pub fn count(self) -> u32 {
        let [a, b, c, d] = self.0;
        a.count_ones() + b.count_ones() + c.count_ones() + d.count_ones()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        let [a, b, c, d] = self.0;
        a | b | c | d == 0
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
    pub fn on<S: Simd>(self, simd: S) -> Vector<S> {
        Vector { simd, bits: self }
    }
}

/// [`Bits`] whose operators are the vector instructions of `S`.
#[derive(Clone, Copy)]
pub struct Vector<S> {
    simd: S,
    pub bits: Bits,
}

macro_rules! operator {
    ($name:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $name<Bits> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Bits) -> Self {
                let own = S::as_mut_simd_u64s(&mut self.bits.0).0;
                let other = S::as_simd_u64s(&other.0).0;
                for at in 0..own.len() {
                    own[at] = self.simd.$instruction(own[at], other[at]);
                }
                self
            }
        }

        impl<S: Simd> $name for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.$method(other.bits)
            }
        }
    };
}
operator!(BitAnd, bitand, and_u64s);
operator!(BitOr, bitor, or_u64s);
operator!(BitXor, bitxor, xor_u64s);

/// Reads the `N` sets as squares of N by N bits side by side, and transposes each: bit j of a lane
/// of set i becomes bit i of that lane of set j. `N` is 16 or 64.
#[inline(always)]
pub fn transpose<const N: usize>(sets: &mut [Bits; N]) {
    #[inline(always)]
    fn swap_quadrants<const SIDE: usize>(sets: &mut [Bits], mask: u64) {
        for pair in bytemuck::cast_slice_mut::<Bits, u64>(sets).chunks_exact_mut(8 * SIDE) {
            let (upper, lower) = pair.split_at_mut(4 * SIDE);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let change = ((*upper >> SIDE) ^ *lower) & mask;
                *upper ^= change << SIDE;
                *lower ^= change;
            }
        }
    }
    if N == 64 {
        swap_quadrants::<32>(sets, 0x0000_0000_ffff_ffff);
        swap_quadrants::<16>(sets, 0x0000_ffff_0000_ffff);
    }
    swap_quadrants::<8>(sets, 0x00ff_00ff_00ff_00ff);
    swap_quadrants::<4>(sets, 0x0f0f_0f0f_0f0f_0f0f);
    swap_quadrants::<2>(sets, 0x3333_3333_3333_3333);
    swap_quadrants::<1>(sets, 0x5555_5555_5555_5555);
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
        transpose(&mut after);
        let bit = |set: Bits, at: usize| set.0[at / 64] >> (at % 64) & 1;
        for (set, at) in (0..N).flat_map(|set| (0..BLOCK).map(move |at| (set, at))) {
            assert_eq!(bit(before[set], at), bit(after[at % N], at / N * N + set));
        }
    }

    #[test]
    fn transposing_swaps_sets_and_bits() {
        check_transpose::<16>();
        check_transpose::<64>();
    }
}

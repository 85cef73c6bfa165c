//! Vectors in AVX2 registers.

use std::arch::x86_64::{__m128, __m256, _CMP_GE_OQ, _CMP_LE_OQ};
use std::ops::{Add, Div, Mul, Sub};

use bytemuck::cast;
use pulp::x86::V3;

use super::{INVERSE_ROOT_GUESS, Instructions, Lanes, Vector, WIDTH};

#[derive(Clone, Copy)]
struct Avx2(__m256, V3);

impl Instructions for V3 {
    #[inline(always)]
    fn zero(self) -> impl Vector {
        Avx2(cast(Lanes::ZERO), self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $intrinsic:ident),+) => {$(
        impl $name for Avx2 {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.1.avx.$intrinsic(self.0, other.0), self.1)
            }
        }
    )+};
}
operators!(Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);

impl Vector for Avx2 {
    #[inline(always)]
    fn load(self, lanes: &Lanes) -> Self {
        Self(cast(*lanes), self.1)
    }

    #[inline(always)]
    fn store(self) -> Lanes {
        cast(self.0)
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self {
        Self(self.1.avx._mm256_set1_ps(value), self.1)
    }

    #[inline(always)]
    fn widen(self, bytes: [u8; WIDTH]) -> Self {
        let whole = self.1.avx2._mm256_cvtepu8_epi32(cast([bytes, [0; WIDTH]]));
        Self(self.1.avx._mm256_cvtepi32_ps(whole), self.1)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        let fma = self.1.fma;
        Self(fma._mm256_fmadd_ps(self.0, factor.0, addend.0), self.1)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.1.avx._mm256_sqrt_ps(self.0), self.1)
    }

    #[inline(always)]
    fn unless_negative(self, test: Self) -> Self {
        let avx = self.1.avx;
        let keep = avx._mm256_cmp_ps::<_CMP_GE_OQ>(test.0, avx._mm256_setzero_ps());
        Self(avx._mm256_and_ps(self.0, keep), self.1)
    }

    #[inline(always)]
    fn at_most(self, bound: Self) -> u32 {
        let avx = self.1.avx;
        avx._mm256_movemask_ps(avx._mm256_cmp_ps::<_CMP_LE_OQ>(self.0, bound.0)) as u32
    }

    #[inline(always)]
    fn rough_inverse_root(self) -> Self {
        let (avx2, guess) = (self.1.avx2, cast([INVERSE_ROOT_GUESS; WIDTH]));
        let half = avx2._mm256_srli_epi32::<1>(cast(self.0));
        Self(cast(avx2._mm256_sub_epi32(guess, half)), self.1)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let (sse, [low, high]): (_, [__m128; 2]) = (self.1.sse, cast(self.0));
        let four = sse._mm_add_ps(low, high);
        let two = sse._mm_add_ps(four, sse._mm_movehl_ps(four, four));
        sse._mm_cvtss_f32(sse._mm_add_ss(two, self.1.sse3._mm_movehdup_ps(two)))
    }
}

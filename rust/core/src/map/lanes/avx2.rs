//! Vectors in AVX2 registers.

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::{INVERSE_ROOT_GUESS, Lanes, MANTISSA, ROOT_HALF, Vector, WIDTH};

/// Only `vectorized!` may name this type, which it does once it has detected AVX2 and FMA.
#[derive(Clone, Copy)]
pub struct Avx2(__m256);

macro_rules! avx2 {
    ($instructions:expr) => {
        // SAFETY: these intrinsics touch no memory and need only AVX2 and FMA. `Avx2` is used only
        // under `vectorized!`, after both have been detected.
        unsafe { $instructions }
    };
}

macro_rules! operators {
    ($($name:ident $method:ident $intrinsic:ident),+) => {$(
        impl $name for Avx2 {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(avx2!($intrinsic(self.0, other.0)))
            }
        }
    )+};
}
operators!(Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);

impl Vector for Avx2 {
    #[inline(always)]
    fn load(lanes: &Lanes) -> Self {
        Self(bytemuck::cast(*lanes))
    }

    #[inline(always)]
    fn store(self) -> Lanes {
        bytemuck::cast(self.0)
    }

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(avx2!(_mm256_set1_ps(value)))
    }

    #[inline(always)]
    fn from_bytes(bytes: [u8; WIDTH]) -> Self {
        let packed = i64::from_le_bytes(bytes);
        Self(avx2!(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(
            _mm_cvtsi64_si128(packed)
        ))))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(avx2!(_mm256_fmadd_ps(self.0, factor.0, addend.0)))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(avx2!(_mm256_sqrt_ps(self.0)))
    }

    #[inline(always)]
    fn unless_negative(self, test: Self) -> Self {
        let keep = avx2!(_mm256_cmp_ps::<_CMP_GE_OQ>(test.0, _mm256_setzero_ps()));
        Self(avx2!(_mm256_and_ps(self.0, keep)))
    }

    #[inline(always)]
    fn at_most(self, bound: Self) -> u32 {
        avx2!(_mm256_movemask_ps(_mm256_cmp_ps::<_CMP_LE_OQ>(
            self.0, bound.0
        ))) as u32
    }

    #[inline(always)]
    fn rough_inverse_root(self) -> Self {
        let half = avx2!(_mm256_srli_epi32::<1>(bytemuck::cast(self.0)));
        Self(bytemuck::cast(avx2!(_mm256_sub_epi32(
            _mm256_set1_epi32(INVERSE_ROOT_GUESS),
            half
        ))))
    }

    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let (root_half, mask) = (
            bytemuck::cast([ROOT_HALF; WIDTH]),
            bytemuck::cast([MANTISSA; WIDTH]),
        );
        let bits = avx2!(_mm256_sub_epi32(bytemuck::cast(self.0), root_half));
        let mantissa = avx2!(_mm256_add_epi32(_mm256_and_si256(bits, mask), root_half));
        let exponent = avx2!(_mm256_cvtepi32_ps(_mm256_srai_epi32::<23>(bits)));
        (Self(bytemuck::cast(mantissa)), Self(exponent))
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let [low, high]: [__m128; 2] = bytemuck::cast(self.0);
        let four = avx2!(_mm_add_ps(low, high));
        let two = avx2!(_mm_add_ps(four, _mm_movehl_ps(four, four)));
        avx2!(_mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two))))
    }
}

//! What the AVX-512 kernels share. They lie beside their portable twins, in files of this name.
//!
//! Only kernels that measure faster use these instructions. Left to itself, the compiler makes
//! some loops several times slower with them, so everything else stays on AVX2.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use bytemuck::Pod;

/// Proof that the processor has AVX-512 as Ice Lake and Zen 4 brought it, with vector popcounts.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    #[inline]
    pub(super) fn detect() -> Option<Self> {
        static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| {
            pulp::x86::V3::is_available()
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512vpopcntdq")
        });
        IS_PRESENT.then_some(Self(()))
    }
}

/// Defines functions that are compiled for AVX-512, and take an [`Avx512`] before their arguments.
macro_rules! kernels {
    ($(
        $(#[$meta:meta])*
        $vis:vis fn $name:ident $(<$($generic:ident $(: $bound:path)?),+>)?
            ($wide:pat, $($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {$(
        $(#[$meta])*
        #[inline(always)]
        $vis fn $name $(<$($generic $(: $bound)?),+>)?
            (wide: $crate::runtime::avx512::Avx512, $($argument: $type),*) $(-> $result)?
        {
            #[inline]
            #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq")]
            #[target_feature(enable = "bmi1,bmi2,lzcnt,popcnt")]
            fn kernel $(<$($generic $(: $bound)?),+>)?
                ($wide: $crate::runtime::avx512::Avx512, $($argument: $type),*) $(-> $result)? $body
            // SAFETY: `wide` exists only where the processor has these instructions.
            unsafe { kernel(wide, $($argument),*) }
        }
    )*};
}
pub(crate) use kernels;

/// The first 64 bytes of `items`.
#[inline(always)]
pub fn load<T: Pod>(items: &[T]) -> __m512i {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&items[..64 / size_of::<T>()]))
}

/// Overwrites the start of `items`.
#[inline(always)]
pub fn store<T: Pod>(items: &mut [T], vector: impl Pod) {
    let bytes = bytemuck::bytes_of(&vector);
    bytemuck::cast_slice_mut(&mut items[..bytes.len() / size_of::<T>()]).copy_from_slice(bytes);
}

/// A mask of the first `n_lanes` of 16.
#[inline(always)]
pub fn first_lanes(n_lanes: usize) -> u16 {
    ((1u32 << n_lanes.min(16)) - 1) as u16
}

kernels! {
    /// Runs `work`, an `#[inline(always)]` closure, compiled for these instructions.
    pub fn vectorize<R>(_, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// `first`, and the 15 numbers after it.
    pub fn counting_from(_, first: usize) -> __m512i {
        let steps = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        _mm512_add_epi32(_mm512_set1_epi32(first as i32), steps)
    }

    /// Up to 16 of `items`, and then zeros.
    pub fn load_some(_, items: &[u32]) -> __m512i {
        // SAFETY: the lanes past the end are masked off, and so are not read.
        unsafe { _mm512_maskz_loadu_epi32(first_lanes(items.len()), items.as_ptr().cast()) }
    }

    /// `table[at]` in each of `lanes`, and zero in the others or where `at` is out of range. Four
    /// bytes are read, so a table of smaller items must end in `GATHER_PADDING` more.
    pub fn gather<T: Pod>(_, table: &[T], lanes: u16, at: __m512i) -> __m512i {
        const { assert!(matches!(size_of::<T>(), 1 | 2 | 4)) };
        let n_readable = (table.len() + 1).saturating_sub(4 / size_of::<T>());
        let end = _mm512_set1_epi32(n_readable.min(i32::MAX as usize) as i32);
        let (lanes, zero) = (_mm512_mask_cmplt_epu32_mask(lanes, at, end), _mm512_setzero_si512());
        let start = table.as_ptr().cast();
        // SAFETY: only the lanes whose four bytes lie within `table` are read.
        let words = unsafe {
            match size_of::<T>() {
                1 => _mm512_mask_i32gather_epi32::<1>(zero, lanes, at, start),
                2 => _mm512_mask_i32gather_epi32::<2>(zero, lanes, at, start),
                _ => _mm512_mask_i32gather_epi32::<4>(zero, lanes, at, start),
            }
        };
        _mm512_and_si512(words, _mm512_set1_epi32((u32::MAX >> (32 - 8 * size_of::<T>())) as i32))
    }

    /// Writes the chosen `lanes` of `vector` to the start of `items`, which has room for all 16.
    pub fn store_chosen(_, items: &mut [u32], lanes: u16, vector: __m512i) {
        store(items, _mm512_maskz_compress_epi32(lanes, vector));
    }
}

//! The choice of vector instructions, made at run time.
//!
//! A kernel is plain Rust over fixed-size lanes, run as `dispatch(#[inline(always)] || ..)`
//! with everything it calls inlined too. Every path then does the same arithmetic in the same
//! order, and gives the same bits. The AVX-512 path is AVX2 but for the kernels that ask for
//! `avx512()`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pulp::Arch;

#[cfg(target_arch = "x86_64")]
use super::avx512::Avx512;
use crate::{Result, ensure};

/// Each needs the instructions of those before it.
const PATHS: &[&str] = cfg_select! {
    target_arch = "aarch64" => &["portable", "neon"],
    _ => &["portable", "avx2", "avx512"],
};

/// Spare items at the end of a table of bytes, so that a vector can read whole words from it.
pub const GATHER_PADDING: usize = 3;

/// The place in [`PATHS`] of the last that may be used.
static HIGHEST: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The instructions that kernels should use now.
#[inline]
pub fn arch() -> Arch {
    if HIGHEST.load(Relaxed) == 0 {
        Arch::Scalar
    } else {
        Arch::new()
    }
}

/// Leave to use the AVX-512 kernels now.
#[cfg(target_arch = "x86_64")]
#[inline]
pub fn avx512() -> Option<Avx512> {
    Avx512::detect().filter(|_| HIGHEST.load(Relaxed) > 1)
}

/// The paths that this processor can run, the fastest last.
pub fn paths() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    if Avx512::detect().is_some() {
        return PATHS.to_vec();
    }
    PATHS[..=usize::from(!matches!(Arch::new(), Arch::Scalar))].to_vec()
}

/// The name of the path in use.
pub fn path() -> &'static str {
    PATHS[HIGHEST.load(Relaxed).min(paths().len() - 1)]
}

/// Makes the whole process use one of [`paths`].
pub fn use_path(name: &str) -> Result<()> {
    let paths = paths();
    ensure!(
        paths.contains(&name),
        "this processor has no SIMD path {name:?}; choose from {paths:?}"
    );
    let place = paths.iter().take_while(|&&path| path != name).count();
    HIGHEST.store(place, Relaxed);
    Ok(())
}

/// Runs `kernel`, an `#[inline(always)]` closure, compiled for the instructions in use.
///
/// The `FnOnce` bound matters: a closure handed straight to pulp is reached through a shim that a
/// large body is not inlined into, and then silently runs without the instructions.
#[inline(always)]
pub fn dispatch<R>(kernel: impl FnOnce() -> R) -> R {
    arch().dispatch(kernel)
}

/// Starts to fetch the cache line at `place`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(place.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = place;
}

#[doc(hidden)]
#[inline(always)]
pub fn vectorize<R>(simd: impl pulp::Simd, kernel: impl FnOnce() -> R) -> R {
    simd.vectorize(kernel)
}

/// As [`dispatch`], with `$simd` bound to the instructions' [`pulp::Simd`] token: for kernels that
/// the compiler does not vectorise unaided.
macro_rules! with_simd {
    (|$simd:ident| $body:expr) => {
        match $crate::runtime::simd::arch() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => $crate::runtime::simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => $crate::runtime::simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            _ => {
                let $simd = pulp::Scalar;
                $body
            }
        }
    };
}
pub(crate) use with_simd;

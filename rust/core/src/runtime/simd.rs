//! The choice of vector instructions, made at run time.
//!
//! A kernel is plain Rust over fixed-size lanes, run as `dispatch(#[inline(always)] || ..)`
//! with everything it calls inlined too. Every path then does the same arithmetic in the same
//! order, and gives the same bits.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pulp::Arch;

use crate::{Result, ensure};

const PORTABLE: &str = "portable";
const VECTOR: &str = cfg_select! {
    target_arch = "aarch64" => "neon",
    _ => "avx2",
};

static PORTABLE_ONLY: AtomicBool = AtomicBool::new(false);

/// The instructions that kernels should use now.
#[inline]
pub fn arch() -> Arch {
    if PORTABLE_ONLY.load(Relaxed) {
        Arch::Scalar
    } else {
        Arch::new()
    }
}

/// The paths that this processor can run, the fastest last.
pub fn paths() -> Vec<&'static str> {
    match Arch::new() {
        Arch::Scalar => vec![PORTABLE],
        _ => vec![PORTABLE, VECTOR],
    }
}

/// The name of the path in use.
pub fn path() -> &'static str {
    match arch() {
        Arch::Scalar => PORTABLE,
        _ => VECTOR,
    }
}

/// Makes the whole process use one of [`paths`].
pub fn use_path(name: &str) -> Result<()> {
    let paths = paths();
    ensure!(
        paths.contains(&name),
        "this processor has no SIMD path {name:?}; choose from {paths:?}"
    );
    PORTABLE_ONLY.store(name == PORTABLE, Relaxed);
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

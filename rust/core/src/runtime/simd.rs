//! The choice of vector instructions, made at run time.
//!
//! A kernel is plain Rust over fixed-size lanes, run as `arch().dispatch(#[inline(always)] || ..)`
//! with everything it calls inlined too. Every path then does the same arithmetic in the same
//! order, and gives the same bits.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use pulp::Arch;

use crate::{Result, ensure};

const PORTABLE: &str = "portable";
const VECTOR: &str = if cfg!(target_arch = "aarch64") {
    "neon"
} else {
    "avx2"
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

//! Progress, cancellation, seeding and vector instructions, shared by every subsystem.

#[cfg(target_arch = "x86_64")]
pub mod avx512;
pub mod elementary;
mod job;
pub mod lanes;
pub mod memory;
pub mod random;
pub mod simd;

pub use job::Job;

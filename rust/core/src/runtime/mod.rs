//! Progress, cancellation, seeding and vector instructions, shared by every subsystem.

pub mod elementary;
mod job;
pub mod lanes;
pub mod random;
pub mod simd;

pub use job::Job;

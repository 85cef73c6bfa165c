//! Progress, cancellation, seeding and vector instructions, shared by every subsystem.

mod job;
pub mod random;
pub mod simd;

pub use job::Job;

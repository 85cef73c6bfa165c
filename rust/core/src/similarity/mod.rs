//! Forest similarity (Eq. 2 of Qi et al. 2005) and the neighbours that Eq. 3 sums over.
//!
//! [`LeafIndex`] is the paper's N*K vector V. A query's count for an indexed row is the number of
//! trees in which the two share a leaf, so that S = count / K.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod donors;
mod index;
mod nearest;
mod order;
mod out_of_bag;
mod planes;
mod rows;
mod search;
mod sources;

pub use donors::Donors;
pub use index::LeafIndex;
pub use nearest::Voters;
pub use rows::{Keep, Measure, SparseRow};

/// Stands in `own` for a query that is none of the indexed rows.
pub const NO_ROW: u32 = u32::MAX;

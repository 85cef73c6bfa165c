//! Attributes of protein pairs, computed on demand from data held for each protein.
//!
//! Every kernel fills one run of pairs that share their first protein. A pair's value depends on
//! that pair alone, to the last bit, so a screen of the genome and a list of three pairs agree.

mod best;
mod coelution;
mod correlation;
mod kernel;
mod paths;
mod ranks;
mod run;
mod sparse;
mod strip;
mod table;

pub use best::best_partners;
pub use coelution::Elutions;
pub use correlation::Profiles;
pub use kernel::{Kernel, Reduction};
pub use paths::{Combine, Paths};
pub use ranks::RankKnots;
pub use sparse::Sparse;
pub use table::AttributeTable;

//! Sending rows down the trees.

mod crown;
mod means;
mod outcomes;
mod routes;
mod traverse;

pub(super) use crown::Crowns;
pub use means::LeafScorer;
pub(super) use routes::Routes;
pub use traverse::Block;

use super::{Forest, Queries};
use crate::Result;
use crate::runtime::Job;

impl Forest {
    /// The paper's Z: writes the leaf of each row in each tree into `leaves`, row by row.
    pub fn apply(&self, queries: Queries, leaves: &mut [u32], job: &Job) -> Result<()> {
        self.for_each_block(
            queries,
            leaves,
            self.n_trees(),
            job,
            || (),
            |_, block, out| {
                block.write_by_row(out);
                Ok(())
            },
        )
    }
}

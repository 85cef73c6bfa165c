//! Gaussian graphical models, after the second half of the poster by Best, Zimmer and Apostolakis.
//!
//! | poster | here |
//! |---|---|
//! | D, the observed correlations (S in these comments) | [`Problem::correlation`] |
//! | K, the number of observations (n) | [`Problem::samples`] |
//! | M | [`Precision`] |
//! | V, the inverse of M | `covariance` |
//! | E | [`Graph`] |
//! | H(M), the prior | [`Prior`] |
//! | H(E) | [`Problem::energy`] |

mod algebra;
pub mod fit;
mod graph;
pub mod jacobi;
mod precision;
mod prior;
pub mod sample;
pub mod search;

pub use graph::Graph;
pub use precision::Precision;
pub use prior::{Hubs, Modules, Prior, Topology};

/// How the inverse of M is kept up to date.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inverse {
    /// Updates of low rank, with Jacobi steps to remove their drift.
    LowRank,
    /// Warm-started Jacobi steps alone, under gradient descent.
    Jacobi,
}

/// The data, and how to weigh a graph against them.
#[derive(Debug, Clone, Copy)]
pub struct Problem<'a> {
    /// Row-major and symmetric, with a unit diagonal.
    pub correlation: &'a [f64],
    pub size: usize,
    pub samples: f64,
    /// What each edge's free parameter adds to H(E).
    pub edge_cost: f64,
    pub inverse: Inverse,
    /// The accuracy of a reported fit, in units of partial correlation.
    pub tolerance: f64,
}

impl Problem<'_> {
    #[inline]
    fn row(&self, node: usize) -> &[f64] {
        &self.correlation[node * self.size..][..self.size]
    }

    /// H(E), given tr SM - ln det M at the best M on E.
    pub fn energy(&self, misfit: f64, topology: &Topology) -> f64 {
        self.samples / 2.0 * misfit + self.edge_cost * topology.graph().edge_count() as f64
            - topology.log_prior()
    }

    /// The log-likelihood that an edge of this squared partial correlation gains.
    #[inline(always)]
    fn gain(&self, squared: f32) -> f32 {
        -(self.samples / 2.0) as f32 * crate::runtime::elementary::ln((1.0 - squared).max(1e-7))
    }
}

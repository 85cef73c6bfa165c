//! Maximum likelihood on a given edge set: V equals S on E and on the diagonal, M is zero off E.

mod descent;
mod nodewise;
mod peeling;
pub(super) mod scaling;

use super::{Graph, Inverse, Precision, Problem};
use crate::Result;
use crate::runtime::Job;

#[derive(Debug, Clone)]
pub struct Fit {
    /// Positive definite, converged or not.
    pub precision: Precision,
    /// V, row-major. May be empty if it was not asked for.
    pub covariance: Vec<f64>,
    /// tr SM - ln det M.
    pub misfit: f64,
    pub iterations: usize,
    pub converged: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// M and V of a fit on a similar graph.
    pub warm: Option<(&'a Precision, &'a [f64])>,
    pub tolerance: f64,
    pub with_covariance: bool,
}

impl<'a> Request<'a> {
    pub fn new(warm: Option<&'a Fit>, tolerance: f64) -> Self {
        Self {
            warm: warm.map(|fit| (&fit.precision, &fit.covariance[..])),
            tolerance,
            with_covariance: true,
        }
    }

    pub fn precision_only(self) -> Self {
        Self {
            with_covariance: false,
            ..self
        }
    }
}

pub fn fit(problem: &Problem, graph: &Graph, request: Request, job: &Job) -> Result<Fit> {
    match problem.inverse {
        Inverse::LowRank => peeling::fit(problem, graph, request, job),
        Inverse::Jacobi => descent::fit(problem, graph, request, job),
    }
}

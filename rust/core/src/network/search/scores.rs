//! What flipping each pair would do to H, estimated for all pairs at once.

use rayon::prelude::*;

use crate::network::algebra::{Regression, map_mirrored};
use crate::network::{Problem, Topology};
use crate::runtime::{Job, simd::dispatch};
use crate::{Error, Result};

/// Stands for the infinite score of a forced or forbidden pair.
const CERTAIN: f32 = 1e9;
/// A variance below this is rounding.
const LEAST_VARIANCE: f64 = 1e-10;

/// Every node's variance, and covariance with one node, given that node's other neighbours.
#[derive(Default)]
pub struct Conditional {
    variance: Vec<f64>,
    covariance: Vec<f64>,
    residual: f64,
}

impl Conditional {
    /// `gram` supplies all covariances but those with `node`, which are the observed ones.
    fn load(
        &mut self,
        problem: &Problem,
        gram: &[f64],
        node: usize,
        members: &[usize],
    ) -> Result<()> {
        let (size, target) = (problem.size, problem.row(node));
        let regression = Regression::on(members, gram, target).ok_or(Error::NoMaximum)?;
        let rows: Vec<&[f64]> = members.iter().map(|k| &gram[k * size..][..size]).collect();
        self.variance.clear();
        self.variance.resize(size, 1.0);
        target.clone_into(&mut self.covariance);
        regression.condition(&rows, &mut self.variance, &mut self.covariance);
        for (&k, moments) in members.iter().zip(regression.leave_each_out()) {
            (self.variance[k], self.covariance[k]) = moments;
        }
        self.residual = regression.residual();
        Ok(())
    }

    /// The log-likelihood that each other node adds to the regression of `node`.
    pub fn regression_gains(
        &mut self,
        problem: &Problem,
        node: usize,
        members: &[usize],
        gains: &mut [f32],
    ) -> Result<()> {
        self.load(problem, problem.correlation, node, members)?;
        let residual = self.residual;
        dispatch(
            #[inline(always)]
            || {
                let moments = self.variance.iter().zip(&self.covariance);
                for (gain, (&variance, &covariance)) in gains.iter_mut().zip(moments) {
                    *gain = problem.gain(absent_share(variance, covariance, residual));
                }
            },
        );
        for &k in members {
            gains[k] = problem.gain(member_share(self.variance[k], self.covariance[k], residual));
        }
        Ok(())
    }
}

/// The squared partial correlation of a node outside a regression with its target.
#[inline(always)]
pub fn absent_share(variance: f64, covariance: f64, residual: f64) -> f32 {
    (covariance * covariance) as f32 / (variance.max(LEAST_VARIANCE) * residual) as f32
}

/// The same for a regressor.
pub fn member_share(variance: f64, covariance: f64, residual: f64) -> f32 {
    let explained = covariance * covariance / variance;
    (explained / (explained + residual)) as f32
}

/// Under the pseudo-likelihood, a pair gains the mean of what it adds to its two regressions.
pub fn pseudo(problem: &Problem, topology: &Topology, job: &Job) -> Result<Vec<f32>> {
    let mut scores = by_rows(problem.size, job, |conditional, node, row| {
        conditional.regression_gains(problem, node, topology.graph().neighbours(node), row)
    })?;
    map_mirrored(&mut scores, problem.size, |a, b| (a + b, a + b));
    add_prior(problem, topology, &mut scores, |sum| sum / 2.0);
    Ok(scores)
}

/// Under the likelihood, from the V of a fit.
///
/// An absent pair has the squared partial correlation d² / (w_i w_j), where d is its defect
/// S_ij - V_ij and w_j the variance of j given the neighbours of i. An edge has M_ij² u_i u_j,
/// where u_j is the variance of j given i and its other neighbours. Both are exact when the graph
/// is chordal before and after the flip.
pub fn full(problem: &Problem, topology: &Topology, fitted: &[f64], job: &Job) -> Result<Vec<f32>> {
    let mut scores = by_rows(problem.size, job, |conditional, node, row| {
        let members = topology.graph().neighbours(node);
        conditional.load(problem, fitted, node, members)?;
        let (variance, covariance) = (&conditional.variance, &conditional.covariance);
        for (slope, (variance, defect)) in row.iter_mut().zip(variance.iter().zip(covariance)) {
            *slope = *defect as f32 / variance.max(LEAST_VARIANCE) as f32;
        }
        for &k in members {
            let explained = covariance[k] * covariance[k] / variance[k];
            row[k] = (covariance[k] / (conditional.residual + explained)) as f32;
        }
        Ok(())
    })?;
    map_mirrored(&mut scores, problem.size, |a, b| (a * b, a * b));
    add_prior(problem, topology, &mut scores, |share| problem.gain(share));
    Ok(scores)
}

fn by_rows(
    size: usize,
    job: &Job,
    fill: impl Fn(&mut Conditional, usize, &mut [f32]) -> Result<()> + Sync,
) -> Result<Vec<f32>> {
    let mut matrix = vec![0.0; size * size];
    let rows = matrix.par_chunks_mut(size).enumerate().with_min_len(32);
    rows.try_for_each_init(Conditional::default, |conditional, (node, row)| {
        job.check()?;
        fill(conditional, node, row)
    })?;
    Ok(matrix)
}

fn add_prior(
    problem: &Problem,
    topology: &Topology,
    scores: &mut [f32],
    gain: impl Fn(f32) -> f32 + Sync,
) {
    let (size, cost) = (problem.size, problem.edge_cost as f32);
    let rows = scores.par_chunks_mut(size).enumerate().with_min_len(64);
    rows.for_each_init(
        || vec![0.0; size],
        |odds, (node, row)| {
            topology.log_odds_row(node, odds);
            dispatch(
                #[inline(always)]
                || {
                    for (score, odds) in row.iter_mut().zip(odds.iter()) {
                        *score = (gain(*score) - cost + odds).clamp(-CERTAIN, CERTAIN);
                    }
                },
            );
        },
    );
}

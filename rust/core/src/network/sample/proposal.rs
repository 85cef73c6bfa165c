//! Which edge of a node to flip: "according to their defects, with finite probabilities".

use rand::RngExt;

use super::State;
use super::column::{Column, Moments};
use crate::Result;
use crate::network::algebra::logistic;
use crate::runtime::{random::Stream, simd::arch};

/// The weight shared by all allowed flips, lest a poor estimate rule one out.
const EXPLORATION: f32 = 0.02;

/// Each flip weighs the logistic function of the fall in H that its defect promises. Doing
/// nothing weighs one, so a settled node costs no refit.
#[derive(Default)]
pub struct Proposal {
    moments: Moments,
    weights: Vec<f32>,
    total: f64,
}

impl Proposal {
    pub fn weigh(&mut self, state: &State, node: usize, temperature: f64) -> Result<()> {
        let problem = state.problem;
        let members = state.topology.graph().neighbours(node);
        let column = Column::new(&state.covariance, node, members);
        column.moments(problem, &column.regression(problem)?, 0, &mut self.moments);
        self.weights.resize(problem.size, 0.0);
        state.topology.log_odds_row(node, &mut self.weights);

        let (cost, coldness) = (problem.edge_cost as f32, 1.0 / temperature as f32);
        let floor = EXPLORATION / problem.size as f32;
        let residual = (1.0 / state.precision.diagonal[node]) as f32;
        // The column fixes the other end's variance w. This end's, which would take a second
        // column for each pair, is taken to be alike.
        let weight = |sign: f32, odds: f32, variance: f64, covariance: f64| {
            let (w, c) = (variance.max(1e-10) as f32, covariance as f32);
            let other = w.max(residual);
            let share = c * c / w * if sign > 0.0 { 1.0 / other } else { other };
            let fall = sign * (problem.gain(share.min(0.99)) - cost + odds);
            logistic(coldness * fall) + if fall > f32::MIN { floor } else { 0.0 }
        };
        let Moments {
            variance,
            covariance,
        } = &self.moments;
        let removal = |&k: &usize| weight(-1.0, self.weights[k], variance[k], covariance[k]);
        let removals: Vec<f32> = members.iter().map(removal).collect();
        let weights = &mut self.weights;
        arch().dispatch(
            #[inline(always)]
            || {
                for (entry, (&w, &c)) in weights.iter_mut().zip(variance.iter().zip(covariance)) {
                    *entry = weight(1.0, *entry, w, c);
                }
            },
        );
        for (&k, removal) in members.iter().zip(removals) {
            weights[k] = removal;
        }
        self.total = 1.0 + weights.iter().copied().map(f64::from).sum::<f64>();
        Ok(())
    }

    /// The other end of the flip, or `None` to do nothing.
    pub fn draw(&self, random: &mut Stream) -> Option<usize> {
        let mut left = random.random::<f64>() * self.total - 1.0;
        if left < 0.0 {
            return None;
        }
        self.weights.iter().position(|&weight| {
            left -= f64::from(weight);
            left < 0.0
        })
    }

    pub fn log_probability(&self, other: usize) -> f64 {
        (f64::from(self.weights[other]) / self.total).ln()
    }
}

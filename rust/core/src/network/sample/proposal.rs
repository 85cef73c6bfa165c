//! Which edge of a node to flip: "according to their defects, with finite probabilities".

use rand::RngExt;

use super::State;
use super::column::{Column, Moments};
use crate::Result;
use crate::network::Problem;
use crate::runtime::elementary::logistic;
use crate::runtime::{random::Stream, simd::dispatch};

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

        let scale = Scale {
            problem,
            coldness: 1.0 / temperature as f32,
            floor: EXPLORATION / problem.size as f32,
            residual: (1.0 / state.precision.diagonal[node]) as f32,
        };
        let Moments {
            variance,
            covariance,
        } = &self.moments;
        let removal = |&k: &usize| scale.weight(-1.0, self.weights[k], variance[k], covariance[k]);
        let removals: Vec<f32> = members.iter().map(removal).collect();
        let weights = &mut self.weights;
        dispatch(
            #[inline(always)]
            || {
                for (entry, (&w, &c)) in weights.iter_mut().zip(variance.iter().zip(covariance)) {
                    *entry = scale.weight(1.0, *entry, w, c);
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

#[derive(Clone, Copy)]
struct Scale<'a> {
    problem: &'a Problem<'a>,
    coldness: f32,
    floor: f32,
    /// The node's variance given all others.
    residual: f32,
}

impl Scale<'_> {
    /// Of an addition (`sign` 1) or a removal (-1), from the prior's log-odds and the column.
    #[inline(always)]
    fn weight(self, sign: f32, odds: f32, variance: f64, covariance: f64) -> f32 {
        let (w, c) = (variance.max(1e-10) as f32, covariance as f32);
        // The column gives the far end's variance w. The near end's would take a second column
        // for each pair, and is taken to be alike.
        let near = w.max(self.residual);
        let share = c * c / w * if sign > 0.0 { 1.0 / near } else { near };
        let cost = self.problem.edge_cost as f32;
        let fall = sign * (self.problem.gain(share.min(0.99)) - cost + odds);
        logistic(self.coldness * fall) + if fall > f32::MIN { self.floor } else { 0.0 }
    }
}

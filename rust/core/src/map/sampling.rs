//! Monte Carlo sampling of maps with probability proportional to `exp(−Q/T)`.
//!
//! A move draws thermal velocities, follows Newton's equations by leapfrog, and is accepted by
//! Metropolis's rule, so the distribution is exact at any step size. With many leaps this is
//! molecular dynamics. With one, the position obeys the Euler step of the Langevin equation.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::runtime::{Job, random};
use crate::{Result, ensure};

const WANTED_ACCEPTANCE: f64 = 0.65;

#[derive(Debug, Clone, Copy)]
pub struct Sampler<'a> {
    /// Leapfrog steps in a move.
    pub leaps: usize,
    /// The temperature of each move of the first phase, in which the step size adapts.
    pub temperatures: &'a [f64],
    /// Maps kept in the second phase, at the last temperature and a fixed step size.
    pub draws: usize,
    /// Moves from one kept map to the next.
    pub spacing: usize,
    pub seed: u64,
}

pub struct Chain {
    /// The kept maps, one after another.
    pub draws: Vec<f32>,
    /// The share of the second phase's moves that were accepted.
    pub acceptance: f64,
}

impl Sampler<'_> {
    /// Moves `y` under `energy(y, gradient)`; `masses` has one entry a point.
    pub fn run(
        &self,
        y: &mut Vec<f32>,
        masses: &[f32],
        mut energy: impl FnMut(&[f32], &mut [f32]) -> Result<f64>,
        job: &Job,
    ) -> Result<Chain> {
        let warm_up = self.temperatures.len();
        ensure!(
            warm_up > 0 && self.temperatures.iter().all(|&t| t > 0.0),
            "temperatures must be positive"
        );
        ensure!(
            self.leaps > 0 && self.spacing > 0,
            "leaps and spacing must be positive"
        );
        let dims = y.len() / masses.len();
        // Velocities are scaled by the root of the mass, so that each has variance T.
        let mobility: Vec<f32> = (0..y.len())
            .map(|k| masses[k / dims].sqrt().recip())
            .collect();
        let kinetic = |v: &[f32]| v.iter().map(|&v| 0.5 * f64::from(v).powi(2)).sum::<f64>();
        let mut random = random::stream(self.seed, 1);
        let mut gradient = vec![0.0; y.len()];
        let mut value = energy(y, &mut gradient)?;
        let (mut step, mut accepted, mut draws) = (0.2_f64, 0, Vec::new());
        let moves = warm_up + self.draws * self.spacing;
        job.expect(moves);
        for index in 0..moves {
            let temperature = self.temperatures[index.min(warm_up - 1)];
            let spread = temperature.sqrt() as f32;
            let thermal = |_| spread * random.sample::<f32, _>(StandardNormal);
            let mut velocity: Vec<f32> = (0..y.len()).map(thermal).collect();
            let before = value + kinetic(&velocity);
            // Unequal steps keep a trajectory from closing on itself.
            let dt = (step * random.random_range(0.6..1.2)) as f32;
            let advance = |what: &mut [f32], time: f32, by: &[f32]| {
                for ((x, rate), mobility) in what.iter_mut().zip(by).zip(&mobility) {
                    *x += time * mobility * rate;
                }
            };
            let (mut next, mut next_gradient, mut next_value) =
                (y.clone(), gradient.clone(), value);
            for _ in 0..self.leaps {
                advance(&mut velocity, -0.5 * dt, &next_gradient);
                advance(&mut next, dt, &velocity);
                next_value = energy(&next, &mut next_gradient)?;
                advance(&mut velocity, -0.5 * dt, &next_gradient);
                job.check()?;
            }
            let odds = ((before - next_value - kinetic(&velocity)) / temperature).exp();
            let chance = if odds.is_nan() { 0.0 } else { odds.min(1.0) };
            if random.random::<f64>() < chance {
                (*y, gradient, value) = (next, next_gradient, next_value);
                accepted += usize::from(index >= warm_up);
            }
            if index < warm_up {
                let gain = (5.0 / (index + 1) as f64).clamp(0.1, 1.0);
                step *= 1.0 + gain * (chance - WANTED_ACCEPTANCE);
            } else if (index + 1 - warm_up).is_multiple_of(self.spacing) {
                draws.extend_from_slice(y);
            }
            job.advance(1)?;
        }
        let acceptance = accepted as f64 / (moves - warm_up) as f64;
        Ok(Chain { draws, acceptance })
    }
}

//! The last steps to a minimum: L-BFGS, diagonally scaled.

use crate::Result;
use crate::lbfgs::History;
use crate::real::{difference, long_dot};
use crate::runtime::Job;

const HISTORY: usize = 8;
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// How many small gains in a row mean convergence.
const PATIENCE: usize = 3;

/// Lowers `energy(y, gradient)` until it gains less than `tolerance` of itself a step, or has been
/// evaluated `passes` more times. Returns the energy at `y`.
pub fn minimize(
    y: &mut Vec<f32>,
    stiffness: &[f32],
    (passes, tolerance): (usize, f64),
    mut energy: impl FnMut(&[f32], &mut [f32]) -> Result<f64>,
    job: &Job,
) -> Result<f64> {
    let dims = y.len() / stiffness.len();
    let softness: Vec<f32> = (0..y.len()).map(|k| 0.5 / stiffness[k / dims]).collect();
    let (mut gradient, mut next_gradient) = (vec![0.0; y.len()], vec![0.0; y.len()]);
    let mut value = energy(y, &mut gradient)?;
    let mut history = History::new(HISTORY);
    let soften = |x: &[f32]| x.iter().zip(&softness).map(|(x, s)| x * s).collect();
    let mut uphill = history.uphill(&gradient, soften);
    let (mut length, mut small_gains) = (1.0_f32, 0);
    for _ in 0..passes {
        job.check()?;
        let next: Vec<f32> = y
            .iter()
            .zip(&uphill)
            .map(|(y, up)| y - length * up)
            .collect();
        let next_value = energy(&next, &mut next_gradient)?;
        let promised = f64::from(length) * long_dot(&gradient, &uphill);
        let gain = value - next_value;
        if gain > SUFFICIENT_DECREASE * promised.max(0.0) {
            history.push(difference(&next, y), &gradient, &next_gradient);
            (*y, value, length) = (next, next_value, 1.0);
            std::mem::swap(&mut gradient, &mut next_gradient);
            uphill = history.uphill(&gradient, soften);
            small_gains = if gain <= tolerance * value {
                small_gains + 1
            } else {
                0
            };
        } else {
            length *= 0.3;
            small_gains += usize::from(promised <= tolerance * value);
        }
        if small_gains >= PATIENCE {
            break;
        }
    }
    Ok(value)
}

//! The last steps to a minimum: L-BFGS (Nocedal and Wright, algorithm 7.4), diagonally scaled.

use std::collections::VecDeque;

use crate::Result;
use crate::runtime::Job;

const HISTORY: usize = 8;
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// How many small gains in a row mean convergence.
const PATIENCE: usize = 3;

struct Secant {
    moved: Vec<f32>,
    turned: Vec<f32>,
    curvature: f64,
}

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
    let mut history = VecDeque::new();
    let mut uphill = ascent(&gradient, &softness, &history);
    let (mut length, mut small_gains) = (1.0_f32, 0);
    for _ in 0..passes {
        job.check()?;
        let next: Vec<f32> = y
            .iter()
            .zip(&uphill)
            .map(|(y, up)| y - length * up)
            .collect();
        let next_value = energy(&next, &mut next_gradient)?;
        let promised = f64::from(length) * dot(&gradient, &uphill);
        let gain = value - next_value;
        if gain > SUFFICIENT_DECREASE * promised.max(0.0) {
            let (moved, turned) = (difference(&next, y), difference(&next_gradient, &gradient));
            let curvature = dot(&moved, &turned);
            if curvature > 0.0 {
                history.truncate(HISTORY - 1);
                history.push_front(Secant {
                    moved,
                    turned,
                    curvature,
                });
            }
            (*y, value, length) = (next, next_value, 1.0);
            std::mem::swap(&mut gradient, &mut next_gradient);
            uphill = ascent(&gradient, &softness, &history);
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

/// The gradient times the estimated inverse Hessian; `history` has the newest first.
fn ascent(gradient: &[f32], softness: &[f32], history: &VecDeque<Secant>) -> Vec<f32> {
    let soften = |x: &[f32]| -> Vec<f32> { x.iter().zip(softness).map(|(x, s)| x * s).collect() };
    let mut direction = gradient.to_vec();
    let mut shares = Vec::with_capacity(history.len());
    for secant in history {
        let share = dot(&secant.moved, &direction) / secant.curvature;
        add(&mut direction, -share, &secant.turned);
        shares.push(share);
    }
    let mut direction = soften(&direction);
    if let Some(newest) = history.front() {
        let scale = (newest.curvature / dot(&newest.turned, &soften(&newest.turned))) as f32;
        direction.iter_mut().for_each(|x| *x *= scale);
    }
    for (secant, share) in history.iter().zip(shares).rev() {
        let correction = share - dot(&secant.turned, &direction) / secant.curvature;
        add(&mut direction, correction, &secant.moved);
    }
    direction
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    let mut sums = [0.0; 8];
    for (a, b) in a.chunks(8).zip(b.chunks(8)) {
        for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
            *sum += f64::from(a) * f64::from(b);
        }
    }
    sums.iter().sum()
}

fn add(total: &mut [f32], factor: f64, part: &[f32]) {
    total
        .iter_mut()
        .zip(part)
        .for_each(|(sum, x)| *sum += factor as f32 * x);
}

fn difference(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

//! The refit after one flip, by rank-2 Woodbury updates.
//!
//! Each update makes V match S on one edge and its two diagonal entries (iterative proportional
//! scaling), and keeps M positive definite. In a sparse graph a few of them settle a flip.

use crate::network::algebra::Deferred;
use crate::network::{Precision, Problem};
use crate::real::add_scaled;

const MAX_UPDATES: usize = 64;
/// How far above its minimum H may be left.
const ENERGY_TOLERANCE: f64 = 2e-3;

/// Each edge with its entry of V.
pub type Fitted = Vec<(usize, usize, f64)>;

pub struct Scaling<'a> {
    pub problem: &'a Problem<'a>,
    pub precision: &'a mut Precision,
    pub covariance: &'a mut Deferred,
    pub fitted: &'a mut Fitted,
}

impl Scaling<'_> {
    /// Adds or removes an edge and returns the change in tr SM - ln det M. Gives up, with `None`
    /// and a state to be discarded, where the updates converge slowly.
    pub fn flip(&mut self, i: usize, j: usize, adding: bool) -> Option<f64> {
        if adding {
            self.fitted.push((i, j, 0.0));
        } else {
            self.fitted
                .retain(|&(a, b, _)| ![(i, j), (j, i)].contains(&(a, b)));
        }
        let mut change = self.update(i, j, adding)?;
        for _ in 0..MAX_UPDATES {
            let (gap, worst) = self.defects();
            if self.problem.samples / 2.0 * gap < ENERGY_TOLERANCE {
                return Some(change);
            }
            change += self.update(worst.0, worst.1, true)?;
        }
        None
    }

    /// An estimate of how far the misfit is above its minimum, and the edge most to blame.
    fn defects(&self) -> (f64, (usize, usize)) {
        let (scale, variance) = (&self.precision.diagonal, self.covariance.diagonal());
        let own = |node: usize| ((variance[node] - 1.0) * scale[node]).powi(2) / 2.0;
        let mut total: f64 = (0..scale.len()).map(own).sum();
        let (mut worst, mut largest) = ((0, 1), -1.0);
        for &(i, j, fitted) in self.fitted.iter() {
            let gap = (self.problem.row(i)[j] - fitted).powi(2) * scale[i] * scale[j];
            total += gap;
            if gap + own(i) + own(j) > largest {
                (worst, largest) = ((i, j), gap + own(i) + own(j));
            }
        }
        (total, worst)
    }

    /// Gives the pair unit variances, and either the observed correlation or no coupling.
    fn update(&mut self, i: usize, j: usize, coupled: bool) -> Option<f64> {
        let rows = self.covariance.rows(&[i, j]);
        let (first, second, between) = (rows[0][i], rows[1][j], rows[0][j]);
        let determinant = first * second - between * between;
        let [a, b, c] = [second, -between, first].map(|value| value / determinant);
        let observed = self.problem.row(i)[j];
        let target = if coupled {
            observed
        } else {
            let rest = b - self.precision.get(i, j);
            -2.0 * rest / (1.0 + (1.0 + 4.0 * rest * rest).sqrt())
        };
        let spread = 1.0 - target * target;
        let changes = [1.0 / spread - a, -target / spread - b, 1.0 / spread - c];
        self.precision.add(i, i, changes[0]);
        self.precision.add(j, j, changes[2]);
        if coupled {
            self.precision.add(i, j, changes[1]);
        } else {
            self.precision.remove(i, j);
        }

        let mix = |rows: &[Vec<f64>], [a, b, c]: [f64; 3]| {
            [[a, b], [b, c]].map(|weights| {
                let mut sum = vec![0.0; rows[0].len()];
                add_scaled(&mut sum, weights[0], &rows[0]);
                add_scaled(&mut sum, weights[1], &rows[1]);
                sum
            })
        };
        let left = mix(&rows, [a, b, c]);
        let right = mix(&left, [1.0 - first, target - between, 1.0 - second]);
        self.covariance.push(1.0, &left[0], &right[0]);
        self.covariance.push(1.0, &left[1], &right[1]);
        for (k, l, fitted) in self.fitted.iter_mut() {
            *fitted += left[0][*k] * right[0][*l] + left[1][*k] * right[1][*l];
            if (*k, *l) == (i, j) {
                *fitted = target;
            }
        }
        let trace = changes[0] + changes[2] + 2.0 * observed * changes[1];
        Some(trace - (determinant / spread).ln()).filter(|change| change.is_finite())
    }
}

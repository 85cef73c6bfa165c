//! Least squares of one node on its neighbours, and what any other node would add to it.

use super::Cholesky;
use crate::real::dot;
use crate::runtime::simd::dispatch;

#[derive(Debug, Clone, Default)]
pub struct Regression {
    /// Of the regressors' Gram matrix.
    pub factor: Cholesky,
    /// Their covariances with the target, in the basis that the factor makes orthonormal.
    whitened: Vec<f64>,
}

impl Regression {
    pub fn new(factor: Cholesky, target: impl Iterator<Item = f64>) -> Self {
        let mut whitened: Vec<f64> = target.collect();
        factor.forward(&mut whitened);
        Self { factor, whitened }
    }

    /// On the `members` of a square matrix `gram`. `None` if they are collinear, or if they leave
    /// nothing of the target's unit variance.
    pub fn on(members: &[usize], gram: &[f64], target: &[f64]) -> Option<Self> {
        let size = target.len();
        let factor = Cholesky::new(members.len(), |a, b| gram[members[a] * size + members[b]])?;
        let regression = Self::new(factor, members.iter().map(|&k| target[k]));
        (regression.residual() > 1e-11).then_some(regression)
    }

    /// What remains of a target of unit variance.
    pub fn residual(&self) -> f64 {
        1.0 - dot(&self.whitened, &self.whitened)
    }

    pub fn coefficients(&self) -> Vec<f64> {
        let mut coefficients = self.whitened.clone();
        self.factor.backward(&mut coefficients);
        coefficients
    }

    /// For each regressor, its variance and its covariance with the target, given the others.
    pub fn leave_each_out(&self) -> impl Iterator<Item = (f64, f64)> + use<> {
        let pairs = self.factor.inverse_diagonal().into_iter();
        let pairs = pairs.zip(self.coefficients());
        pairs.map(|(inverse, coefficient)| (1.0 / inverse, coefficient / inverse))
    }

    /// Turns candidates' variances and covariances with the target into those given the regressors.
    /// `rows[a][k]` is the covariance of regressor `a` with candidate `k`.
    pub fn condition(&self, rows: &[&[f64]], variance: &mut [f64], covariance: &mut [f64]) {
        dispatch(
            #[inline(always)]
            || {
                let done = self.condition_lanes::<16>(rows, 0, variance, covariance);
                self.condition_lanes::<1>(rows, done, variance, covariance);
            },
        );
    }

    /// The same for one candidate of unit variance.
    pub fn condition_one(&self, links: impl Iterator<Item = f64>, covariance: f64) -> (f64, f64) {
        let mut links: Vec<f64> = links.collect();
        self.factor.forward(&mut links);
        let explained = dot(&links, &self.whitened);
        (1.0 - dot(&links, &links), covariance - explained)
    }

    #[inline(always)]
    fn condition_lanes<const LANES: usize>(
        &self,
        rows: &[&[f64]],
        mut start: usize,
        variance: &mut [f64],
        covariance: &mut [f64],
    ) -> usize {
        let mut solved = vec![[0.0; LANES]; rows.len()];
        let variances = variance[start..].as_chunks_mut::<LANES>().0;
        let covariances = covariance[start..].as_chunks_mut::<LANES>().0;
        for (variance, covariance) in variances.iter_mut().zip(covariances) {
            for (a, row) in rows.iter().enumerate() {
                let (entries, scale) = self.factor.row(a);
                let mut z = [0.0; LANES];
                z.copy_from_slice(&row[start..start + LANES]);
                for (entry, earlier) in entries.iter().zip(&solved) {
                    for lane in 0..LANES {
                        z[lane] -= entry * earlier[lane];
                    }
                }
                let target = self.whitened[a];
                let (mut w, mut c) = (*variance, *covariance);
                for lane in 0..LANES {
                    z[lane] *= scale;
                    w[lane] -= z[lane] * z[lane];
                    c[lane] -= z[lane] * target;
                }
                (solved[a], *variance, *covariance) = (z, w, c);
            }
            start += LANES;
        }
        start
    }
}

//! One column of M given all the others.
//!
//! With U the inverse of M less node i, the log-likelihood is quadratic in the column's entries m:
//! -(n/2)(2 S_i· m + m' U m). So choosing the column's edges is a regression with Gram matrix U.

use crate::network::Problem;
use crate::network::algebra::{Cholesky, Deferred, Regression};
use crate::real::{Real, add_scaled};
use crate::{Error, Result};

pub struct Column {
    pub node: usize,
    /// Row i of V.
    pub own: Vec<f64>,
    pub members: Vec<usize>,
    /// The members' rows of U.
    rows: Vec<Vec<f64>>,
    /// The diagonal of U, plus any ridge.
    diagonal: Vec<f64>,
}

/// Each node's variance under U, and covariance with the column's node, given the other members.
#[derive(Default)]
pub struct Moments {
    pub variance: Vec<f64>,
    pub covariance: Vec<f64>,
}

impl Column {
    pub fn new(covariance: &Deferred<impl Real>, node: usize, members: &[usize]) -> Self {
        let mut rows = covariance.rows(&[members, &[node]].concat());
        let own = rows.pop().expect("the node's own row is last");
        let scale = 1.0 / own[node];
        for (row, &k) in rows.iter_mut().zip(members) {
            add_scaled(row, -own[k] * scale, &own);
        }
        let variances = covariance.diagonal().iter().zip(&own);
        let mut diagonal: Vec<f64> = variances.map(|(v, own)| v - own * own * scale).collect();
        diagonal[node] = 1.0;
        Self {
            node,
            own,
            members: members.to_vec(),
            rows,
            diagonal,
        }
    }

    pub fn add_ridge(&mut self, ridge: &[f32]) {
        for (entry, &ridge) in self.diagonal.iter_mut().zip(ridge) {
            *entry += f64::from(ridge);
        }
    }

    pub fn flip(&mut self, covariance: &Deferred<impl Real>, other: usize) {
        if let Some(place) = self.members.iter().position(|&k| k == other) {
            self.members.swap_remove(place);
            self.rows.swap_remove(place);
        } else {
            let mut row = covariance.rows(&[other]).remove(0);
            add_scaled(&mut row, -self.own[other] / self.own[self.node], &self.own);
            self.members.push(other);
            self.rows.push(row);
        }
    }

    pub fn regression(&self, problem: &Problem) -> Result<Regression> {
        let gram = |a: usize, b: usize| match a == b {
            true => self.diagonal[self.members[a]],
            false => self.rows[a][self.members[b]],
        };
        let factor = Cholesky::new(self.members.len(), gram).ok_or(Error::NoMaximum)?;
        let observed = problem.row(self.node);
        let target = self.members.iter().map(|&k| observed[k]);
        Ok(Regression::new(factor, target))
    }

    /// Fills `moments` for the members and for the nodes from `start` on.
    pub fn moments(
        &self,
        problem: &Problem,
        regression: &Regression,
        start: usize,
        moments: &mut Moments,
    ) {
        let Moments {
            variance,
            covariance,
        } = moments;
        variance.clone_from(&self.diagonal);
        problem.row(self.node).clone_into(covariance);
        let rows: Vec<&[f64]> = self.rows.iter().map(|row| &row[start..]).collect();
        regression.condition(&rows, &mut variance[start..], &mut covariance[start..]);
        for (&k, moments) in self.members.iter().zip(regression.leave_each_out()) {
            (variance[k], covariance[k]) = moments;
        }
    }

    /// U times the column with these entries on the members.
    pub fn times(&self, entries: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.own.len()];
        for (row, &entry) in self.rows.iter().zip(entries) {
            add_scaled(&mut product, entry, row);
        }
        product
    }
}

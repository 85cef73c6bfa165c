//! Molecular dynamics on the entries of M among a few nodes, with the rest of M held still.
//!
//! The rest enters only through the nodes' marginal precision K, the inverse of their block of V,
//! so a step costs nothing that grows with the network. The entries move in coordinates in which
//! the likelihood's curvature is about one in every direction.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::network::Problem;
use crate::network::algebra::Cholesky;
use crate::real::{add_scaled, dot};
use crate::runtime::random::Stream;

/// The spread of q, from which a new edge's θ is drawn, in standard errors.
const BIRTH_SPREAD: f64 = 1.5;

/// What becomes of the last entry during a trajectory.
#[derive(Debug, Clone, Copy)]
pub enum Ramp {
    None,
    Birth,
    /// From this value of the entry.
    Death(f64),
}

pub struct System {
    /// The free entries, as places among the nodes.
    pub entries: Vec<(usize, usize)>,
    size: usize,
    samples: f64,
    observed: Vec<f64>,
    /// K.
    pub marginal: Vec<f64>,
    /// Of the Fisher information. It depends on S alone, so a move and its reverse share it.
    mass: Cholesky,
    /// The last entry as the nodes' own data estimate it: the centre of q. It too depends on S alone.
    expected: f64,
}

pub struct Trajectory {
    /// To each of the entries.
    pub changes: Vec<f64>,
    /// The nodes' new block of V.
    pub covariance: Vec<f64>,
    /// The fall in total energy, but for the prior on the flipped edge.
    pub log_ratio: f64,
}

impl System {
    /// `rows` are the nodes' rows of V.
    pub fn new(
        problem: &Problem,
        nodes: &[usize],
        rows: &[Vec<f64>],
        entries: Vec<(usize, usize)>,
    ) -> Option<Self> {
        let (size, samples) = (nodes.len(), problem.samples);
        let cells = nodes
            .iter()
            .flat_map(|&i| nodes.iter().map(move |&j| (i, j)));
        let observed: Vec<f64> = cells.map(|(i, j)| problem.row(i)[j]).collect();
        // The small ridge keeps the masses finite among more nodes than there are samples.
        let ridge = if size as f64 + 2.0 > samples {
            0.1
        } else {
            0.0
        };
        let s = |a: usize, b: usize| observed[a * size + b] + if a == b { ridge } else { 0.0 };
        let information = |e: usize, f: usize| {
            let ((a, b), (c, d)) = (entries[e], entries[f]);
            samples * half(a, b) * half(c, d) * (s(a, c) * s(b, d) + s(a, d) * s(b, c))
        };
        let &(a, b) = entries.last()?;
        Some(Self {
            expected: Cholesky::new(size, s)?.inverse()[a * size + b],
            mass: Cholesky::new(entries.len(), information)?,
            marginal: Cholesky::new(size, |a, b| rows[a][nodes[b]])?.inverse(),
            entries,
            size,
            samples,
            observed,
        })
    }

    /// Leapfrog steps. Under a ramp the last coordinate is λθ, λ runs between 0 and 1, and the
    /// potential gains -(1 - λ) ln q(θ). `None` if M leaves the positive-definite cone.
    pub fn evolve(&self, ramp: Ramp, steps: usize, random: &mut Stream) -> Option<Trajectory> {
        let last = self.entries.len() - 1;
        let unit = self.mass.row(last).1;
        let centre = self.expected / unit;
        let mut normal = || random.sample::<f64, _>(StandardNormal);
        let mut momentum: Vec<f64> = (0..=last).map(|_| normal()).collect();
        let (from, to, theta) = match ramp {
            Ramp::None => (1.0, 1.0, 0.0),
            Ramp::Birth => (0.0, 1.0, centre + BIRTH_SPREAD * normal()),
            Ramp::Death(entry) => (1.0, 0.0, entry / unit),
        };
        let mut position = vec![0.0; last + 1];
        position[last] = theta;
        let changes = |position: &[f64], lambda: f64| {
            let mut changes = position.to_vec();
            changes[last] = lambda * position[last] - from * theta;
            self.mass.backward(&mut changes);
            changes
        };
        let energy = |position: &[f64], momentum: &[f64], lambda: f64| {
            let changes = changes(position, lambda);
            let factor = self.factor(&changes)?;
            let terms = self.entries.iter().zip(&changes);
            let trace = terms.map(|(&(a, b), x)| half(a, b) * x * self.observed[a * self.size + b]);
            let misfit = 2.0 * trace.sum::<f64>() - factor.log_determinant();
            // q as a density of the entry itself, on which the prior is stated.
            let log_q = -((position[last] - centre) / BIRTH_SPREAD).powi(2) / 2.0
                - (BIRTH_SPREAD * unit * std::f64::consts::TAU.sqrt()).ln();
            let potential = self.samples / 2.0 * misfit - (1.0 - lambda) * log_q;
            Some((potential + dot(momentum, momentum) / 2.0, changes, factor))
        };

        let before = energy(&position, &momentum, from)?.0;
        let length = random.random_range(0.3..0.6);
        for step in 0..=steps {
            let lambda = from + (to - from) * step as f64 / steps as f64;
            if step > 0 {
                add_scaled(&mut position, length, &momentum);
            }
            let fitted = self.factor(&changes(&position, lambda))?.inverse();
            let slope = |&(a, b): &(usize, usize)| {
                let cell = a * self.size + b;
                self.samples * half(a, b) * (self.observed[cell] - fitted[cell])
            };
            let mut gradient: Vec<f64> = self.entries.iter().map(slope).collect();
            self.mass.forward(&mut gradient);
            gradient[last] = lambda * gradient[last]
                + (1.0 - lambda) * (position[last] - centre) / BIRTH_SPREAD.powi(2);
            let share = if step % steps == 0 { 0.5 } else { 1.0 };
            add_scaled(&mut momentum, -share * length, &gradient);
        }
        let (after, changes, factor) = energy(&position, &momentum, to)?;
        Some(Trajectory {
            changes,
            covariance: factor.inverse(),
            log_ratio: before - after,
        })
    }

    fn factor(&self, changes: &[f64]) -> Option<Cholesky> {
        let mut marginal = self.marginal.clone();
        for (&(a, b), change) in self.entries.iter().zip(changes) {
            marginal[a.max(b) * self.size + a.min(b)] += change;
        }
        Cholesky::new(self.size, |a, b| marginal[a * self.size + b])
    }
}

/// A diagonal entry stands in M once, any other twice.
fn half(a: usize, b: usize) -> f64 {
    if a == b { 0.5 } else { 1.0 }
}

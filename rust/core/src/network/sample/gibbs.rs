//! The column-wise Gibbs sampler of (M, E).
//!
//! Each diagonal entry of M is exponential with rate ½, and each edge's follows the [`Slab`]; M is
//! then confined to the positive-definite cone. A column's entries integrate out, so its edges are
//! drawn exactly.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::column::{Column, Moments};
use super::slab::{Slab, draw_gamma};
use super::{Chain, State, Tally};
use crate::Result;
use crate::network::algebra::{Regression, map_mirrored};
use crate::network::{Problem, Topology};
use crate::real::Real;
use crate::runtime::elementary::{ln, logistic};
use crate::runtime::{Job, random::Stream, simd::dispatch};

/// How often a column that kept its edges draws new entries. Keeping the old ones is as valid, and
/// saves the update of V.
const REDRAW_CHANCE: f64 = 0.1;

pub struct Gibbs<'a, T: Real> {
    state: State<'a, T>,
    slab: Slab,
    /// The conditional probabilities, summed over the recorded sweeps.
    sums: Vec<f32>,
    recorded: usize,
    moments: Moments,
    /// For each other node: random bits, ω/τ² on the scale of U, the prior's log-odds, and the
    /// edge's probability.
    bits: Vec<u32>,
    ridge: Vec<f32>,
    odds: Vec<f32>,
    chances: Vec<f32>,
}

impl<'a, T: Real> Gibbs<'a, T> {
    pub fn new(
        problem: &'a Problem,
        topology: Topology<'a>,
        slab: Option<f64>,
        random: Stream,
        job: &Job,
    ) -> Result<Self> {
        let size = problem.size;
        let (mut state, _) = State::new(problem, topology, random, job)?;
        let mut slab = Slab::new(slab);
        slab.learn(&state.precision, &mut state.random);
        Ok(Self {
            slab,
            state,
            sums: vec![0.0; size * size],
            recorded: 0,
            moments: Moments::default(),
            bits: vec![0; size],
            ridge: vec![0.0; size],
            odds: vec![0.0; size],
            chances: vec![0.0; size],
        })
    }

    fn visit(&mut self, i: usize) -> Result<()> {
        let problem = self.state.problem;
        self.state.covariance.settle();
        self.draw_ridge(i);
        let members = self.state.topology.graph().neighbours(i);
        let mut column = Column::new(&self.state.covariance, i, members);
        column.add_ridge(&self.ridge);
        let mut regression = column.regression(problem)?;
        let (mut start, mut changed) = (0, false);
        while let Some(j) = self.next_flip(&column, &regression, start) {
            self.state.topology.flip(i, j);
            column.flip(&self.state.covariance, j);
            regression = column.regression(problem)?;
            (start, changed) = (j + 1, true);
        }
        let sums = &mut self.sums[i * problem.size..][..problem.size];
        sums.iter_mut()
            .zip(&self.chances)
            .for_each(|(s, c)| *s += c);
        if self.state.tally.record(changed) || self.state.random.random_bool(REDRAW_CHANCE) {
            self.draw_entries(&column, &regression);
        }
        Ok(())
    }

    /// Draws every ω of the column: from its prior off the edges.
    fn draw_ridge(&mut self, i: usize) {
        let state = &mut self.state;
        let scale = (self.slab.precision / (state.problem.samples + 1.0)) as f32;
        state.random.fill(&mut self.bits[..]);
        dispatch(
            #[inline(always)]
            || {
                for (ridge, bits) in self.ridge.iter_mut().zip(&self.bits) {
                    let uniform = ((bits >> 9) as i32 as f32 + 0.5) / (1 << 23) as f32;
                    *ridge = -ln(uniform) * scale;
                }
            },
        );
        for &(j, coupling) in state.precision.row(i) {
            let omega = self.slab.draw_omega(coupling, &mut state.random);
            self.ridge[j] = omega as f32 * scale;
        }
    }

    /// Sets `chances`, from `start` on, to each edge's probability given all the others.
    fn weigh(&mut self, column: &Column, regression: &Regression, start: usize) {
        let (problem, topology) = (self.state.problem, &self.state.topology);
        column.moments(problem, regression, start, &mut self.moments);
        topology.log_odds_row(column.node, &mut self.odds);
        let evidence = (problem.samples.powi(2) / (2.0 * (problem.samples + 1.0))) as f32;
        let cost = problem.edge_cost as f32;
        let chances = &mut self.chances[start..];
        let count = chances.len();
        let (odds, ridge) = (
            &mut self.odds[start..][..count],
            &self.ridge[start..][..count],
        );
        let variance = &self.moments.variance[start..][..count];
        let covariance = &self.moments.covariance[start..][..count];
        // Three short loops run several times faster than one long chain of dependent steps.
        dispatch(
            #[inline(always)]
            move || {
                for j in 0..count {
                    let inverse = 1.0 / (variance[j] as f32).max(ridge[j]);
                    odds[j] += evidence * (covariance[j] as f32).powi(2) * inverse - cost;
                    chances[j] = ridge[j] * inverse;
                }
                for (odds, &narrowing) in odds.iter_mut().zip(&*chances) {
                    *odds += 0.5 * ln(narrowing);
                }
                for (chance, &odds) in chances.iter_mut().zip(&*odds) {
                    *chance = logistic(odds);
                }
            },
        );
    }

    /// Draws the column's edges in turn from `start`, up to the first that flips.
    fn next_flip(&mut self, column: &Column, fit: &Regression, start: usize) -> Option<usize> {
        self.weigh(column, fit, start);
        let (problem, topology) = (self.state.problem, &self.state.topology);
        // One uniform number decides the whole run of pairs that stay as they are.
        let bar: f64 = self.state.random.random();
        let members = topology.graph().neighbours(column.node);
        let mut members = members.iter().copied().filter(|&k| k >= start).peekable();
        let mut unchanged = 1.0;
        (start..problem.size).find(|&j| {
            let chance = f64::from(self.chances[j]);
            unchanged *= members.next_if_eq(&j).map_or(1.0 - chance, |_| chance);
            unchanged <= bar
        })
    }

    /// Draws the column of M given its edges, and updates V by rank 2.
    fn draw_entries(&mut self, column: &Column, regression: &Regression) {
        let (state, i) = (&mut self.state, column.node);
        let (samples, weight) = (state.problem.samples, state.problem.samples + 1.0);
        let noise = column.members.iter();
        let mut entries: Vec<f64> = noise.map(|_| state.random.sample(StandardNormal)).collect();
        regression.factor.backward(&mut entries);
        for (entry, coefficient) in entries.iter_mut().zip(regression.coefficients()) {
            *entry = *entry / weight.sqrt() - samples / weight * coefficient;
        }
        let schur = draw_gamma(samples / 2.0 + 1.0, weight / 2.0, &mut state.random);
        let mut image = column.times(&entries);
        image[i] = -1.0;

        while let Some(&(j, _)) = state.precision.row(i).last() {
            state.precision.remove(i, j);
        }
        state.precision.diagonal[i] = schur;
        for (&j, &entry) in column.members.iter().zip(&entries) {
            state.precision.add(i, j, entry);
            state.precision.add(i, i, entry * image[j]);
        }
        let own = &column.own;
        state.covariance.push(-1.0 / own[i], own, own);
        state.covariance.push(1.0 / schur, &image, &image);
    }
}

impl<T: Real> Chain for Gibbs<'_, T> {
    fn sweep(&mut self, job: &Job) -> Result<()> {
        for node in 0..self.state.problem.size {
            job.check()?;
            self.visit(node)?;
        }
        self.slab
            .learn(&self.state.precision, &mut self.state.random);
        self.recorded += 1;
        self.state.finish_sweep(job).map(drop)
    }

    fn parts(&mut self) -> (&Topology<'_>, &mut Tally) {
        (&self.state.topology, &mut self.state.tally)
    }

    fn start_recording(&mut self) {
        self.sums.fill(0.0);
        self.recorded = 0;
    }

    fn probabilities(&mut self) -> Option<Vec<f32>> {
        let mut sums = std::mem::take(&mut self.sums);
        let visits = 2.0 * self.recorded as f32;
        let mean = |a: f32, b: f32| ((a + b) / visits, (a + b) / visits);
        map_mirrored(&mut sums, self.state.problem.size, mean);
        Some(sums)
    }
}

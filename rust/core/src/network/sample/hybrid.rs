//! Hybrid molecular dynamics: propose a flip, evolve M while the edge fades in or out, and accept
//! on the total energy.
//!
//! The target is the joint posterior of (M, E), flat in M. The prior density of an edge's entry is
//! exp(-edge_cost) √(n / 2π s_i s_j), with s the diagonal of M at the start, so that a weak edge
//! costs what it does in H(E).

use rand::RngExt;
use rand::seq::SliceRandom;

use super::dynamics::{Ramp, System};
use super::proposal::Proposal;
use super::{Chain, State, Tally};
use crate::Result;
use crate::network::{Problem, Topology};
use crate::real::add_scaled;
use crate::runtime::{Job, random::Stream};

/// The most nodes whose entries move in one trajectory.
const MAX_MOVING: usize = 8;
const RELAXATION_STEPS: usize = 4;
const RELAXATION_CHANCE: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub steps: usize,
    pub relax: bool,
    pub scales: &'a [f64],
}

pub struct Hybrid<'a> {
    state: State<'a>,
    settings: Settings<'a>,
    proposal: Proposal,
}

/// A trajectory whose end V already shows, and M not yet.
struct Move {
    changes: Vec<(usize, usize, f64)>,
    log_ratio: f64,
}

impl<'a> Hybrid<'a> {
    pub fn new(
        problem: &'a Problem,
        topology: Topology<'a>,
        settings: Settings<'a>,
        random: Stream,
        job: &Job,
    ) -> Result<Self> {
        Ok(Self {
            state: State::new(problem, topology, random, job)?.0,
            settings,
            proposal: Proposal::default(),
        })
    }

    fn try_flip(&mut self, i: usize) -> Result<()> {
        let problem = self.state.problem;
        self.state.covariance.settle();
        self.proposal.weigh(&self.state, i, 1.0)?;
        let Some(j) = self.proposal.draw(&mut self.state.random) else {
            return Ok(());
        };
        let forward = self.proposal.log_probability(j);
        let mark = self.state.covariance.mark();
        let Some(trial) = self.evolve(i, Some(j)) else {
            self.state.tally.record(false);
            return Ok(());
        };
        let state = &mut self.state;
        let spread = std::f64::consts::TAU * self.settings.scales[i] * self.settings.scales[j];
        let edge_weight = state.topology.log_odds(i, j) - problem.edge_cost
            + (problem.samples / spread).ln() / 2.0;
        let adding = state.topology.flip(i, j);
        trial.apply(state, 1.0);
        self.proposal.weigh(state, i, 1.0)?;
        let hastings = self.proposal.log_probability(j) - forward;
        let prior = if adding { edge_weight } else { -edge_weight };
        let accepted = state.accepts(trial.log_ratio + prior + hastings);
        if !state.tally.record(accepted) {
            state.topology.flip(i, j);
            state.covariance.roll_back(mark);
            trial.apply(state, -1.0);
        }
        if accepted != adding {
            state.precision.remove(i, j);
        }
        Ok(())
    }

    fn relax(&mut self, i: usize) {
        let mark = self.state.covariance.mark();
        match self.evolve(i, None) {
            Some(trial) if self.state.accepts(trial.log_ratio) => trial.apply(&mut self.state, 1.0),
            _ => self.state.covariance.roll_back(mark),
        }
    }

    /// The ends, their common neighbours, then other neighbours. The flip does not alter the choice.
    fn moving_nodes(&mut self, i: usize, flipped: Option<usize>) -> Vec<usize> {
        let graph = self.state.topology.graph();
        let ends: Vec<usize> = [i].into_iter().chain(flipped).collect();
        let around = ends.iter().flat_map(|&end| graph.neighbours(end));
        let mut around: Vec<usize> = around.copied().filter(|k| !ends.contains(k)).collect();
        around.sort_unstable();
        around.dedup();
        around.shuffle(&mut self.state.random);
        around.sort_by_key(|&k| ends.iter().any(|&end| !graph.contains(end, k)));
        ends.into_iter().chain(around).take(MAX_MOVING).collect()
    }

    fn evolve(&mut self, i: usize, flipped: Option<usize>) -> Option<Move> {
        let nodes = self.moving_nodes(i, flipped);
        let (state, size) = (&mut self.state, nodes.len());
        let graph = state.topology.graph();
        let cells = (0..size).flat_map(|a| (0..=a).map(move |b| (a, b)));
        let mut entries: Vec<(usize, usize)> = cells
            .filter(|&(a, b)| a == b || graph.contains(nodes[a], nodes[b]))
            .filter(|&cell| flipped.is_none() || cell != (1, 0))
            .collect();
        entries.extend(flipped.map(|_| (1, 0)));
        let (ramp, steps) = match flipped {
            None => (Ramp::None, RELAXATION_STEPS),
            Some(j) if graph.contains(i, j) => {
                (Ramp::Death(state.precision.get(i, j)), self.settings.steps)
            }
            Some(_) => (Ramp::Birth, self.settings.steps),
        };
        let rows = state.covariance.rows(&nodes);
        let system = System::new(state.problem, &nodes, &rows, entries)?;
        let trajectory = system.evolve(ramp, steps, &mut state.random)?;

        // Woodbury: with B = K V_A·, V gains B' (the change in V_AA) B.
        let mix = |weights: &[f64], rows: &[Vec<f64>]| {
            let mut sum = vec![0.0; rows[0].len()];
            for (&weight, row) in weights.iter().zip(rows) {
                add_scaled(&mut sum, weight, row);
            }
            sum
        };
        let slopes = system.marginal.chunks(size).map(|k| mix(k, &rows));
        let slopes: Vec<Vec<f64>> = slopes.collect();
        for (a, new) in trajectory.covariance.chunks(size).enumerate() {
            let change: Vec<f64> = new
                .iter()
                .zip(&nodes)
                .map(|(v, &k)| v - rows[a][k])
                .collect();
            state
                .covariance
                .push(1.0, &slopes[a], &mix(&change, &slopes));
        }
        let changes = system.entries.iter().zip(trajectory.changes);
        Some(Move {
            changes: changes
                .map(|(&(a, b), x)| (nodes[a], nodes[b], x))
                .collect(),
            log_ratio: trajectory.log_ratio,
        })
    }
}

impl Move {
    fn apply(&self, state: &mut State, sign: f64) {
        for &(i, j, change) in &self.changes {
            state.precision.add(i, j, sign * change);
        }
    }
}

impl Chain for Hybrid<'_> {
    fn sweep(&mut self, job: &Job) -> Result<()> {
        for node in 0..self.state.problem.size {
            job.check()?;
            self.try_flip(node)?;
            if self.settings.relax && self.state.random.random_bool(RELAXATION_CHANCE) {
                self.relax(node);
            }
        }
        self.state.finish_sweep(job).map(drop)
    }

    fn parts(&mut self) -> (&Topology<'_>, &mut Tally) {
        (&self.state.topology, &mut self.state.tally)
    }
}

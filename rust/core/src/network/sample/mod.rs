//! Markov chains over networks, several at a time.

mod column;
mod dynamics;
mod gibbs;
mod hybrid;
mod metropolis;
mod proposal;
mod slab;

use rand::RngExt;
use rayon::prelude::*;

use gibbs::Gibbs;
use hybrid::Hybrid;
pub(super) use metropolis::Metropolis;

use super::algebra::Deferred;
use super::fit::{Fit, Request, fit};
use super::{Graph, Precision, Prior, Problem, Topology, jacobi};
use crate::Result;
use crate::real::Real;
use crate::runtime::Job;
use crate::runtime::random::{Stream, stream};

/// Sweeps between two Jacobi corrections of an inverse that low-rank updates maintain.
const CORRECTION_INTERVAL: usize = 16;
/// While the diagonal of M is below this, Gibbs holds V in single precision, at twice the speed.
/// Rounding then moves M by parts in 100,000, and each column's update wipes its own error.
const SINGLE_PRECISION_LIMIT: f64 = 30.0;

#[derive(Debug, Clone, Copy)]
pub enum Method {
    Metropolis,
    /// Each trajectory has `steps` steps. With `relax`, plain trajectories run between the flips.
    Hybrid {
        steps: usize,
        relax: bool,
    },
    /// The scale of the prior on an edge's entry of M; learned if `None`.
    Gibbs {
        slab: Option<f64>,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub chains: usize,
    pub warm_up: usize,
    pub sweeps: usize,
    /// While R-hat exceeds `target_r_hat`, the chains run on up to this many sweeps.
    pub max_sweeps: usize,
    pub target_r_hat: f64,
    pub seed: u64,
}

/// What one chain saw after its warm-up.
#[derive(Debug, Default)]
pub struct Trace {
    /// The number of edges after each sweep.
    pub edge_counts: Vec<u32>,
    /// Those edges, sweep after sweep, each as `i * size + j`.
    pub edges: Vec<u32>,
    /// Each pair's mean conditional probability, where the sampler has it.
    pub probabilities: Option<Vec<f32>>,
    pub acceptance: f64,
}

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Tally {
    proposed: usize,
    accepted: usize,
}

impl Tally {
    fn record(&mut self, accepted: bool) -> bool {
        self.proposed += 1;
        self.accepted += usize::from(accepted);
        accepted
    }

    pub fn rate(self) -> f64 {
        self.accepted as f64 / self.proposed.max(1) as f64
    }
}

pub(super) trait Chain: Send {
    /// Visits every node once.
    fn sweep(&mut self, job: &Job) -> Result<()>;
    fn parts(&mut self) -> (&Topology<'_>, &mut Tally);
    /// Forgets what it summed during the warm-up.
    fn start_recording(&mut self) {}
    fn probabilities(&mut self) -> Option<Vec<f32>> {
        None
    }
}

/// Runs the chains, and returns their traces and the split R-hat of the number of edges.
///
/// Chain k of K starts from `start` less a random k/2K of its edges, so that the chains begin apart.
pub fn run(
    problem: &Problem,
    prior: &Prior,
    start: &Graph,
    method: Method,
    schedule: Schedule,
    job: &Job,
) -> Result<(Vec<Trace>, f64)> {
    job.expect(schedule.chains * (schedule.warm_up + schedule.sweeps));
    let scales = first_fit(problem, start, job)?.precision.diagonal;
    let well_conditioned = scales.iter().all(|&scale| scale < SINGLE_PRECISION_LIMIT);
    let warm_up = |unit: usize| {
        let mut random = stream(schedule.seed, unit as u64);
        let dropped = unit as f64 / (2 * schedule.chains) as f64;
        let kept = start.edges().filter(|_| !random.random_bool(dropped));
        let topology = Topology::starting(prior, kept);
        let mut chain: Box<dyn Chain> = match method {
            Method::Metropolis => Box::new(Metropolis::new(problem, topology, random, job)?),
            Method::Gibbs { slab } if well_conditioned => {
                Box::new(Gibbs::<f32>::new(problem, topology, slab, random, job)?)
            }
            Method::Gibbs { slab } => {
                Box::new(Gibbs::<f64>::new(problem, topology, slab, random, job)?)
            }
            Method::Hybrid { steps, relax } => {
                let settings = hybrid::Settings {
                    steps,
                    relax,
                    scales: &scales,
                };
                Box::new(Hybrid::new(problem, topology, settings, random, job)?)
            }
        };
        for _ in 0..schedule.warm_up {
            chain.sweep(job)?;
            job.advance(1)?;
        }
        chain.start_recording();
        *chain.parts().1 = Tally::default();
        Ok((chain, Trace::default()))
    };
    let chains = (0..schedule.chains).into_par_iter().map(warm_up);
    let mut chains: Vec<_> = chains.collect::<Result<_>>()?;
    let (mut done, mut stage) = (0, schedule.sweeps);
    let r_hat = loop {
        chains.par_iter_mut().try_for_each(|(chain, trace)| {
            (0..stage).try_for_each(|_| {
                chain.sweep(job)?;
                let graph = chain.parts().0.graph();
                let codes = graph.edges().map(|(i, j)| (i * problem.size + j) as u32);
                trace.edges.extend(codes);
                trace.edge_counts.push(graph.edge_count() as u32);
                job.advance(1)
            })
        })?;
        done += stage;
        let r_hat = split_r_hat(chains.iter().map(|(_, trace)| &trace.edge_counts[..]));
        if r_hat <= schedule.target_r_hat || done >= schedule.max_sweeps {
            break r_hat;
        }
        stage = done.div_ceil(3).min(schedule.max_sweeps - done);
        job.expect(schedule.chains * stage);
    };
    let finish = |(mut chain, trace): (Box<dyn Chain>, Trace)| Trace {
        probabilities: chain.probabilities(),
        acceptance: chain.parts().1.rate(),
        ..trace
    };
    Ok((chains.into_iter().map(finish).collect(), r_hat))
}

/// Gelman and Rubin's ratio, on the halves of the chains.
fn split_r_hat<'a>(chains: impl Iterator<Item = &'a [u32]>) -> f64 {
    let moments = |values: &[f64]| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        (mean, squares / (values.len() - 1) as f64)
    };
    let halves = chains.flat_map(|chain| chain.rchunks_exact(chain.len() / 2).take(2));
    let halves: Vec<Vec<f64>> = halves
        .map(|half| half.iter().copied().map(f64::from).collect())
        .collect();
    let (means, variances): (Vec<f64>, Vec<f64>) = halves.iter().map(|half| moments(half)).unzip();
    let (between, within) = (moments(&means).1, moments(&variances).0);
    if between == 0.0 {
        return 1.0;
    }
    (1.0 - 1.0 / halves[0].len() as f64 + between / within).sqrt()
}

fn first_fit(problem: &Problem, graph: &Graph, job: &Job) -> Result<Fit> {
    fit(problem, graph, Request::new(None, 1e-6), job)
}

/// What every chain carries: a graph, M on it, and V.
struct State<'a, T: Real = f64> {
    problem: &'a Problem<'a>,
    topology: Topology<'a>,
    precision: Precision,
    covariance: Deferred<T>,
    random: Stream,
    tally: Tally,
    sweeps: usize,
}

impl<'a, T: Real> State<'a, T> {
    /// At the maximum of the likelihood, whose misfit is also returned.
    fn new(
        problem: &'a Problem,
        topology: Topology<'a>,
        random: Stream,
        job: &Job,
    ) -> Result<(Self, f64)> {
        let mut fit = first_fit(problem, topology.graph(), job)?;
        jacobi::refine(&fit.precision, &mut fit.covariance, 1e-9, job)?;
        let state = Self {
            problem,
            topology,
            covariance: Deferred::from_dense(problem.size, &fit.covariance),
            precision: fit.precision,
            random,
            tally: Tally::default(),
            sweeps: 0,
        };
        Ok((state, fit.misfit))
    }

    /// Draws the prior's unknowns. Now and then removes the drift of V, and returns true.
    fn finish_sweep(&mut self, job: &Job) -> Result<bool> {
        self.topology.learn(Some(&mut self.random));
        self.sweeps += 1;
        let due = self.sweeps.is_multiple_of(CORRECTION_INTERVAL);
        if due {
            let mut covariance = self.covariance.flatten();
            jacobi::refine(&self.precision, &mut covariance, 1e-9, job)?;
            self.covariance = Deferred::from_dense(self.problem.size, &covariance);
        }
        Ok(due)
    }

    /// The Metropolis decision. A ratio that is not a number is a rejection.
    fn accepts(&mut self, log_ratio: f64) -> bool {
        self.random.random::<f64>().ln() < log_ratio
    }
}

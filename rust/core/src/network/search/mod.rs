//! The search for the edge set of least H(E).

mod greedy;
mod pseudo;
mod scores;

use rayon::prelude::*;

use super::fit::{Fit, Request, fit};
use super::sample::{Chain, Metropolis};
use super::{Problem, Topology};
use crate::Result;
use crate::runtime::{Job, random::stream};

const FINAL_TEMPERATURE: f64 = 0.1;

pub struct Found<'a> {
    pub topology: Topology<'a>,
    pub fit: Fit,
    pub energy: f64,
    /// For every pair, row-major, an estimate of H without its edge less H with it.
    pub scores: Vec<f32>,
}

impl<'a> Found<'a> {
    fn new(problem: &Problem, mut topology: Topology<'a>, fit: Fit, scores: Vec<f32>) -> Self {
        topology.learn_afresh();
        Self {
            energy: problem.energy(fit.misfit, &topology),
            topology,
            fit,
            scores,
        }
    }
}

/// Climbs the pseudo-likelihood, which needs no inverse, and then H(E) itself if the graph has at
/// most `full_limit` edges.
pub fn greedy<'a>(
    problem: &Problem,
    mut topology: Topology<'a>,
    full_limit: Option<usize>,
    job: &Job,
) -> Result<Found<'a>> {
    let lenient = &pseudo::lenient(problem);
    pseudo::climb(lenient, &mut topology, job)?;
    if full_limit.is_some_and(|limit| topology.graph().edge_count() <= limit) {
        return greedy::descend(problem, topology, job);
    }
    let request = Request::new(None, problem.tolerance).precision_only();
    let (fit, scores) = rayon::join(
        || fit(problem, topology.graph(), request, job),
        || scores::pseudo(lenient, &topology, job),
    );
    Ok(Found::new(problem, topology, fit?, scores?))
}

/// Cools several Metropolis chains from `start`, finishes each greedily, and keeps the best graph,
/// which may be the start. Also returns each chain's acceptance rate.
pub fn anneal<'a>(
    problem: &'a Problem,
    start: Topology<'a>,
    chains: usize,
    sweeps: usize,
    seed: u64,
    job: &Job,
) -> Result<(Found<'a>, Vec<f64>)> {
    job.expect(chains * sweeps);
    let mut best = greedy::descend(problem, start, job)?;
    let cool = |unit: usize| {
        let random = stream(seed, unit as u64);
        let mut chain = Metropolis::new(problem, best.topology.clone(), random, job)?;
        for sweep in 0..sweeps {
            // The square spends most of the time warm, where the graph still moves.
            chain.temperature = FINAL_TEMPERATURE.powf((sweep as f64 / sweeps as f64).powi(2));
            chain.sweep(job)?;
            job.advance(1)?;
        }
        Ok((chain.parts().1.rate(), chain.into_topology()))
    };
    let cooled: Vec<_> = (0..chains)
        .into_par_iter()
        .map(cool)
        .collect::<Result<_>>()?;
    let mut acceptance = Vec::new();
    for (rate, topology) in cooled {
        let found = greedy::descend(problem, topology, job)?;
        if found.energy < best.energy {
            best = found;
        }
        acceptance.push(rate);
    }
    Ok((best, acceptance))
}

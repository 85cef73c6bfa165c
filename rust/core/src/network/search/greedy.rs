//! The poster's greedy strategy, with removals: flip the pairs of largest defect, many at a time.

use std::collections::HashSet;

use super::{Found, scores};
use crate::Result;
use crate::network::fit::{Request, fit};
use crate::network::{Graph, Problem, Topology};
use crate::runtime::Job;

/// The error in H is of second order in this.
const SEARCH_TOLERANCE: f64 = 1e-3;
/// The least estimated gain that is worth a fit.
const MARGIN: f32 = 0.02;
/// Two nodes correlated more than this can stand in for each other at the end of an edge.
const ALIKE: f64 = 0.3;

type Pair = (usize, usize);

/// Every accepted batch lowers H, so the search ends.
pub fn descend<'a>(problem: &Problem, mut topology: Topology<'a>, job: &Job) -> Result<Found<'a>> {
    let request = |warm| Request::new(warm, SEARCH_TOLERANCE);
    let mut current = fit(problem, topology.graph(), request(None), job)?;
    let mut refused: HashSet<Pair> = HashSet::new();
    let mut limit = usize::MAX;
    let scores = 'search: loop {
        topology.learn(None);
        let energy = problem.energy(current.misfit, &topology);
        let scores = scores::full(problem, &topology, &current.covariance, job)?;
        let mut flips = promising(topology.graph(), &scores);
        loop {
            flips.retain(|pair| !refused.contains(pair));
            let batch = independent(&topology, &current.covariance, &flips, limit);
            if batch.is_empty() {
                break 'search scores;
            }
            let mut trial = topology.clone();
            for &(i, j) in &batch {
                trial.flip(i, j);
            }
            let request = Request::new(Some(&current), SEARCH_TOLERANCE);
            let refit = fit(problem, trial.graph(), request, job);
            job.check()?;
            if let Ok(refit) = refit
                && problem.energy(refit.misfit, &trial) < energy - 1e-3
            {
                (topology, current) = (trial, refit);
                limit = limit.saturating_mul(2);
                break;
            }
            if let [single] = batch[..] {
                refused.insert(single);
            }
            limit = batch.len().div_ceil(2);
        }
    };
    let request = Request::new(Some(&current), problem.tolerance).precision_only();
    let fit = fit(problem, topology.graph(), request, job)?;
    Ok(Found::new(problem, topology, fit, scores))
}

/// The flips that are expected to lower H, the best first.
fn promising(graph: &Graph, scores: &[f32]) -> Vec<Pair> {
    let size = graph.size();
    let removals = graph.edges().map(|(i, j)| (-scores[i * size + j], i, j));
    let mut flips: Vec<_> = removals.filter(|flip| flip.0 > MARGIN).collect();
    for (i, row) in scores.chunks_exact(size).enumerate() {
        let high = (i + 1..size).filter(|&j| row[j] > MARGIN && !graph.contains(i, j));
        flips.extend(high.map(|j| (row[j], i, j)));
    }
    flips.sort_by(|a, b| b.0.total_cmp(&a.0));
    flips.into_iter().map(|(_, i, j)| (i, j)).collect()
}

/// Up to `limit` of the flips, skipping any that may do the same job as an earlier one.
fn independent(topology: &Topology, covariance: &[f64], flips: &[Pair], limit: usize) -> Vec<Pair> {
    let graph = topology.graph();
    let alike = |i: usize, j: usize| covariance[i * graph.size() + j].abs() > ALIKE;
    let mut partners: Vec<Vec<usize>> = vec![Vec::new(); graph.size()];
    let mut batch = Vec::new();
    for &(i, j) in flips {
        let clashes = |(i, j): Pair| {
            let full = graph.degree(i) + partners[i].len() >= topology.prior.max_degree;
            let near = |&k: &usize| alike(i, k) && partners[k].iter().any(|&l| alike(j, l));
            (full && !graph.contains(i, j)) || near(&i) || graph.neighbours(i).iter().any(near)
        };
        if batch.len() < limit && !clashes((i, j)) && !clashes((j, i)) {
            partners[i].push(j);
            partners[j].push(i);
            batch.push((i, j));
        }
    }
    batch
}

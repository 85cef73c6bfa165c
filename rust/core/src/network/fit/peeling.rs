//! The default fit. A node whose neighbours are all joined to one another is a plain regression on
//! them, and is peeled off. Only the cores that remain, if any, need iteration.

use rayon::prelude::*;

use super::nodewise::Core;
use super::{Fit, Request};
use crate::network::algebra::{Regression, map_mirrored};
use crate::network::{Graph, Precision, Problem};
use crate::real::add_scaled;
use crate::runtime::Job;
use crate::{Error, Result};

/// A node as a linear function of nodes peeled later or never, plus noise.
struct Peeled {
    node: usize,
    parents: Vec<(usize, f64)>,
    residual: f64,
}

pub fn fit(problem: &Problem, graph: &Graph, request: Request, job: &Job) -> Result<Fit> {
    let mut is_peeled = vec![false; problem.size];
    let peeled = peel(problem, graph, &mut is_peeled, job)?;
    let cores = graph.components(is_peeled);
    let cores: Vec<Core> = cores
        .into_par_iter()
        .with_min_len(4)
        .map(|nodes| Core::fit(problem, graph, nodes, request, job))
        .collect::<Result<_>>()?;

    let mut precision = Precision::from_diagonal(vec![0.0; problem.size]);
    for core in &cores {
        core.add_to(&mut precision);
    }
    for peeled in &peeled {
        let terms = || peeled.parents.iter().copied().chain([(peeled.node, -1.0)]);
        for (place, (i, a)) in terms().enumerate() {
            for (j, b) in terms().take(place + 1) {
                precision.add(i, j, a * b / peeled.residual);
            }
        }
    }
    let mut converged = cores.iter().all(|core| core.converged);
    let iterations = cores.iter().map(|core| core.sweeps).max().unwrap_or(0);
    let covariance = || match request.with_covariance {
        true => covariance(problem.size, cores, &peeled),
        false => Vec::new(),
    };
    let (covariance, mut misfit) = rayon::join(covariance, || precision.misfit(problem, job));
    // Stopped short, the regressions may disagree enough to leave M indefinite.
    for inflation in (-8..8).map(|power| 10f64.powi(power)) {
        if let Some(misfit) = misfit? {
            return Ok(Fit {
                precision,
                covariance,
                misfit,
                iterations,
                converged,
            });
        }
        converged = false;
        for entry in &mut precision.diagonal {
            *entry *= 1.0 + inflation;
        }
        misfit = precision.misfit(problem, job);
    }
    Err(Error::NoMaximum)
}

fn peel(
    problem: &Problem,
    graph: &Graph,
    is_peeled: &mut [bool],
    job: &Job,
) -> Result<Vec<Peeled>> {
    let mut waiting: Vec<usize> = (0..problem.size).collect();
    let (mut peeled, mut parents) = (Vec::new(), Vec::new());
    while let Some(node) = waiting.pop() {
        if is_peeled[node] {
            continue;
        }
        job.check()?;
        parents.clear();
        parents.extend(graph.neighbours(node).iter().filter(|&&k| !is_peeled[k]));
        let joined = |(a, &i): (usize, &usize)| parents[..a].iter().all(|&j| graph.contains(i, j));
        if parents.iter().enumerate().all(joined) {
            let regression = Regression::on(&parents, problem.correlation, problem.row(node))
                .ok_or(Error::NoMaximum)?;
            let coefficients = regression.coefficients();
            peeled.push(Peeled {
                node,
                parents: parents.iter().copied().zip(coefficients).collect(),
                residual: regression.residual(),
            });
            is_peeled[node] = true;
            waiting.extend(&parents);
        }
    }
    Ok(peeled)
}

/// V = A C A', where C holds the cores and the peeled nodes' noise, and A the regressions.
fn covariance(size: usize, cores: Vec<Core>, peeled: &[Peeled]) -> Vec<f64> {
    let mut matrix = vec![0.0; size * size];
    for core in cores {
        core.scatter(&mut matrix, size);
    }
    for peeled in peeled {
        matrix[peeled.node * (size + 1)] = peeled.residual;
    }
    let regress = |matrix: &mut [f64]| {
        for peeled in peeled.iter().rev() {
            for &(parent, coefficient) in &peeled.parents {
                let rows = [peeled.node, parent].map(|node| node * size..(node + 1) * size);
                let [row, parent] = matrix
                    .get_disjoint_mut(rows)
                    .expect("no node is its parent");
                add_scaled(row, coefficient, parent);
            }
        }
    };
    regress(&mut matrix);
    map_mirrored(&mut matrix, size, |lower, upper| (upper, lower));
    regress(&mut matrix);
    matrix
}

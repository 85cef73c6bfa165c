//! The poster's fit: gradient descent on M, with V from warm-started Jacobi iteration.
//!
//! The gradient is the defect S - V on E. A fixed step along it takes thousands of iterations or
//! leaves the positive-definite cone, so the step is rescaled (limited-memory BFGS) and searched.

use super::{Fit, Request};
use crate::lbfgs::History;
use crate::network::{Graph, Precision, Problem, jacobi};
use crate::real::dot;
use crate::runtime::Job;
use crate::{Error, Result};

const MAX_STEPS: usize = 5000;
const HISTORY: usize = 12;

pub fn fit(problem: &Problem, graph: &Graph, request: Request, job: &Job) -> Result<Fit> {
    let size = problem.size;
    let entries: Vec<(usize, usize)> = (0..size).map(|i| (i, i)).chain(graph.edges()).collect();
    let (mut precision, mut covariance) = start(graph, request);
    let mut misfit = precision.misfit(problem, job)?.ok_or(Error::NoMaximum)?;
    let mut history = History::new(HISTORY);
    let mut last: Option<(Vec<f64>, Vec<f64>)> = None;
    let (mut iterations, mut converged) = (0, false);
    let inverse_tolerance = (request.tolerance * 1e-4).min(1e-9);
    loop {
        match jacobi::refine(&precision, &mut covariance, inverse_tolerance, job) {
            Err(Error::NoInverse) => return Err(Error::NoMaximum),
            other => other?,
        };
        let slope = |&(i, j): &(usize, usize)| {
            copies(i, j) * (problem.row(i)[j] - covariance[i * size + j])
        };
        let gradient: Vec<f64> = entries.iter().map(slope).collect();
        if let Some((step, before)) = last.take() {
            history.push(step, &before, &gradient);
        }
        let rescale = |vector: &[f64]| sandwich(&precision, &entries, vector);
        converged |= dot(&gradient, &rescale(&gradient)) < request.tolerance.powi(2);
        if converged || iterations == MAX_STEPS {
            break;
        }
        let mut step = history.uphill(&gradient, rescale);
        step.iter_mut().for_each(|value| *value = -*value);
        let mut found = None;
        for _ in 0..60 {
            let mut trial = precision.clone();
            for (&(i, j), &change) in entries.iter().zip(&step) {
                trial.add(i, j, change);
            }
            let rounding = 1e-14 * trial.diagonal.iter().sum::<f64>();
            let enough = misfit + 1e-4 * dot(&gradient, &step) + rounding;
            if let Some(lower) = trial.misfit(problem, job)?.filter(|&new| new <= enough) {
                found = Some((trial, lower));
                break;
            }
            step.iter_mut().for_each(|value| *value /= 2.0);
        }
        let Some(next) = found else { break };
        (precision, misfit) = next;
        last = Some((step, gradient));
        iterations += 1;
    }
    Ok(Fit {
        precision,
        covariance,
        misfit,
        iterations,
        converged,
    })
}

fn copies(i: usize, j: usize) -> f64 {
    if i == j { 1.0 } else { 2.0 }
}

/// A positive-definite M on the graph, and a guess at its inverse.
fn start(graph: &Graph, request: Request) -> (Precision, Vec<f64>) {
    let size = graph.size();
    let (mut precision, covariance) = match request.warm {
        Some((precision, covariance)) => (precision.clone(), covariance.to_vec()),
        None => (
            Precision::from_diagonal(vec![1.0; size]),
            vec![0.0; size * size],
        ),
    };
    for (i, j, coupling) in Vec::from_iter(precision.couplings()) {
        if !graph.contains(i, j) {
            // Together these changes add a positive semidefinite matrix.
            precision.remove(i, j);
            precision.add(i, i, coupling.abs());
            precision.add(j, j, coupling.abs());
        }
    }
    (precision, covariance)
}

/// M G M on the entries: Newton's step for the gradient G if every entry of M were free.
fn sandwich(precision: &Precision, entries: &[(usize, usize)], gradient: &[f64]) -> Vec<f64> {
    let size = precision.size();
    let mut middle = Precision::from_diagonal(vec![0.0; size]);
    for (&(i, j), value) in entries.iter().zip(gradient) {
        middle.add(i, j, value / copies(i, j));
    }
    let (mut product, mut current) = (vec![0.0; size], None);
    let entry = |&(i, j): &(usize, usize)| {
        if current.replace(i) != Some(i) {
            product.fill(0.0);
            for (k, outer) in whole_row(precision, i) {
                whole_row(&middle, k).for_each(|(l, inner)| product[l] += outer * inner);
            }
        }
        let terms = whole_row(precision, j).map(|(l, outer)| product[l] * outer);
        terms.sum()
    };
    entries.iter().map(entry).collect()
}

fn whole_row(matrix: &Precision, node: usize) -> impl Iterator<Item = (usize, f64)> {
    let diagonal = (node, matrix.diagonal[node]);
    matrix.row(node).iter().copied().chain([diagonal])
}

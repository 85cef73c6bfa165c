//! The node-wise fit of one connected core: β = V_NN⁻¹ S_Ni, then V_·i = V_·N β.
//!
//! Each step maximises det V over one row, where the objective is a quadratic. So a step may be
//! stretched by any factor below 2 and still gain, which speeds up strongly correlated data.

use rayon::prelude::*;

use super::Request;
use crate::network::algebra::{Cholesky, Regression};
use crate::network::{Graph, Precision, Problem};
use crate::runtime::{Job, simd::dispatch};
use crate::{Error, Result};

const MAX_SWEEPS: usize = 2000;
/// Rows updated between two copies into their columns.
const BLOCK: usize = 64;
/// Rows that take their share of those columns together.
const TILE: usize = 16;
/// Products in one row's update that pay for a second thread.
const PARALLEL_WORK: usize = 12_000;
const LANES: usize = 16;

pub struct Core {
    nodes: Vec<usize>,
    rows: Vec<Row>,
    /// V on `nodes`, with rows `stride` apart.
    covariance: Vec<f64>,
    stride: usize,
    pub sweeps: usize,
    pub converged: bool,
}

struct Row {
    /// Places in `Core::nodes`.
    neighbours: Vec<usize>,
    observed: Vec<f64>,
    coefficients: Vec<f64>,
    residual: f64,
}

impl Core {
    pub fn fit(
        problem: &Problem,
        graph: &Graph,
        nodes: Vec<usize>,
        request: Request,
        job: &Job,
    ) -> Result<Self> {
        let mut place = vec![None; problem.size];
        for (index, &node) in nodes.iter().enumerate() {
            place[node] = Some(index);
        }
        let row = |&i: &usize| {
            let inside = graph.neighbours(i).iter();
            let inside = inside.filter_map(|&j| Some((place[j]?, problem.row(i)[j])));
            let (neighbours, observed) = inside.unzip();
            Row {
                neighbours,
                observed,
                coefficients: Vec::new(),
                residual: 1.0,
            }
        };
        // An odd number of chunks keeps a column from falling into one set of the cache.
        let stride = (nodes.len().div_ceil(LANES) | 1) * LANES;
        let mut core = Self {
            rows: nodes.iter().map(row).collect(),
            covariance: vec![0.0; nodes.len() * stride],
            stride,
            nodes,
            sweeps: 0,
            converged: false,
        };
        // A new edge can contradict a warm start. S itself contradicts none.
        let warm = request.warm.map(|(_, covariance)| covariance);
        for start in warm.into_iter().chain([problem.correlation]) {
            core.gather(start, problem.size);
            if core.iterate(request.tolerance, job)? {
                return Ok(core);
            }
        }
        Err(Error::NoMaximum)
    }

    pub fn add_to(&self, precision: &mut Precision) {
        for (&i, row) in self.nodes.iter().zip(&self.rows) {
            precision.add(i, i, 1.0 / row.residual);
            for (&k, coefficient) in row.neighbours.iter().zip(&row.coefficients) {
                precision.add(i, self.nodes[k], -0.5 * coefficient / row.residual);
            }
        }
    }

    pub fn scatter(&self, matrix: &mut [f64], size: usize) {
        for (&i, values) in self.nodes.iter().zip(self.covariance.chunks(self.stride)) {
            let row = &mut matrix[i * size..][..size];
            for (&j, value) in self.nodes.iter().zip(values) {
                row[j] = *value;
            }
        }
    }

    fn gather(&mut self, matrix: &[f64], size: usize) {
        let rows = self.covariance.par_chunks_mut(self.stride).zip(&self.nodes);
        rows.with_min_len(128).for_each(|(values, &i)| {
            let row = &matrix[i * size..][..size];
            for (value, &j) in values.iter_mut().zip(&self.nodes) {
                *value = row[j];
            }
        });
    }

    /// Returns false if V did not stay positive definite.
    fn iterate(&mut self, tolerance: f64, job: &Job) -> Result<bool> {
        let (mut stretch, mut previous, mut held) = (1.0, f64::INFINITY, 0);
        self.sweeps = 0;
        while self.sweeps < MAX_SWEEPS && !self.converged {
            let Some((largest, total)) = self.sweep(stretch, job)? else {
                return Ok(false);
            };
            self.sweeps += 1;
            self.converged = largest < tolerance;
            // Young's relation gives the best stretch from the rate seen under the present one.
            let rate = total / previous;
            (previous, held) = (total, held + 1);
            if held >= 3 && rate < 1.0 && rate > (stretch - 1.0f64).powf(0.65) {
                let plain_rate = (rate + stretch - 1.0).powi(2) / (rate * stretch * stretch);
                let best = 2.0 / (1.0 + (1.0 - plain_rate).max(0.0).sqrt());
                (stretch, held) = (best.min(1.0 + stretch / 2.0).min(1.95), 0);
            }
        }
        Ok(true)
    }

    /// Returns the largest change in a row, and the sum of those over the rows.
    fn sweep(&mut self, stretch: f64, job: &Job) -> Result<Option<(f64, f64)>> {
        let (size, stride) = (self.nodes.len(), self.stride);
        let (mut largest, mut total) = (0.0f64, 0.0);
        for first in (0..size).step_by(BLOCK) {
            job.check()?;
            let end = size.min(first + BLOCK);
            for i in first..end {
                let Some(change) = self.update(i, first..end, stretch) else {
                    return Ok(None);
                };
                largest = largest.max(change);
                total += change;
            }
            let (above, rest) = self.covariance.split_at_mut(first * stride);
            let (block, below) = rest.split_at_mut((end - first) * stride);
            for (rows, offset) in [(above, 0), (below, end)] {
                let tiles = rows.par_chunks_mut(TILE * stride).enumerate();
                tiles.with_min_len(64).for_each(|(tile, rows)| {
                    let left = offset + tile * TILE;
                    let mut turned = [[0.0; BLOCK]; TILE];
                    for (place, source) in block.chunks_exact(stride).take(BLOCK).enumerate() {
                        for (row, value) in turned.iter_mut().zip(&source[left..]) {
                            row[place] = *value;
                        }
                    }
                    for (row, values) in rows.chunks_exact_mut(stride).zip(&turned) {
                        row[first..end].copy_from_slice(&values[..end - first]);
                    }
                });
            }
        }
        Ok(Some((largest, total)))
    }

    /// Updates row `i`. Outside the block, the columns of its rows before `i` are out of date.
    fn update(&mut self, i: usize, block: std::ops::Range<usize>, stretch: f64) -> Option<f64> {
        let (row, matrix, stride) = (&mut self.rows[i], &mut self.covariance, self.stride);
        let neighbours = &row.neighbours;
        for &k in neighbours {
            for j in block.start..i {
                matrix[k * stride + j] = matrix[j * stride + k];
            }
        }
        let gram = |a: usize, b: usize| matrix[neighbours[a] * stride + neighbours[b]];
        let factor = Cholesky::new(neighbours.len(), gram)?;
        let regression = Regression::new(factor, row.observed.iter().copied());
        row.residual = Some(regression.residual()).filter(|&residual| residual > 1e-11)?;
        row.coefficients = regression.coefficients();

        let (above, rest) = matrix.split_at_mut(i * stride);
        let (own, below) = rest.split_at_mut(stride);
        let source = |&k: &usize| match k.checked_sub(i + 1) {
            None => &above[k * stride..][..stride],
            Some(k) => &below[k * stride..][..stride],
        };
        let sources: Vec<&[f64]> = neighbours.iter().map(source).collect();
        // The diagonal is fixed, and must not count as a change.
        let terms = sources.iter().zip(&row.coefficients);
        own[i] = terms.map(|(source, weight)| weight * source[i]).sum();
        let relax = |part: &mut [f64], start: usize| {
            dispatch(
                #[inline(always)]
                || relax(part, start, &sources, &row.coefficients, stretch),
            )
        };
        let change = if sources.len() * stride < PARALLEL_WORK {
            relax(own, 0)
        } else {
            let middle = stride / LANES / 2 * LANES;
            let (left, right) = own.split_at_mut(middle);
            let (left, right) = rayon::join(|| relax(left, 0), || relax(right, middle));
            left.max(right)
        };
        own[i] = 1.0;
        for j in block {
            matrix[j * stride + i] = matrix[i * stride + j];
        }
        Some(change / row.residual)
    }
}

/// Moves `part` towards the weighted sum of the sources. Returns the largest distance to it.
#[inline(always)]
fn relax(part: &mut [f64], start: usize, sources: &[&[f64]], weights: &[f64], stretch: f64) -> f64 {
    let mut largest = [0.0; LANES];
    for (chunk, values) in part.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let old = *values;
        let mut step = [0.0; LANES];
        for (source, weight) in sources.iter().zip(weights) {
            let source = &source[start + chunk * LANES..][..LANES];
            for lane in 0..LANES {
                step[lane] += weight * source[lane];
            }
        }
        for lane in 0..LANES {
            let step = step[lane] - old[lane];
            values[lane] = old[lane] + stretch * step;
            let distance = step.abs();
            largest[lane] = if distance > largest[lane] {
                distance
            } else {
                largest[lane]
            };
        }
    }
    largest.into_iter().fold(0.0, f64::max)
}

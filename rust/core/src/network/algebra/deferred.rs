//! A dense symmetric matrix whose rank-one updates wait until several can be applied in one pass.
//!
//! One update alone is bound by memory; a batch runs at the speed of a matrix product. Until then
//! an update can also be taken back for nothing, which a rejected proposal needs.

use rayon::prelude::*;

use super::map_mirrored;
use crate::Result;
use crate::runtime::{Job, simd::vectorized};

const WIDTH: usize = 8;
const HEIGHT: usize = 4;
const PARALLEL_SIZE: usize = 1500;

type Lanes = [f64; WIDTH];

#[derive(Debug, Clone)]
struct Panel {
    /// `WIDTH` columns, from the diagonal block downwards.
    rows: Vec<Lanes>,
    /// This panel's share of the two vectors of each waiting update.
    left: Vec<Lanes>,
    right: Vec<Lanes>,
}

#[derive(Debug, Clone)]
pub struct Deferred {
    panels: Vec<Panel>,
    diagonal: Vec<f64>,
    /// Panels before this one are no longer kept up to date.
    first: usize,
}

/// A state to return to.
pub struct Mark {
    waiting: usize,
    diagonal: Vec<f64>,
}

impl Deferred {
    /// Entries above the diagonal are ignored.
    pub fn from_entries(size: usize, entries: impl Iterator<Item = (usize, usize, f64)>) -> Self {
        let count = size.div_ceil(WIDTH);
        let panel = |index| Panel {
            rows: vec![[0.0; WIDTH]; (count - index) * WIDTH],
            left: Vec::new(),
            right: Vec::new(),
        };
        let mut panels: Vec<Panel> = (0..count).map(panel).collect();
        let mut diagonal = vec![0.0; size];
        entries.for_each(|(i, j, value)| {
            if i >= j {
                panels[j / WIDTH].rows[i - j / WIDTH * WIDTH][j % WIDTH] = value;
            }
            if i == j {
                diagonal[i] = value;
            }
        });
        Self {
            panels,
            diagonal,
            first: 0,
        }
    }

    pub fn from_dense(size: usize, matrix: &[f64]) -> Self {
        let lower = (0..size).flat_map(|i| (0..=i).map(move |j| (i, j, matrix[i * size + j])));
        Self::from_entries(size, lower)
    }

    pub fn to_dense(&mut self) -> Vec<f64> {
        self.apply();
        let size = self.diagonal.len();
        let mut matrix = vec![0.0; size * size];
        for (index, panel) in self.panels.iter().enumerate() {
            let left = index * WIDTH;
            for (row, lanes) in matrix.chunks_exact_mut(size).skip(left).zip(&panel.rows) {
                copy_lanes(&mut row[left..], lanes);
            }
        }
        map_mirrored(&mut matrix, size, |lower, _| (lower, lower));
        matrix
    }

    pub fn diagonal(&self) -> &[f64] {
        &self.diagonal
    }

    /// Adds `factor` * `left` * `right`'. The updates must sum to a symmetric matrix before a read.
    pub fn push(&mut self, factor: f64, left: &[f64], right: &[f64]) {
        let chunks = left.chunks(WIDTH).zip(right.chunks(WIDTH));
        for (panel, (left, right)) in self.panels.iter_mut().zip(chunks) {
            let (mut a, mut b) = ([0.0; WIDTH], [0.0; WIDTH]);
            copy_lanes(&mut a, left);
            copy_lanes(&mut b, right);
            panel.left.push(a.map(|value| factor * value));
            panel.right.push(b);
        }
        for (entry, (left, right)) in self.diagonal.iter_mut().zip(left.iter().zip(right)) {
            *entry += factor * left * right;
        }
    }

    pub fn waiting(&self) -> usize {
        self.panels.first().map_or(0, |panel| panel.left.len())
    }

    /// Valid until the waiting updates are applied.
    pub fn mark(&self) -> Mark {
        Mark {
            waiting: self.waiting(),
            diagonal: self.diagonal.clone(),
        }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        self.diagonal = mark.diagonal;
        for panel in &mut self.panels {
            panel.left.truncate(mark.waiting);
            panel.right.truncate(mark.waiting);
        }
    }

    /// The rows of these nodes, waiting updates included.
    pub fn rows(&self, nodes: &[usize]) -> Vec<Vec<f64>> {
        let mut rows: Vec<Vec<f64>> = nodes.iter().map(|&node| self.stored_row(node)).collect();
        for (nodes, rows) in nodes.chunks(HEIGHT).zip(rows.chunks_mut(HEIGHT)) {
            let mut factors = vec![[0.0; HEIGHT]; self.waiting()];
            for (place, node) in nodes.iter().enumerate() {
                for (factor, lanes) in factors.iter_mut().zip(&self.panels[node / WIDTH].left) {
                    factor[place] = lanes[node % WIDTH];
                }
            }
            vectorized(
                #[inline(always)]
                || {
                    for (index, panel) in self.panels.iter().enumerate().skip(self.first) {
                        let tile = product(&factors, &panel.right);
                        for (row, lanes) in rows.iter_mut().zip(&tile) {
                            add_lanes(&mut row.as_chunks_mut().0[index], lanes);
                        }
                    }
                },
            );
        }
        for row in &mut rows {
            row.truncate(self.diagonal.len());
        }
        rows
    }

    /// Applies the waiting updates if there are enough to pay for a pass.
    pub fn settle(&mut self) {
        if self.waiting() >= (self.diagonal.len() / 16).clamp(8, 32) {
            self.apply();
        }
    }

    /// By elimination. `None` unless the matrix is positive definite.
    pub fn log_determinant(mut self, job: &Job) -> Result<Option<f64>> {
        let mut total = 0.0;
        let nodes: Vec<usize> = (0..self.diagonal.len()).collect();
        for nodes in nodes.chunks(HEIGHT) {
            job.check()?;
            self.first = nodes[0] / WIDTH;
            self.settle();
            let mut rows = self.rows(nodes);
            for (place, &node) in nodes.iter().enumerate() {
                let (row, later) = rows[place..]
                    .split_first_mut()
                    .expect("a row for each node");
                let pivot = row[node];
                if pivot <= 0.0 || pivot.is_nan() {
                    return Ok(None);
                }
                total += pivot.ln();
                for other in later {
                    let factor = -other[node] / pivot;
                    super::add_scaled(other, factor, row);
                }
                self.push(-1.0 / pivot, row, row);
            }
        }
        Ok(Some(total))
    }

    fn stored_row(&self, node: usize) -> Vec<f64> {
        let (own, lane) = (node / WIDTH, node % WIDTH);
        let mut row = Vec::with_capacity(self.panels.len() * WIDTH);
        for (index, panel) in self.panels[..=own].iter().enumerate() {
            row.extend_from_slice(&panel.rows[node - index * WIDTH]);
        }
        row.truncate(node);
        let below = &self.panels[own].rows[lane..];
        row.extend(below.iter().map(|lanes| lanes[lane]));
        row
    }

    fn apply(&mut self) {
        let waiting = self.waiting();
        if waiting == 0 {
            return;
        }
        let mut factors: Vec<[f64; HEIGHT]> = Vec::new();
        for panel in &self.panels {
            for half in 0..WIDTH / HEIGHT {
                factors.extend(panel.left.iter().map(|lanes| lanes.as_chunks().0[half]));
            }
        }
        let update = |(index, panel): (usize, &mut Panel)| {
            let factors = factors[index * (WIDTH / HEIGHT) * waiting..].chunks_exact(waiting);
            let Panel { rows, right, .. } = panel;
            vectorized(
                #[inline(always)]
                || {
                    for (rows, factors) in rows.as_chunks_mut::<HEIGHT>().0.iter_mut().zip(factors)
                    {
                        for (row, lanes) in rows.iter_mut().zip(&product(factors, right)) {
                            add_lanes(row, lanes);
                        }
                    }
                },
            );
        };
        let (first, panels) = (self.first, &mut self.panels);
        if (panels.len() - first) * WIDTH >= PARALLEL_SIZE {
            let panels = panels.par_iter_mut().enumerate().skip(first);
            panels.with_max_len(16).for_each(update);
        } else {
            panels.iter_mut().enumerate().skip(first).for_each(update);
        }
        for panel in &mut self.panels {
            panel.left.clear();
            panel.right.clear();
        }
    }
}

#[inline(always)]
fn product(factors: &[[f64; HEIGHT]], right: &[Lanes]) -> [Lanes; HEIGHT] {
    let mut tile = [[0.0; WIDTH]; HEIGHT];
    for (factors, right) in factors.iter().zip(right) {
        for row in 0..HEIGHT {
            for lane in 0..WIDTH {
                tile[row][lane] += factors[row] * right[lane];
            }
        }
    }
    tile
}

#[inline(always)]
fn add_lanes(sum: &mut Lanes, lanes: &Lanes) {
    *sum = std::array::from_fn(|lane| sum[lane] + lanes[lane]);
}

/// Copies `WIDTH` values, or as many as both sides hold.
#[inline(always)]
fn copy_lanes(to: &mut [f64], from: &[f64]) {
    match (to.first_chunk_mut::<WIDTH>(), from.first_chunk()) {
        (Some(to), Some(from)) => *to = *from,
        _ => to.iter_mut().zip(from).for_each(|(to, from)| *to = *from),
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::super::Cholesky;
    use super::*;
    use crate::runtime::random::stream;

    #[test]
    fn follows_a_plain_matrix_through_updates_and_roll_backs() {
        let mut random = stream(0, 0);
        for size in [1, 7, 8, 29] {
            let identity = (0..size * size).map(|cell| f64::from(cell % (size + 1) == 0));
            let mut plain: Vec<f64> = identity.collect();
            let mut deferred = Deferred::from_dense(size, &plain);
            for step in 0..50 {
                let vector: Vec<f64> = (0..size).map(|_| random.random()).collect();
                let mark = deferred.mark();
                deferred.push(0.5, &vector, &vector);
                if step % 3 == 0 {
                    deferred.roll_back(mark);
                } else {
                    for (cell, entry) in plain.iter_mut().enumerate() {
                        *entry += 0.5 * vector[cell / size] * vector[cell % size];
                    }
                }
                deferred.settle();
                let rows = deferred.rows(&Vec::from_iter(0..size)).concat();
                assert!(rows.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-12));
            }
            let expected = Cholesky::new(size, |a, b| plain[a * size + b]).unwrap();
            let found = deferred.log_determinant(&Job::default()).unwrap().unwrap();
            assert!((found - expected.log_determinant()).abs() < 1e-10);
        }
    }
}

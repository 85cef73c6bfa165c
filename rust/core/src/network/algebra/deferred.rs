//! A dense symmetric matrix whose rank-one updates wait until several can be applied in one pass.
//!
//! One update alone is bound by memory; a batch runs at the speed of a matrix product. Until then
//! an update can also be taken back for nothing, which a rejected proposal needs.

use rayon::prelude::*;

use super::map_mirrored;
use crate::Result;
use crate::real::{Real, add_scaled};
use crate::runtime::{Job, simd::dispatch};

/// Rows that are computed together.
const HEIGHT: usize = 4;
const PARALLEL_SIZE: usize = 1500;

#[derive(Clone)]
struct Panel<T: Real> {
    /// `T::WIDTH` columns, from the diagonal block downwards.
    rows: Vec<T::Lanes>,
    /// This panel's share of the two vectors of each waiting update.
    left: Vec<T::Lanes>,
    right: Vec<T::Lanes>,
}

#[derive(Clone)]
pub struct Deferred<T: Real = f64> {
    panels: Vec<Panel<T>>,
    diagonal: Vec<f64>,
    /// Panels before this one are no longer kept up to date.
    first: usize,
}

/// A state to return to.
pub struct Mark {
    waiting: usize,
    diagonal: Vec<f64>,
}

impl<T: Real> Deferred<T> {
    /// Entries above the diagonal are ignored.
    pub fn from_entries(size: usize, entries: impl Iterator<Item = (usize, usize, f64)>) -> Self {
        let count = size.div_ceil(T::WIDTH);
        let panel = |index| Panel {
            rows: vec![T::Lanes::default(); (count - index) * T::WIDTH],
            left: Vec::new(),
            right: Vec::new(),
        };
        let mut panels: Vec<Panel<T>> = (0..count).map(panel).collect();
        let mut diagonal = vec![0.0; size];
        entries.for_each(|(i, j, value)| {
            let (panel, lane) = (j / T::WIDTH, j % T::WIDTH);
            if i >= j {
                panels[panel].rows[i - panel * T::WIDTH][lane] = T::nearest(value);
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

    /// Applies the waiting updates, and returns the matrix row-major.
    pub fn flatten(&mut self) -> Vec<f64> {
        self.apply();
        let size = self.diagonal.len();
        let mut matrix = vec![0.0; size * size];
        for (index, panel) in self.panels.iter().enumerate() {
            let left = index * T::WIDTH;
            for (row, lanes) in matrix.chunks_exact_mut(size).skip(left).zip(&panel.rows) {
                for (entry, &value) in row[left..].iter_mut().zip(lanes.as_ref()) {
                    *entry = value.into();
                }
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
        dispatch(
            #[inline(always)]
            || {
                let chunks = left.chunks(T::WIDTH).zip(right.chunks(T::WIDTH));
                for (panel, (left, right)) in self.panels.iter_mut().zip(chunks) {
                    panel.left.push(scaled_lanes::<T>(factor, left));
                    panel.right.push(scaled_lanes::<T>(1.0, right));
                }
                for (entry, (a, b)) in self.diagonal.iter_mut().zip(left.iter().zip(right)) {
                    *entry += factor * a * b;
                }
            },
        );
    }

    fn waiting(&self) -> usize {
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
            let mut factors = vec![[T::default(); HEIGHT]; self.waiting()];
            for (place, node) in nodes.iter().enumerate() {
                for (factor, lanes) in factors.iter_mut().zip(&self.panels[node / T::WIDTH].left) {
                    factor[place] = lanes[node % T::WIDTH];
                }
            }
            dispatch(
                #[inline(always)]
                || {
                    for (index, panel) in self.panels.iter().enumerate().skip(self.first) {
                        let tile = product(&factors, &panel.right);
                        for (row, lanes) in rows.iter_mut().zip(tile) {
                            let part = &mut row[index * T::WIDTH..][..T::WIDTH];
                            for lane in 0..T::WIDTH {
                                part[lane] += lanes[lane].into();
                            }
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
        if self.waiting() >= (self.diagonal.len() / 40).clamp(12, 48) {
            self.apply();
        }
    }

    /// By elimination. `None` unless the matrix is positive definite.
    pub fn log_determinant(mut self, job: &Job) -> Result<Option<f64>> {
        let mut total = 0.0;
        let nodes: Vec<usize> = (0..self.diagonal.len()).collect();
        for nodes in nodes.chunks(HEIGHT) {
            job.check()?;
            self.first = nodes[0] / T::WIDTH;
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
                    add_scaled(other, factor, row);
                }
                self.push(-1.0 / pivot, row, row);
            }
        }
        Ok(Some(total))
    }

    fn stored_row(&self, node: usize) -> Vec<f64> {
        let (own, lane) = (node / T::WIDTH, node % T::WIDTH);
        let mut row = Vec::with_capacity(self.panels.len() * T::WIDTH);
        for (index, panel) in self.panels[..=own].iter().enumerate() {
            let lanes = panel.rows[node - index * T::WIDTH].as_ref();
            row.extend(lanes.iter().map(|&value| value.into()));
        }
        row.truncate(node);
        let below = &self.panels[own].rows[lane..];
        row.extend(below.iter().map(|lanes| lanes[lane].into()));
        row
    }

    fn apply(&mut self) {
        let waiting = self.waiting();
        if waiting == 0 {
            return;
        }
        let mut factors: Vec<[T; HEIGHT]> = Vec::new();
        for panel in &self.panels {
            for part in 0..T::WIDTH / HEIGHT {
                let left = panel.left.iter();
                factors.extend(left.map(|lanes| lanes.as_ref().as_chunks().0[part]));
            }
        }
        let update = |(index, panel): (usize, &mut Panel<T>)| {
            let factors = factors[index * (T::WIDTH / HEIGHT) * waiting..].chunks_exact(waiting);
            let tiles = panel.rows.as_chunks_mut::<HEIGHT>().0;
            let right = &panel.right[..];
            dispatch(
                #[inline(always)]
                || {
                    for (rows, factors) in tiles.iter_mut().zip(factors) {
                        for (row, lanes) in rows.iter_mut().zip(product(factors, right)) {
                            for lane in 0..T::WIDTH {
                                row[lane] += lanes[lane];
                            }
                        }
                    }
                },
            );
        };
        let (first, panels) = (self.first, &mut self.panels);
        if (panels.len() - first) * T::WIDTH >= PARALLEL_SIZE {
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
fn product<T: Real>(factors: &[[T; HEIGHT]], right: &[T::Lanes]) -> [T::Lanes; HEIGHT] {
    let mut tile = [T::Lanes::default(); HEIGHT];
    for (factors, right) in factors.iter().zip(right) {
        for row in 0..HEIGHT {
            for lane in 0..T::WIDTH {
                tile[row][lane] = factors[row].mul_add(right[lane], tile[row][lane]);
            }
        }
    }
    tile
}

/// Padded with zeros. The full case stands apart so that it compiles to whole vectors.
#[inline(always)]
fn scaled_lanes<T: Real>(factor: f64, values: &[f64]) -> T::Lanes {
    let mut lanes = T::Lanes::default();
    if values.len() == T::WIDTH {
        for lane in 0..T::WIDTH {
            lanes[lane] = T::nearest(factor * values[lane]);
        }
    } else {
        for (entry, value) in lanes.as_mut().iter_mut().zip(values) {
            *entry = T::nearest(factor * value);
        }
    }
    lanes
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
            let mut deferred = Deferred::<f64>::from_dense(size, &plain);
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

//! The sparse symmetric matrix M.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Problem;
use super::algebra::Deferred;
use crate::Result;
use crate::runtime::Job;

type Row = Vec<(usize, f64)>;

#[derive(Debug, Clone, Default)]
pub struct Precision {
    pub diagonal: Vec<f64>,
    /// The entries off the diagonal, sorted by column.
    rows: Vec<Row>,
}

impl Precision {
    pub fn from_diagonal(diagonal: Vec<f64>) -> Self {
        let rows = vec![Vec::new(); diagonal.len()];
        Self { diagonal, rows }
    }

    pub fn size(&self) -> usize {
        self.diagonal.len()
    }

    #[inline]
    pub fn row(&self, node: usize) -> &[(usize, f64)] {
        &self.rows[node]
    }

    /// Every entry above the diagonal, in order.
    pub fn couplings(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.rows.iter().enumerate().flat_map(|(i, row)| {
            let above = row.iter().filter(move |entry| i < entry.0);
            above.map(move |&(j, value)| (i, j, value))
        })
    }

    pub fn get(&self, i: usize, j: usize) -> f64 {
        if i == j {
            return self.diagonal[i];
        }
        find(&self.rows[i], j).map_or(0.0, |place| self.rows[i][place].1)
    }

    /// Adds to an entry and to its mirror image.
    pub fn add(&mut self, i: usize, j: usize, change: f64) {
        if i == j {
            self.diagonal[i] += change;
            return;
        }
        for (row, column) in [(i, j), (j, i)] {
            let row = &mut self.rows[row];
            match find(row, column) {
                Ok(place) => row[place].1 += change,
                Err(place) => row.insert(place, (column, change)),
            }
        }
    }

    pub fn remove(&mut self, i: usize, j: usize) {
        self.rows[i].retain(|entry| entry.0 != j);
        self.rows[j].retain(|entry| entry.0 != i);
    }

    /// Becomes equal to `other` without allocating anew.
    pub fn copy_from(&mut self, other: &Self) {
        self.diagonal.clone_from(&other.diagonal);
        self.rows.clone_from(&other.rows);
    }

    /// tr SM - ln det M, or `None` unless M is positive definite.
    pub fn misfit(&self, problem: &Problem, job: &Job) -> Result<Option<f64>> {
        let coupled = self.couplings().map(|(i, j, m)| m * problem.row(i)[j]);
        let trace = self.diagonal.iter().sum::<f64>() + 2.0 * coupled.sum::<f64>();
        Ok(self.log_determinant(job)?.map(|log_det| trace - log_det))
    }

    /// Eliminates the node of least degree while that is cheap, then the dense remainder.
    pub fn log_determinant(&self, job: &Job) -> Result<Option<f64>> {
        let Self {
            mut diagonal,
            mut rows,
        } = self.clone();
        let mut eliminated = vec![false; self.size()];
        let mut remaining = self.size();
        let degrees = rows.iter().enumerate();
        let mut queue: BinaryHeap<_> = degrees.map(|(i, row)| Reverse((row.len(), i))).collect();
        let (mut total, mut merged) = (0.0, Vec::new());
        while let Some(Reverse((degree, node))) = queue.pop() {
            if eliminated[node] || degree != rows[node].len() {
                continue;
            }
            if degree > 3 + remaining / 24 {
                break;
            }
            job.check()?;
            let pivot = diagonal[node];
            if pivot <= 0.0 || pivot.is_nan() {
                return Ok(None);
            }
            total += pivot.ln();
            eliminated[node] = true;
            remaining -= 1;
            let row = std::mem::take(&mut rows[node]);
            for &(other, value) in &row {
                diagonal[other] -= value * value / pivot;
                merge(&rows[other], &row, -value / pivot, &mut merged);
                merged.retain(|entry| entry.0 != node && entry.0 != other);
                std::mem::swap(&mut rows[other], &mut merged);
                queue.push(Reverse((rows[other].len(), other)));
            }
        }
        let kept: Vec<usize> = (0..self.size()).filter(|&i| !eliminated[i]).collect();
        let mut place = vec![0; self.size()];
        for (index, &node) in kept.iter().enumerate() {
            place[node] = index;
        }
        let entries = kept.iter().flat_map(|&i| {
            let row = rows[i].iter().copied().chain([(i, diagonal[i])]);
            let place = &place;
            row.map(move |(j, value)| (place[i], place[j], value))
        });
        let rest = Deferred::<f64>::from_entries(kept.len(), entries).log_determinant(job)?;
        Ok(rest.map(|rest| total + rest))
    }
}

fn find(row: &[(usize, f64)], column: usize) -> std::result::Result<usize, usize> {
    row.binary_search_by_key(&column, |entry| entry.0)
}

/// `sum` = `first` + `factor` * `second`.
fn merge(first: &[(usize, f64)], second: &[(usize, f64)], factor: f64, sum: &mut Row) {
    sum.clear();
    let mut rest = first.iter().copied().peekable();
    for &(column, value) in second {
        while let Some(entry) = rest.next_if(|entry| entry.0 < column) {
            sum.push(entry);
        }
        let own = rest.next_if(|entry| entry.0 == column);
        sum.push((column, own.map_or(0.0, |entry| entry.1) + factor * value));
    }
    sum.extend(rest);
}

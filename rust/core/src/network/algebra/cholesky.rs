//! The factor L of a small positive-definite matrix L L'.

use crate::real::dot;

#[derive(Debug, Clone, Default)]
pub struct Cholesky {
    size: usize,
    /// The rows of L, packed, with the diagonal inverted.
    packed: Vec<f64>,
}

impl Cholesky {
    /// Reads the lower triangle. `None` unless the matrix is positive definite.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Option<Self> {
        let mut packed: Vec<f64> = Vec::with_capacity(size * (size + 1) / 2);
        // Gathering first lets the cache misses overlap.
        for a in 0..size {
            packed.extend((0..=a).map(|b| entry(a, b)));
        }
        for a in 0..size {
            let (above, row) = packed.split_at_mut(a * (a + 1) / 2);
            for b in 0..a {
                let other = &above[b * (b + 1) / 2..][..=b];
                row[b] = (row[b] - dot(&row[..b], other)) * other[b];
            }
            let pivot = row[a] - dot(&row[..a], row);
            if pivot <= 1e-13 * row[a].abs() || !pivot.is_finite() {
                return None;
            }
            row[a] = pivot.sqrt().recip();
        }
        Some(Self { size, packed })
    }

    /// The entries of a row left of the diagonal, and one over the diagonal's.
    #[inline(always)]
    pub fn row(&self, a: usize) -> (&[f64], f64) {
        let row = &self.packed[a * (a + 1) / 2..][..=a];
        (&row[..a], row[a])
    }

    /// Multiplies by the inverse of L.
    pub fn forward(&self, vector: &mut [f64]) {
        for a in 0..self.size {
            let (row, scale) = self.row(a);
            vector[a] = (vector[a] - dot(row, vector)) * scale;
        }
    }

    /// Multiplies by the inverse of L'.
    pub fn backward(&self, vector: &mut [f64]) {
        for a in (0..self.size).rev() {
            let (row, scale) = self.row(a);
            let solved = vector[a] * scale;
            vector[a] = solved;
            for (value, entry) in vector.iter_mut().zip(row) {
                *value -= entry * solved;
            }
        }
    }

    pub fn log_determinant(&self) -> f64 {
        -2.0 * (0..self.size).map(|a| self.row(a).1.ln()).sum::<f64>()
    }

    /// The inverse of L L', row-major.
    pub fn inverse(&self) -> Vec<f64> {
        let mut inverse = vec![0.0; self.size * self.size];
        for (a, row) in inverse.chunks_exact_mut(self.size.max(1)).enumerate() {
            row[a] = 1.0;
            self.forward(row);
            self.backward(row);
        }
        inverse
    }

    /// The diagonal of the inverse of L L'.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let mut column = vec![0.0; self.size];
        let squared_norm = |start: usize| {
            column[start] = self.row(start).1;
            for a in start + 1..self.size {
                let (row, scale) = self.row(a);
                column[a] = -dot(&row[start..], &column[start..]) * scale;
            }
            dot(&column[start..], &column[start..])
        };
        (0..self.size).map(squared_norm).collect()
    }
}

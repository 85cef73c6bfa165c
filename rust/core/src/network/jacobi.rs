//! The inverse of M by warm-started Jacobi iteration.
//!
//! The poster's step, V += diag(M)⁻¹ (I - MV), diverges once diag(M)⁻¹ M has an eigenvalue above 2.
//! Here each column takes that same step plus a multiple of its last one, at the length that
//! lowers its error most. Those are conjugate gradients, which converge for every
//! positive-definite M.

use rayon::prelude::*;

use super::Precision;
use super::algebra::map_mirrored;
use crate::runtime::{Job, simd::dispatch};
use crate::{Error, Result};

const LANES: usize = 8;
type Lanes = [f64; LANES];

/// Corrects `covariance` until no column's defect exceeds `tolerance`, on the scale on which M has
/// a unit diagonal. Returns the most steps that a column took.
pub fn refine(
    precision: &Precision,
    covariance: &mut [f64],
    tolerance: f64,
    job: &Job,
) -> Result<usize> {
    let size = precision.size();
    if !precision.diagonal.iter().all(|&entry| entry > 0.0) {
        return Err(Error::NoInverse);
    }
    let blocks = covariance.par_chunks_mut(LANES * size.max(1)).enumerate();
    let steps = blocks
        .with_min_len(1 + 256 / size.max(1))
        .map(|(block, rows)| {
            dispatch(
                #[inline(always)]
                || refine_block(precision, block * LANES, rows, tolerance, job),
            )
        })
        .try_reduce(|| 0, |a, b| Ok(a.max(b)))?;
    map_mirrored(covariance, size, |a, b| ((a + b) / 2.0, (a + b) / 2.0));
    Ok(steps)
}

#[inline(always)]
fn refine_block(
    precision: &Precision,
    first: usize,
    rows: &mut [f64],
    tolerance: f64,
    job: &Job,
) -> Result<usize> {
    let size = precision.size();
    let zeros = vec![[0.0; LANES]; size];
    let (mut columns, mut defect) = (zeros.clone(), zeros.clone());
    let (mut step, mut image) = (zeros.clone(), zeros);
    let mut enough = [0.0; LANES];
    for (lane, row) in rows.chunks_exact(size).enumerate() {
        for (lanes, value) in columns.iter_mut().zip(row) {
            lanes[lane] = *value;
        }
        defect[first + lane][lane] = 1.0;
        enough[lane] = tolerance * tolerance / precision.diagonal[first + lane];
    }
    multiply(precision, &columns, &mut image);
    advance(&mut defect, [-1.0; LANES], &image);

    let mut previous = [f64::INFINITY; LANES];
    for count in 0..1000 + 100 * size {
        job.check()?;
        let mut norm = [0.0; LANES];
        for (defect, diagonal) in defect.iter().zip(&precision.diagonal) {
            let scale = 1.0 / diagonal;
            norm = lanewise(|lane| norm[lane] + defect[lane] * defect[lane] * scale);
        }
        let done: [bool; LANES] = std::array::from_fn(|lane| norm[lane] <= enough[lane]);
        if done == [true; LANES] {
            for (lane, row) in rows.chunks_exact_mut(size).enumerate() {
                for (value, lanes) in row.iter_mut().zip(&columns) {
                    *value = lanes[lane];
                }
            }
            return Ok(count);
        }
        let ratio = |a: Lanes, b: Lanes| lanewise(|k| if done[k] { 0.0 } else { a[k] / b[k] });
        let momentum = ratio(norm, previous);
        for ((step, defect), diagonal) in step.iter_mut().zip(&defect).zip(&precision.diagonal) {
            let scale = 1.0 / diagonal;
            *step = lanewise(|lane| defect[lane] * scale + momentum[lane] * step[lane]);
        }
        let curvature = multiply(precision, &step, &mut image);
        if !(0..LANES).all(|lane| done[lane] || curvature[lane] > 0.0) {
            return Err(Error::NoInverse);
        }
        let length = ratio(norm, curvature);
        advance(&mut columns, length, &step);
        advance(&mut defect, length.map(|length| -length), &image);
        previous = norm;
    }
    Err(Error::NoInverse)
}

/// `image` = M `columns`. Returns each column's product with its image.
#[inline(always)]
fn multiply(precision: &Precision, columns: &[Lanes], image: &mut [Lanes]) -> Lanes {
    let mut products = [0.0; LANES];
    for (node, (own, image)) in columns.iter().zip(image).enumerate() {
        let diagonal = precision.diagonal[node];
        let mut sum = lanewise(|lane| diagonal * own[lane]);
        for &(other, coupling) in precision.row(node) {
            let other = &columns[other];
            sum = lanewise(|lane| sum[lane] + coupling * other[lane]);
        }
        *image = sum;
        products = lanewise(|lane| products[lane] + own[lane] * sum[lane]);
    }
    products
}

#[inline(always)]
fn advance(columns: &mut [Lanes], length: Lanes, step: &[Lanes]) {
    for (column, step) in columns.iter_mut().zip(step) {
        *column = lanewise(|lane| column[lane] + length[lane] * step[lane]);
    }
}

#[inline(always)]
fn lanewise(value: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; LANES];
    for (lane, entry) in lanes.iter_mut().enumerate() {
        *entry = value(lane);
    }
    lanes
}

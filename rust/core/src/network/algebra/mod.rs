//! The dense kernels. Each does the same arithmetic in the same order on every processor.

mod cholesky;
mod deferred;
mod regression;

pub use cholesky::Cholesky;
pub use deferred::{Deferred, Mark};
pub use regression::Regression;

/// Replaces each entry of a square matrix and its mirror image by a function of the two.
pub fn map_mirrored<T: Copy>(matrix: &mut [T], size: usize, map: impl Fn(T, T) -> (T, T)) {
    const TILE: usize = 32;
    for top in (0..size).step_by(TILE) {
        for left in (0..=top).step_by(TILE) {
            for i in top..size.min(top + TILE) {
                let (above, row) = matrix.split_at_mut(i * size);
                for j in left..i.min(left + TILE) {
                    let mirror = &mut above[j * size + i];
                    (row[j], *mirror) = map(row[j], *mirror);
                }
            }
        }
    }
}

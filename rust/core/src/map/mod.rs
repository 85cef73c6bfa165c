//! Similarity maps (Best, Zimmer and Apostolakis): points `y` are placed so as to minimise
//! `Q = Σ w (|yᵢ − yⱼ| − f)²`, or its relative form, over pairs.
//!
//! Coordinates are row-major `f32`, in units where the mean of `f` is about 1.

pub mod adam;
pub mod cells;
pub mod loss;
pub mod minimize;
pub mod neighbors;
pub mod place;
pub mod points;
pub mod ranks;
mod repulsion;
pub mod sampling;
pub mod sparse;
pub mod tiles;

/// Evaluates `$body` with the constant `$D` set to `$dims`, which must be one of `$choice`.
macro_rules! with_dims {
    ($dims:expr, [$($choice:literal),+], $D:ident => $body:expr) => {
        match $dims {
            $($choice => {
                const $D: usize = $choice;
                $body
            })+
            other => Err($crate::Error::Invalid(format!(
                "the number of dimensions must be one of {:?}, not {other}",
                [$($choice),+]
            ))),
        }
    };
}
use with_dims;

//! What one pair adds to Q, given its target `f`, its weight `w` and its map distance `s`.

use crate::runtime::lanes::Vector;

/// Added to map distances in quadrature at the least, so that points may coincide.
pub const LEAST_SOFTENING: f32 = 1e-7;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// The poster's `w (s − f)²`.
    Absolute,
    /// `2w (f/s − 1 − ln(f/s))`, which is `w ((s − f)/f)²` near its minimum.
    Relative,
}

pub(super) struct Pair<V> {
    /// Half the gradient, as a multiple of the offset between the two points.
    pub pull: V,
    /// The curvature of a quadratic bound on half the energy.
    pub stiffness: V,
    pub energy: V,
}

/// `square` is `s²`. What the caller does not use costs nothing once this is inlined.
#[inline(always)]
pub(super) fn pair<V: Vector, const RELATIVE: bool>(square: V, f: V, w: V) -> Pair<V> {
    let (s, one) = (square.sqrt(), square.splat(1.0));
    if RELATIVE {
        let inverse = one / s;
        let ratio = f * inverse;
        let stiffness = w * (inverse * inverse);
        Pair {
            pull: stiffness * (one - ratio),
            stiffness,
            energy: (w + w) * (ratio - one - ratio.ln()),
        }
    } else {
        let weighted = w * (s - f);
        Pair {
            pull: weighted / s,
            stiffness: w,
            energy: weighted * (s - f),
        }
    }
}

/// [`Pair::pull`] to within 0.2% of the target, without a root or a division.
#[inline(always)]
pub(super) fn rough_pull<V: Vector, const RELATIVE: bool>(square: V, f: V, w: V) -> V {
    let guess = square.rough_inverse_root();
    // One Newton step, with its bias taken out; this is −1/s.
    let inverse =
        guess * (square * guess).mul_add(guess * square.splat(0.5), square.splat(-1.5009));
    let pull = w * f.mul_add(inverse, square.splat(1.0));
    if RELATIVE {
        pull * (inverse * inverse)
    } else {
        pull
    }
}

//! Eight floats at a time. Kernels are generic over [`Vector`], whose kinds give the same bits.
//!
//! Left to itself the compiler vectorises these kernels only in part, at a quarter of the speed.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;

use std::ops::{Add, Div, Mul, Sub};

pub use portable::Lanes;

use super::elementary::ln;

pub const WIDTH: usize = 8;
const INVERSE_ROOT_GUESS: i32 = 0x5f37_5a86;

/// Leads from the token of `with_simd!` to the fastest [`Vector`] that it allows.
pub trait Instructions: Copy {
    #[inline(always)]
    fn zero(self) -> impl Vector {
        Lanes::ZERO
    }
}

impl Instructions for pulp::Scalar {}
#[cfg(target_arch = "aarch64")]
impl Instructions for pulp::aarch64::Neon {}

/// A vector can be made only from another, so holding one proves that its instructions exist.
pub trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn load(self, lanes: &Lanes) -> Self;
    fn store(self) -> Lanes;
    fn splat(self, value: f32) -> Self;
    fn widen(self, bytes: [u8; WIDTH]) -> Self;
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;
    /// `self` where `test` is zero or more, and zero elsewhere.
    fn unless_negative(self, test: Self) -> Self;
    /// One bit for each lane that is at most `bound`.
    fn at_most(self, bound: Self) -> u32;
    /// `self^(-1/2)` to 3.5%. The processors' own estimates differ from one make to the next.
    fn rough_inverse_root(self) -> Self;
    fn sum(self) -> f32;

    /// `self^(-3/2)` to 0.7%.
    #[inline(always)]
    fn inverse_cubed_root(self) -> Self {
        let guess = self.rough_inverse_root();
        let square = guess * guess;
        // One Newton step on the cube, with its bias taken out.
        (square * guess) * (square * self).mul_add(self.splat(-1.5), self.splat(2.503))
    }

    /// The natural logarithm of positive numbers; finite nonsense for others.
    #[inline(always)]
    fn ln(self) -> Self {
        let mut lanes = self.store();
        for lane in &mut lanes.0 {
            *lane = ln(*lane);
        }
        self.load(&lanes)
    }
}

/// The offsets from `others` to `point`, and their squared lengths plus `floor`.
#[inline(always)]
pub fn offsets<V: Vector, const D: usize>(
    point: &[V; D],
    others: &[Lanes; D],
    floor: V,
) -> ([V; D], V) {
    let (mut offset, mut square) = (*point, floor);
    for axis in 0..D {
        offset[axis] = point[axis] - floor.load(&others[axis]);
        square = offset[axis].mul_add(offset[axis], square);
    }
    (offset, square)
}

/// Adds `factor * offset` to `total`.
#[inline(always)]
pub fn accumulate<V: Vector, const D: usize>(total: &mut [V; D], factor: V, offset: &[V; D]) {
    for axis in 0..D {
        total[axis] = factor.mul_add(offset[axis], total[axis]);
    }
}

#[inline(always)]
pub fn splat_point<V: Vector, const D: usize>(zero: V, point: &[f32; D]) -> [V; D] {
    let mut lanes = [zero; D];
    for axis in 0..D {
        lanes[axis] = zero.splat(point[axis]);
    }
    lanes
}

#[inline(always)]
pub fn sum_point<V: Vector, const D: usize>(lanes: &[V; D]) -> [f32; D] {
    let mut point = [0.0; D];
    for axis in 0..D {
        point[axis] = lanes[axis].sum();
    }
    point
}

#[inline(always)]
pub fn store_point<V: Vector, const D: usize>(lanes: &[V; D]) -> [Lanes; D] {
    let mut stored = [Lanes::ZERO; D];
    for axis in 0..D {
        stored[axis] = lanes[axis].store();
    }
    stored
}

/// Points eight at a time; the last group is filled with zeros.
pub fn pack<const D: usize>(points: impl ExactSizeIterator<Item = [f32; D]>) -> Vec<[Lanes; D]> {
    let mut packed = vec![[Lanes::ZERO; D]; points.len().div_ceil(WIDTH)];
    for (index, point) in points.enumerate() {
        for axis in 0..D {
            packed[index / WIDTH][axis].0[index % WIDTH] = point[axis];
        }
    }
    packed
}

/// One point of those that [`pack`] made.
#[inline(always)]
pub fn unpack<const D: usize>(packed: &[[Lanes; D]], index: usize) -> [f32; D] {
    std::array::from_fn(|axis| packed[index / WIDTH][axis].0[index % WIDTH])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::simd::with_simd;

    #[inline(always)]
    fn everything(zero: impl Vector, lanes: &Lanes) -> ([[f32; WIDTH]; 4], f32, u32) {
        let x = zero.load(lanes);
        let bytes = zero.widen([0, 1, 2, 3, 127, 128, 254, 255]);
        let masked = bytes.unless_negative(x - zero.splat(1.0));
        let results = [
            x.ln(),
            x.inverse_cubed_root(),
            x.mul_add(x, bytes).sqrt(),
            masked,
        ];
        (
            results.map(|v| v.store().0),
            x.sum(),
            x.at_most(zero.splat(1.0)),
        )
    }

    #[test]
    fn every_kind_gives_the_same_bits_and_the_approximations_hold() {
        for step in -1500..1500 {
            let lanes = Lanes(std::array::from_fn(|k| {
                1.0137_f32.powi(step + 7 * k as i32)
            }));
            let found = everything(Lanes::ZERO, &lanes);
            assert_eq!(found, with_simd!(|simd| everything(simd.zero(), &lanes)));
            let (x, [ln, cubed, ..]) = (lanes.0[0], found.0);
            assert!((ln[0] - x.ln()).abs() <= 4e-7 * x.ln().abs());
            assert!((cubed[0] / x.powf(-1.5) - 1.0).abs() < 7e-3);
        }
    }
}

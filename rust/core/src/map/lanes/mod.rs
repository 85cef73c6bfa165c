//! Eight floats at a time. Kernels are generic over [`Vector`], whose kinds give the same bits.
//!
//! Left to itself the compiler vectorises these kernels only in part, at a quarter of the speed.

#[cfg(target_arch = "x86_64")]
pub mod avx2;
mod portable;

use std::ops::{Add, Div, Mul, Sub};

pub use portable::Lanes;

pub const WIDTH: usize = 8;
/// The bits of the square root of a half.
const ROOT_HALF: i32 = 0x3f35_04f3;
const MANTISSA: i32 = 0x7f_ffff;
const INVERSE_ROOT_GUESS: i32 = 0x5f37_5a86;

/// Evaluates `$kernel` with `$V` as the fastest [`Vector`]. All it calls must be `#[inline(always)]`.
macro_rules! vectorized {
    ($V:ident => $kernel:expr) => {
        match $crate::runtime::simd::arch() {
            #[cfg(target_arch = "x86_64")]
            $crate::runtime::simd::Arch::V3(proof) => {
                type $V = $crate::map::lanes::avx2::Avx2;
                $crate::runtime::simd::vectorize(
                    proof,
                    #[inline(always)]
                    || $kernel,
                )
            }
            _ => {
                type $V = $crate::map::lanes::Lanes;
                $kernel
            }
        }
    };
}
pub(super) use vectorized;

pub trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn load(lanes: &Lanes) -> Self;
    fn store(self) -> Lanes;
    fn splat(value: f32) -> Self;
    fn from_bytes(bytes: [u8; WIDTH]) -> Self;
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;
    /// `self` where `test` is zero or more, and zero elsewhere.
    fn unless_negative(self, test: Self) -> Self;
    /// One bit for each lane that is at most `bound`.
    fn at_most(self, bound: Self) -> u32;
    /// `self^(-1/2)` to 3.5%. The processors' own estimates differ from one make to the next.
    fn rough_inverse_root(self) -> Self;
    /// `m` and `e` such that `self = m 2^e`, with `m` between `√½` and `√2`.
    fn split(self) -> (Self, Self);
    fn sum(self) -> f32;

    /// `self^(-3/2)` to 0.7%.
    #[inline(always)]
    fn inverse_cubed_root(self) -> Self {
        let guess = self.rough_inverse_root();
        let square = guess * guess;
        // One Newton step on the cube, with its bias taken out.
        (square * guess) * (square * self).mul_add(Self::splat(-1.5), Self::splat(2.503))
    }

    /// The natural logarithm of positive numbers; finite nonsense for others.
    #[inline(always)]
    fn ln(self) -> Self {
        let ((mantissa, exponent), one) = (self.split(), Self::splat(1.0));
        // ln m = 2 artanh z
        let z = (mantissa - one) / (mantissa + one);
        let mut series = Self::splat(2.0 / 9.0);
        for term in [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0] {
            series = series.mul_add(z * z, Self::splat(term));
        }
        exponent.mul_add(Self::splat(std::f32::consts::LN_2), z * series)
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
        offset[axis] = point[axis] - V::load(&others[axis]);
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
pub fn splat_point<V: Vector, const D: usize>(point: &[f32; D]) -> [V; D] {
    let mut lanes = [V::splat(0.0); D];
    for axis in 0..D {
        lanes[axis] = V::splat(point[axis]);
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

    #[inline(always)]
    fn everything<V: Vector>(lanes: &Lanes) -> ([[f32; WIDTH]; 4], f32, u32) {
        let x = V::load(lanes);
        let bytes = V::from_bytes([0, 1, 2, 3, 127, 128, 254, 255]);
        let masked = bytes.unless_negative(x - V::splat(1.0));
        let results = [
            x.ln(),
            x.inverse_cubed_root(),
            x.mul_add(x, bytes).sqrt(),
            masked,
        ];
        (
            results.map(|v| v.store().0),
            x.sum(),
            x.at_most(V::splat(1.0)),
        )
    }

    #[test]
    fn every_kind_gives_the_same_bits_and_the_approximations_hold() {
        for step in -1500..1500 {
            let lanes = Lanes(std::array::from_fn(|k| {
                1.0137_f32.powi(step + 7 * k as i32)
            }));
            let found = everything::<Lanes>(&lanes);
            assert_eq!(found, vectorized!(V => everything::<V>(&lanes)));
            let (x, [ln, cubed, ..]) = (lanes.0[0], found.0);
            assert!((ln[0] - x.ln()).abs() <= 4e-7 * x.ln().abs());
            assert!((cubed[0] / x.powf(-1.5) - 1.0).abs() < 7e-3);
        }
    }
}

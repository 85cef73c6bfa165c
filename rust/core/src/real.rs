//! The two precisions of floats, and sums over slices of either.

use std::ops::{AddAssign, Index, IndexMut, Mul, Sub};

use crate::runtime::simd::dispatch;

pub trait Real:
    Copy + Default + Send + Sync + AddAssign + Sub<Output = Self> + Mul<Output = Self> + Into<f64>
{
    /// As many as fill a cache line.
    const WIDTH: usize;
    type Lanes: Copy
        + Default
        + Send
        + Sync
        + Index<usize, Output = Self>
        + IndexMut<usize>
        + AsRef<[Self]>
        + AsMut<[Self]>;

    fn nearest(value: f64) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
}

macro_rules! real {
    ($type:ty, $width:literal) => {
        impl Real for $type {
            const WIDTH: usize = $width;
            type Lanes = [Self; $width];

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                Self::mul_add(self, factor, addend)
            }
        }
    };
}

real!(f32, 16);
real!(f64, 8);

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// As [`dot`], in eight sums that need not wait for each other.
pub fn long_dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    let mut sums = [0.0; 8];
    for (a, b) in a.chunks(8).zip(b.chunks(8)) {
        for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
            *sum += a.into() * b.into();
        }
    }
    sums.iter().sum()
}

/// `sum` += `factor` * `values`.
pub fn add_scaled<T: Real>(sum: &mut [T], factor: f64, values: &[T]) {
    let factor = T::nearest(factor);
    dispatch(
        #[inline(always)]
        || {
            for (sum, &value) in sum.iter_mut().zip(values) {
                *sum += factor * value;
            }
        },
    );
}

pub fn difference<T: Real>(a: &[T], b: &[T]) -> Vec<T> {
    a.iter().zip(b).map(|(&a, &b)| a - b).collect()
}

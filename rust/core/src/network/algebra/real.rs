//! The two precisions in which a dense matrix can be held.

use std::ops::{AddAssign, Index, IndexMut};

pub trait Real: Copy + Default + Send + Sync + AddAssign + Into<f64> {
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

//! Vectors in plain Rust. They also hold the data of the other kinds in memory.

use std::ops::{Add, Div, Mul, Sub};

use super::{INVERSE_ROOT_GUESS, Vector, WIDTH};

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Lanes(pub [f32; WIDTH]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; WIDTH]);
}

macro_rules! each {
    ($lane:ident => $value:expr) => {
        Lanes(std::array::from_fn(|$lane| $value))
    };
}

macro_rules! operators {
    ($($name:ident $method:ident $sign:tt),+) => {$(
        impl $name for Lanes {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(k => self.0[k] $sign other.0[k])
            }
        }
    )+};
}
operators!(Add add +, Sub sub -, Mul mul *, Div div /);

impl Vector for Lanes {
    #[inline(always)]
    fn load(self, lanes: &Lanes) -> Self {
        *lanes
    }

    #[inline(always)]
    fn store(self) -> Lanes {
        self
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    fn widen(self, bytes: [u8; WIDTH]) -> Self {
        Self(bytes.map(f32::from))
    }

    #[inline]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        each!(k => self.0[k].mul_add(factor.0[k], addend.0[k]))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.map(f32::sqrt))
    }

    #[inline(always)]
    fn unless_negative(self, test: Self) -> Self {
        each!(k => if test.0[k] >= 0.0 { self.0[k] } else { 0.0 })
    }

    #[inline(always)]
    fn at_most(self, bound: Self) -> u32 {
        (0..WIDTH)
            .map(|k| u32::from(self.0[k] <= bound.0[k]) << k)
            .sum()
    }

    #[inline(always)]
    fn rough_inverse_root(self) -> Self {
        each!(k => f32::from_bits((INVERSE_ROOT_GUESS as u32).wrapping_sub(self.0[k].to_bits() >> 1)))
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let x = self.0;
        ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]))
    }
}

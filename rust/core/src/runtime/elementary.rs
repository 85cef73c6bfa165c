//! Single-precision logarithm and logistic function without branches, so that loops vectorise.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// For positive, normal `x`.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let exponent = (x.to_bits() as i32).wrapping_sub(FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let t = s * s;
    exponent as f32 * LN_2 + s * (2.0 + t * (2.0 / 3.0 + t * (2.0 / 5.0 + t * (2.0 / 7.0))))
}

/// 1 / (1 + exp(-x)); exactly 0 far below zero.
#[inline(always)]
pub fn logistic(x: f32) -> f32 {
    const FAR: f32 = 60.0;
    // Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let power = (-x).clamp(-FAR, FAR) * LOG2_E;
    let rounded = power + ROUNDER;
    let r = (power - (rounded - ROUNDER)) * LN_2;
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * tail));
    let exponential = f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23));
    if x > -FAR {
        1.0 / (1.0 + exponential)
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_agree_with_the_standard_library() {
        for step in -5000..5000 {
            let x = step as f32 / 100.0;
            assert!((ln(x.exp()) - x).abs() < 1e-6 * x.abs().max(1.0));
            assert!((logistic(x) * (1.0 + (-x).exp()) - 1.0).abs() < 1e-5);
        }
        assert_eq!(logistic(f32::NEG_INFINITY), 0.0);
        assert_eq!(logistic(f32::INFINITY), 1.0);
    }
}

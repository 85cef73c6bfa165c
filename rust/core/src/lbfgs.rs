//! The memory of L-BFGS, and its two-loop recursion (Nocedal and Wright, algorithm 7.4).

use std::collections::VecDeque;

use crate::real::{Real, add_scaled, difference, long_dot};

struct Secant<T> {
    moved: Vec<T>,
    turned: Vec<T>,
    curvature: f64,
}

/// The latest steps and the changes of gradient that they caused, the newest first.
pub struct History<T> {
    secants: VecDeque<Secant<T>>,
    length: usize,
}

impl<T: Real> History<T> {
    pub fn new(length: usize) -> Self {
        let secants = VecDeque::new();
        Self { secants, length }
    }

    /// Remembers a step, unless the function curved downwards along it.
    pub fn push(&mut self, moved: Vec<T>, gradient_before: &[T], gradient_after: &[T]) {
        let turned = difference(gradient_after, gradient_before);
        let curvature = long_dot(&moved, &turned);
        if curvature > 0.0 {
            self.secants.truncate(self.length - 1);
            self.secants.push_front(Secant {
                moved,
                turned,
                curvature,
            });
        }
    }

    /// The gradient times the estimated inverse Hessian, of which `guess` applies the first guess.
    pub fn uphill(&self, gradient: &[T], guess: impl Fn(&[T]) -> Vec<T>) -> Vec<T> {
        let (mut direction, mut shares) = (gradient.to_vec(), Vec::new());
        for secant in &self.secants {
            let share = long_dot(&secant.moved, &direction) / secant.curvature;
            add_scaled(&mut direction, -share, &secant.turned);
            shares.push(share);
        }
        let mut direction = guess(&direction);
        if let Some(newest) = self.secants.front() {
            let scale =
                T::nearest(newest.curvature / long_dot(&newest.turned, &guess(&newest.turned)));
            direction.iter_mut().for_each(|x| *x = *x * scale);
        }
        for (secant, share) in self.secants.iter().zip(shares).rev() {
            let correction = share - long_dot(&secant.turned, &direction) / secant.curvature;
            add_scaled(&mut direction, correction, &secant.moved);
        }
        direction
    }
}

//! The prior on an edge's entry of M: Normal(0, τ²/ω) with ω exponential, which is Student's t
//! with two degrees of freedom.

use rand::RngExt;
use rand_distr::Gamma;

use crate::network::Precision;
use crate::runtime::random::Stream;

/// The shape and rate of the Gamma prior on 1/τ².
const SHAPE: f64 = 2.0;
const RATE: f64 = 0.08;
/// τ and the ω hold each other in place, so they take several turns.
const TURNS: usize = 4;

pub struct Slab {
    /// 1/τ².
    pub precision: f64,
    learned: bool,
}

impl Slab {
    /// With this τ, or with one to be learned.
    pub fn new(scale: Option<f64>) -> Self {
        Self {
            precision: scale.map_or(SHAPE / RATE, |scale| scale.powi(-2)),
            learned: scale.is_none(),
        }
    }

    pub fn draw_omega(&self, coupling: f64, random: &mut Stream) -> f64 {
        draw_gamma(
            1.5,
            1.0 + coupling * coupling * self.precision / 2.0,
            random,
        )
    }

    pub fn learn(&mut self, matrix: &Precision, random: &mut Stream) {
        if !self.learned {
            return;
        }
        for _ in 0..TURNS {
            let (mut shape, mut rate) = (SHAPE, RATE);
            for (_, _, coupling) in matrix.couplings() {
                shape += 0.5;
                rate += coupling * coupling * self.draw_omega(coupling, random) / 2.0;
            }
            self.precision = draw_gamma(shape, rate, random);
        }
    }
}

pub fn draw_gamma(shape: f64, rate: f64, random: &mut Stream) -> f64 {
    random.sample(Gamma::new(shape, 1.0).expect("the shape is positive")) / rate
}

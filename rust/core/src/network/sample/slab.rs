//! The prior on an edge's entry of M: Normal(0, τ²/ω) with ω exponential, which is Student's t
//! with two degrees of freedom.

use rand::RngExt;
use rand_distr::{Gamma, StandardNormal};

use crate::network::Precision;
use crate::runtime::random::Stream;

/// The shape and rate of the Gamma prior on 1/τ².
const SHAPE: f64 = 2.0;
const RATE: f64 = 0.08;
/// τ and the weak edges hold each other in place. Drawing τ on the far side of its mode
/// (Adler's over-relaxation) frees them.
const REFLECTION: f64 = -0.9;

pub struct Slab {
    /// 1/τ².
    pub precision: f64,
    learned: bool,
}

impl Slab {
    /// With this τ, or with the likeliest for `matrix`, to be learned from there.
    pub fn new(scale: Option<f64>, matrix: &Precision) -> Self {
        Self {
            precision: scale.map_or_else(|| Posterior::new(matrix).peak().0.exp(), |s| s.powi(-2)),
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
        let posterior = Posterior::new(matrix);
        let (mode, spread) = posterior.peak();
        let old = (self.precision.ln() - mode) / spread;
        let noise: f64 = random.sample(StandardNormal);
        let new = REFLECTION * old + (1.0 - REFLECTION * REFLECTION).sqrt() * noise;
        // The proposal leaves a standard normal invariant; the rest is corrected here.
        let excess = |z: f64| posterior.log_density(mode + spread * z) + z * z / 2.0;
        if random.random::<f64>().ln() < excess(new) - excess(old) {
            self.precision = (mode + spread * new).exp();
        }
    }
}

/// Of u = ln(1/τ²) given M, with the ω integrated out.
struct Posterior {
    half_squares: Vec<f64>,
    shape: f64,
}

impl Posterior {
    fn new(matrix: &Precision) -> Self {
        let half_squares = Vec::from_iter(matrix.couplings().map(|(_, _, m)| m * m / 2.0));
        Self {
            shape: SHAPE + half_squares.len() as f64 / 2.0,
            half_squares,
        }
    }

    fn log_density(&self, u: f64) -> f64 {
        let precision = u.exp();
        let tails = self.half_squares.iter().map(|h| (h * precision).ln_1p());
        self.shape * u - RATE * precision - 1.5 * tails.sum::<f64>()
    }

    /// The mode, by Newton's method, and the standard deviation that its curvature implies.
    fn peak(&self) -> (f64, f64) {
        let (mut u, mut curvature) = ((SHAPE / RATE).ln(), 1.0);
        for _ in 0..30 {
            let precision = u.exp();
            let mut slope = self.shape - RATE * precision;
            curvature = RATE * precision;
            for share in self.half_squares.iter().map(|h| h / (h + 1.0 / precision)) {
                slope -= 1.5 * share;
                curvature += 1.5 * share * (1.0 - share);
            }
            u += (slope / curvature).clamp(-1.0, 1.0);
            if slope * slope < 1e-3 * curvature {
                break;
            }
        }
        (u, curvature.sqrt().recip())
    }
}

pub fn draw_gamma(shape: f64, rate: f64, random: &mut Stream) -> f64 {
    random.sample(Gamma::new(shape, 1.0).expect("the shape is positive")) / rate
}

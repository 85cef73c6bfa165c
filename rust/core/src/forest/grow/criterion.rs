//! How much a division of a node lowers its impurity.

use super::tally::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    Gini,
    Entropy,
}

/// Gains closer than this, per unit of weight, are tied: rounding never chooses a split.
const TIE: f64 = 1e-11;

pub struct Judge {
    criterion: Criterion,
    min_leaf_rows: u32,
    /// x ln x for the small whole numbers.
    x_ln_x: Vec<f64>,
}

impl Judge {
    pub fn new(criterion: Criterion, min_leaf_rows: usize, n_rows: usize) -> Self {
        let tabled = if criterion == Criterion::Entropy {
            n_rows.min(1 << 20)
        } else {
            0
        };
        Self {
            criterion,
            min_leaf_rows: min_leaf_rows.min(u32::MAX as usize) as u32,
            x_ln_x: (0..=tabled)
                .map(|x| x as f64 * (x.max(1) as f64).ln())
                .collect(),
        }
    }

    /// The first best of the candidate left sides, each a row of `lefts` plus `extra`, with its
    /// gain (weight times fall in impurity); `None` unless it beats the gain `rival`.
    #[inline(always)]
    pub fn best<S: Shape>(
        &self,
        shape: S,
        lefts: &[u32],
        extra: &[u32],
        node: &[u32],
        rival: f64,
        gains: &mut Vec<f64>,
    ) -> Option<(usize, f64)> {
        let gains = self.gains(shape, lefts, extra, node, gains);
        let top = self.highest(shape, lefts, extra, node, gains);
        let tie = TIE * real(node[..shape.classes()].iter().sum());
        if top <= rival + tie {
            return None;
        }
        let first = gains.iter().position(|&gain| gain >= top - tie)?;
        Some((first, if top > tie { top } else { 0.0 }))
    }

    /// The gain of each candidate, whether or not it leaves enough rows on both sides.
    #[inline(always)]
    pub fn gains<'a>(
        &self,
        shape: impl Shape,
        lefts: &[u32],
        extra: &[u32],
        node: &[u32],
        gains: &'a mut Vec<f64>,
    ) -> &'a mut [f64] {
        let (classes, lanes) = (shape.classes(), shape.lanes());
        let (extra, node) = (&extra[..lanes], &node[..lanes]);
        let n_candidates = lefts.len() / lanes;
        gains.resize(gains.len().max(n_candidates), 0.0);
        let gains = &mut gains[..n_candidates];
        let candidates = gains.iter_mut().zip(lefts.chunks_exact(lanes));
        let weight: u32 = node[..classes].iter().sum();
        let total = real(weight);

        match self.criterion {
            Criterion::Gini if classes == 2 => {
                let scale = 2.0 / total;
                for (gain, left) in candidates {
                    let second = left[1] + extra[1];
                    let size = real(left[0] + extra[0] + second);
                    let excess = real(second) * total - real(node[1]) * size;
                    *gain = scale * (excess * excess / (size * (total - size)));
                }
            }
            Criterion::Gini => {
                let before = node[..classes]
                    .iter()
                    .map(|&w| real(w) * real(w))
                    .sum::<f64>()
                    / total;
                // Four candidates side by side, since a sum over classes cannot be reordered.
                for (gains, lefts) in gains.chunks_mut(4).zip(lefts.chunks(4 * lanes)) {
                    let of = |at: usize| &lefts[at.min(gains.len() - 1) * lanes..][..classes];
                    let lefts = [of(0), of(1), of(2), of(3)];
                    let [mut size, mut on_left, mut on_right] = [[0.0; 4]; 3];
                    for class in 0..classes {
                        let owns = lefts.map(|left| real(left[class] + extra[class]));
                        for (at, own) in owns.into_iter().enumerate() {
                            let other = real(node[class]) - own;
                            size[at] += own;
                            on_left[at] += own * own;
                            on_right[at] += other * other;
                        }
                    }
                    let four: [f64; 4] = std::array::from_fn(|at| {
                        let (size, rest) = (size[at], total - size[at]);
                        (on_left[at] * rest + on_right[at] * size) / (size * rest) - before
                    });
                    gains
                        .iter_mut()
                        .zip(four)
                        .for_each(|(gain, own)| *gain = own);
                }
            }
            Criterion::Entropy => {
                let parts: f64 = node[..classes].iter().map(|&w| self.x_ln_x(w)).sum();
                let before = self.x_ln_x(weight) - parts;
                for (gain, left) in candidates {
                    let (mut size, mut parts) = (0, 0.0);
                    for class in 0..classes {
                        let own = left[class] + extra[class];
                        size += own;
                        parts += self.x_ln_x(own) + self.x_ln_x(node[class] - own);
                    }
                    *gain = before + parts - (self.x_ln_x(size) + self.x_ln_x(weight - size));
                }
            }
        }
        gains
    }

    /// Strikes out the gains of candidates that leave too few rows, and returns the highest.
    #[inline(always)]
    pub fn highest<S: Shape>(
        &self,
        shape: S,
        lefts: &[u32],
        extra: &[u32],
        node: &[u32],
        gains: &mut [f64],
    ) -> f64 {
        let (classes, lanes) = (shape.classes(), shape.lanes());
        if S::COUNTS_ROWS {
            for (gain, left) in gains.iter_mut().zip(lefts.chunks_exact(lanes)) {
                let rows = left[classes] + extra[classes];
                let fits = rows.min(node[classes] - rows) >= self.min_leaf_rows;
                *gain = if fits { *gain } else { f64::NEG_INFINITY };
            }
        }
        highest(gains)
    }

    #[inline(always)]
    fn x_ln_x(&self, x: u32) -> f64 {
        match self.x_ln_x.get(x as usize) {
            Some(&value) => value,
            None => real(x) * real(x).ln(),
        }
    }
}

/// Weights stay below 2^31, and the signed conversion is the one that vectorises.
#[inline(always)]
fn real(weight: u32) -> f64 {
    f64::from(weight as i32)
}

#[inline(always)]
fn highest(values: &[f64]) -> f64 {
    let higher = |a: f64, b: &f64| if *b > a { *b } else { a };
    let (groups, rest) = values.as_chunks::<8>();
    let mut tops = [f64::NEG_INFINITY; 8];
    for group in groups {
        tops = std::array::from_fn(|lane| higher(tops[lane], &group[lane]));
    }
    let top = if groups.is_empty() {
        tops[0]
    } else {
        tops.iter().fold(tops[0], higher)
    };
    rest.iter().fold(top, higher)
}

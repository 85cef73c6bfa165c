//! Pearson correlation over the points that two profiles share, and its mutual rank.

use rayon::prelude::*;

use crate::runtime::{Job, simd};
use crate::{Result, ensure};

const LANES: usize = 16;
type Lanes = [f32; LANES];

/// A spread this small beside the sum of squares is rounding error: the profile is constant there.
const CONSTANT: f64 = 64.0 * f32::EPSILON as f64;

/// The number, sum and sum of squares of some points of a profile.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    count: usize,
    sum: f64,
    squares: f64,
}

/// Profiles of mean 0 and variance 1. Gaps are few, so a pair costs one dot product, and each
/// profile's moments are then corrected for the other's gaps.
#[derive(Debug)]
pub struct Profiles {
    /// Rows padded to whole lanes, with zero in the gaps.
    values: Vec<Lanes>,
    gaps: Vec<Vec<u32>>,
    moments: Vec<Moments>,
    n_points: usize,
    min_overlap: usize,
}

impl Profiles {
    /// `values` has NaN in the gaps.
    pub fn new(values: &[f32], n_points: usize, min_overlap: usize) -> Result<Self> {
        ensure!(n_points > 0, "a profile needs at least one point");
        let (mut padded, mut gaps, mut moments) = (Vec::new(), Vec::new(), Vec::new());
        for row in values.chunks_exact(n_points) {
            let known = || row.iter().filter(|x| !x.is_nan()).map(|&x| f64::from(x));
            moments.push(Moments {
                count: known().count(),
                sum: known().sum(),
                squares: known().map(|x| x * x).sum(),
            });
            gaps.push((0..n_points as u32).filter(|&k| row[k as usize].is_nan()).collect());
            // A gap is -0.0 and a measured zero +0.0: both add nothing, yet they can be told apart.
            let coded = |x: f32| if x.is_nan() { -0.0 } else { x + 0.0 };
            padded.extend(row.chunks(LANES).map(|chunk| {
                std::array::from_fn(|lane| chunk.get(lane).copied().map_or(0.0, coded))
            }));
        }
        Ok(Self {
            values: padded,
            gaps,
            moments,
            n_points,
            min_overlap: min_overlap.max(2),
        })
    }

    pub(super) fn n_proteins(&self) -> usize {
        self.moments.len()
    }

    #[inline(always)]
    fn row(&self, protein: usize) -> &[Lanes] {
        let width = self.n_points.div_ceil(LANES);
        &self.values[protein * width..][..width]
    }

    /// The moments of `own` over the points that `other` has too.
    #[inline(always)]
    fn shared(&self, own: usize, other: usize) -> Moments {
        let (row, mut moments) = (self.row(own).as_flattened(), self.moments[own]);
        for &gap in &self.gaps[other] {
            let x = row[gap as usize];
            moments.count -= usize::from(x.to_bits() != (-0.0f32).to_bits());
            moments.sum -= f64::from(x);
            moments.squares -= f64::from(x) * f64::from(x);
        }
        moments
    }

    /// Symmetric in `a` and `b` to the last bit.
    #[inline(always)]
    pub(super) fn correlation(&self, a: usize, b: usize) -> f32 {
        if self.moments[a].count.min(self.moments[b].count) < self.min_overlap {
            return f32::NAN;
        }
        let products = f64::from(dot(self.row(a), self.row(b)));
        let (x, y) = (self.shared(a, b), self.shared(b, a));
        let n = x.count as f64;
        let spread = |m: Moments| n * m.squares - m.sum * m.sum;
        let varies = |m: Moments| spread(m) > CONSTANT * n * m.squares.max(CONSTANT * n);
        if x.count < self.min_overlap || !varies(x) || !varies(y) {
            return f32::NAN;
        }
        let scale = ((spread(x) * spread(y)) as f32).sqrt();
        ((n * products - x.sum * y.sum) as f32 / scale).clamp(-1.0, 1.0)
    }

    /// For each protein, its correlation with the partner at each of `ranks`, which count from 1.
    /// Ranks past its last partner get the lowest correlation possible.
    pub fn at_ranks(&self, ranks: &[u32], job: &Job) -> Result<Vec<f32>> {
        ensure!(
            !ranks.is_empty() && !ranks.contains(&0),
            "ranks count from 1"
        );
        let n = self.n_proteins();
        let mut levels = vec![-1.0; n * ranks.len()];
        job.expect(n);
        (levels.par_chunks_mut(ranks.len()).enumerate()).try_for_each_init(
            Vec::new,
            |found, (a, levels)| {
                found.clear();
                simd::arch().dispatch(
                    #[inline(always)]
                    || {
                        for b in (0..n).filter(|&b| b != a) {
                            let value = self.correlation(a, b);
                            if !value.is_nan() {
                                found.push(descending(value.to_bits()));
                            }
                        }
                    },
                );
                found.sort_unstable();
                for (level, &rank) in levels.iter_mut().zip(ranks) {
                    if let Some(&bits) = found.get(rank as usize - 1) {
                        *level = f32::from_bits(descending(bits));
                    }
                }
                job.advance(1)
            },
        )?;
        Ok(levels)
    }
}

/// Turns a float's bits into an integer that sorts the other way, and back. Integers sort faster.
#[inline(always)]
fn descending(bits: u32) -> u32 {
    if bits >> 31 == 0 {
        bits ^ (u32::MAX >> 1)
    } else {
        bits
    }
}

#[inline(always)]
fn dot(xs: &[Lanes], ys: &[Lanes]) -> f32 {
    let mut sums = [0.0; LANES];
    for (x, y) in xs.iter().zip(ys) {
        for lane in 0..LANES {
            sums[lane] += x[lane] * y[lane];
        }
    }
    // Hidden from the optimiser, which would otherwise scramble the loop above to suit this sum.
    let mut sums = std::hint::black_box(sums);
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            sums[lane] += sums[lane + width];
        }
    }
    sums[0]
}

/// Each protein's correlations at a few ranks, which stand in for a protein-by-protein matrix.
#[derive(Debug)]
pub struct RankKnots {
    ranks: Vec<f32>,
    levels: Vec<f32>,
}

impl RankKnots {
    /// `levels` is what [`Profiles::at_ranks`] gave for `ranks`.
    pub fn new(ranks: &[u32], levels: &[f32]) -> Result<Self> {
        ensure!(!ranks.is_empty(), "mutual rank needs at least one knot");
        Ok(Self {
            ranks: ranks.iter().map(|&rank| rank as f32).collect(),
            levels: levels.to_vec(),
        })
    }

    pub(super) fn n_proteins(&self) -> usize {
        self.levels.len() / self.ranks.len()
    }

    /// The geometric mean of each protein's rank in the other's list (Obayashi and Kinoshita 2009).
    #[inline(always)]
    pub(super) fn mutual_rank(&self, a: usize, b: usize, correlation: f32) -> f32 {
        if correlation.is_nan() {
            return f32::NAN;
        }
        (self.rank(a, correlation) * self.rank(b, correlation)).sqrt()
    }

    /// Exact at a knot, and linear between two.
    #[inline(always)]
    fn rank(&self, protein: usize, correlation: f32) -> f32 {
        let count = self.ranks.len();
        let levels = &self.levels[protein * count..][..count];
        let above = levels.iter().map(|&level| u32::from(level > correlation));
        let next = above.sum::<u32>() as usize;
        if next == 0 || next == count {
            return self.ranks[next.min(count - 1)];
        }
        let way_back = (correlation - levels[next]) / (levels[next - 1] - levels[next]);
        self.ranks[next] - way_back * (self.ranks[next] - self.ranks[next - 1])
    }
}

//! Pearson correlation over the points that two profiles share, and its mutual rank.

use rayon::prelude::*;

use crate::runtime::{Job, simd};
use crate::{Result, ensure};

const LANES: usize = 8;
type Lanes = [f32; LANES];

/// A spread this small beside the sum of squares is rounding error: the profile is constant there.
const CONSTANT: f32 = 64.0 * f32::EPSILON;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Extent {
    Absent,
    Partial,
    Whole,
}

/// Profiles of mean 0 and variance 1, with NaN in their gaps.
#[derive(Debug)]
pub struct Profiles {
    /// Rows padded to whole lanes: with zeros if the row has no gap, otherwise with NaN.
    values: Vec<Lanes>,
    extents: Vec<Extent>,
    n_points: usize,
    min_overlap: usize,
}

impl Profiles {
    pub fn new(values: &[f32], n_points: usize, min_overlap: usize) -> Result<Self> {
        ensure!(n_points > 0, "a profile needs at least one point");
        let min_overlap = min_overlap.max(2);
        let (mut padded, mut extents) = (Vec::new(), Vec::new());
        for row in values.chunks_exact(n_points) {
            let (extent, padding) = match row.iter().filter(|value| !value.is_nan()).count() {
                known if known < min_overlap => (Extent::Absent, f32::NAN),
                known if known < n_points => (Extent::Partial, f32::NAN),
                _ => (Extent::Whole, 0.0),
            };
            extents.push(extent);
            padded.extend(row.chunks(LANES).map(|chunk| {
                std::array::from_fn(|lane| chunk.get(lane).copied().unwrap_or(padding))
            }));
        }
        Ok(Self {
            values: padded,
            extents,
            n_points,
            min_overlap,
        })
    }

    pub(super) fn n_proteins(&self) -> usize {
        self.extents.len()
    }

    #[inline(always)]
    fn row(&self, protein: usize) -> &[Lanes] {
        let width = self.n_points.div_ceil(LANES);
        &self.values[protein * width..][..width]
    }

    /// Symmetric in `a` and `b` to the last bit.
    #[inline(always)]
    pub(super) fn correlation(&self, a: usize, b: usize) -> f32 {
        let value = match (self.extents[a], self.extents[b]) {
            (Extent::Absent, _) | (_, Extent::Absent) => return f32::NAN,
            (Extent::Whole, Extent::Whole) => dot(self.row(a), self.row(b)) / self.n_points as f32,
            _ => with_gaps(self.row(a), self.row(b), self.min_overlap),
        };
        value.clamp(-1.0, 1.0)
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
fn total(lanes: Lanes) -> f32 {
    let half: [f32; 4] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 4]);
    (half[0] + half[2]) + (half[1] + half[3])
}

#[inline(always)]
fn dot(xs: &[Lanes], ys: &[Lanes]) -> f32 {
    let mut sums = [0.0; LANES];
    for (x, y) in xs.iter().zip(ys) {
        for lane in 0..LANES {
            sums[lane] += x[lane] * y[lane];
        }
    }
    total(sums)
}

#[inline(always)]
fn with_gaps(xs: &[Lanes], ys: &[Lanes], min_overlap: usize) -> f32 {
    let [mut n, mut sx, mut sy, mut sxx, mut syy, mut sxy] = [[0.0; LANES]; 6];
    for (x, y) in xs.iter().zip(ys) {
        for lane in 0..LANES {
            let shared = u32::from(!x[lane].is_nan() & !y[lane].is_nan()).wrapping_neg();
            let keep = |value: f32| f32::from_bits(value.to_bits() & shared);
            let (x, y) = (keep(x[lane]), keep(y[lane]));
            n[lane] += keep(1.0);
            sx[lane] += x;
            sy[lane] += y;
            sxx[lane] += x * x;
            syy[lane] += y * y;
            sxy[lane] += x * y;
        }
    }
    let (n, sx, sy) = (total(n), total(sx), total(sy));
    let (sxx, syy, sxy) = (total(sxx), total(syy), total(sxy));
    let (spread_x, spread_y) = (sxx - sx * sx / n, syy - sy * sy / n);
    if n < min_overlap as f32 || spread_x <= CONSTANT * sxx || spread_y <= CONSTANT * syy {
        return f32::NAN;
    }
    (sxy - sx * sy / n) / (spread_x * spread_y).sqrt()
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

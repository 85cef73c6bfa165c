//! How closely two proteins elute together, over several separations.

use std::ops::Range;

use rayon::prelude::*;

use crate::runtime::elementary::ln;
use crate::runtime::{Job, simd};
use crate::{Result, ensure};

/// Partners that are compared together.
const LANES: usize = 32;
type Lanes = [f32; LANES];
/// A correlation r counts -ln(1 - r / CEILING), which stays finite at 1.
const CEILING: f32 = 1.02;

/// Elution profiles, each centred and at most of length 1 within each experiment, so that a dot
/// product is a correlation. A protein that an experiment did not detect has zeros there.
#[derive(Debug)]
pub struct Elutions {
    /// Panel after panel of `LANES` proteins, and within each, fraction after fraction.
    panels: Vec<Lanes>,
    experiments: Vec<Range<usize>>,
    /// Taken off the co-elution of each of a protein's pairs. NaN makes them missing.
    crowding: Vec<f32>,
}

/// For each experiment that detected a protein: its fractions above the baseline, and by how much.
/// The partner is centred, so the baseline adds nothing, and most fractions need not be read.
type Peaks = Vec<Vec<(usize, f32)>>;

impl Elutions {
    /// The co-elution, the mean correlation and the best one.
    pub(super) const WIDTH: usize = 3;

    /// `sizes` are the fractions of each experiment, which stand side by side in a protein's row.
    pub fn new(values: &[f32], sizes: &[u32], crowding: &[f32]) -> Result<Self> {
        let mut width = 0;
        let experiments = sizes.iter().map(|&size| {
            width += size as usize;
            width - size as usize..width
        });
        let experiments: Vec<_> = experiments.collect();
        ensure!(
            width > 0 && Some(values.len()) == width.checked_mul(crowding.len()),
            "each protein needs a value for every fraction of the experiments"
        );
        let mut panels = vec![[0.0; LANES]; crowding.len().div_ceil(LANES) * width];
        for (protein, row) in values.chunks_exact(width).enumerate() {
            for (lanes, &value) in panels[protein / LANES * width..].iter_mut().zip(row) {
                lanes[protein % LANES] = value;
            }
        }
        Ok(Self {
            panels,
            experiments,
            crowding: crowding.to_vec(),
        })
    }

    pub(super) fn n_proteins(&self) -> usize {
        self.crowding.len()
    }

    #[inline(always)]
    fn panel_of(&self, protein: usize) -> &[Lanes] {
        let width = self.experiments.last().map_or(0, |last| last.end);
        &self.panels[protein / LANES * width..][..width]
    }

    fn peaks(&self, protein: usize) -> Peaks {
        let panel = self.panel_of(protein);
        let value = |fraction: usize| panel[fraction][protein % LANES];
        let above_baseline = |fractions: &Range<usize>| {
            let baseline = fractions.clone().map(value).fold(0.0, f32::min);
            let heights = fractions.clone().map(|at| (at, value(at) - baseline));
            heights.filter(|&(_, height)| height > 0.0).collect()
        };
        let peaks = self.experiments.iter().map(above_baseline);
        peaks.filter(|own: &Vec<_>| !own.is_empty()).collect()
    }

    /// Writes the three columns, one after the other, for `a` and its partners.
    #[inline(always)]
    pub(super) fn fill(&self, a: usize, partners: &[u32], out: &mut [f32]) {
        if self.crowding[a].is_nan() {
            return out.fill(f32::NAN);
        }
        let (peaks, share) = (self.peaks(a), 1.0 / self.experiments.len() as f32);
        let (mut current, mut found) = (usize::MAX, [[0.0; LANES]; Self::WIDTH]);
        for (at, &b) in partners.iter().enumerate() {
            let b = b as usize;
            if b / LANES != current {
                current = b / LANES;
                found = compare(&peaks, self.panel_of(b));
            }
            let crowding = self.crowding[a] + self.crowding[b];
            let nan_if_absent = 0.0 * crowding;
            out[at] = share * found[0][b % LANES] - crowding;
            out[at + partners.len()] = share * found[1][b % LANES] + nan_if_absent;
            out[at + 2 * partners.len()] = found[2][b % LANES] + nan_if_absent;
        }
    }

    /// For each of the last `n` proteins, its `k` closest among the first `n` and their co-elution,
    /// best first. Those are the same proteins, or decoys and their originals, and none is its own
    /// partner. A list that runs out goes on with the protein itself, and NaN.
    pub fn closest(&self, k: usize, n: usize, job: &Job) -> Result<(Vec<u32>, Vec<f32>)> {
        ensure!(
            k > 0 && n <= self.n_proteins(),
            "at least one partner must be asked for, of proteins that exist"
        );
        let first = self.n_proteins() - n;
        let is_present = |&protein: &u32| !self.crowding[protein as usize].is_nan();
        let present: Vec<u32> = (0..n as u32).filter(is_present).collect();
        let (mut partners, mut scores) = (vec![0; n * k], vec![f32::NAN; n * k]);
        job.expect(n);
        let lists = partners.par_chunks_mut(k).zip(scores.par_chunks_mut(k));
        lists.enumerate().try_for_each_init(
            || (vec![0.0; Self::WIDTH * present.len()], Vec::new()),
            |(values, found), (a, (partners, scores))| {
                simd::dispatch(
                    #[inline(always)]
                    || self.fill(first + a, &present, values),
                );
                found.clear();
                let others = values.iter().copied().zip(present.iter().copied());
                found.extend(others.filter(|&(value, b)| b as usize != a && !value.is_nan()));
                let best_first =
                    |x: &(f32, u32), y: &(f32, u32)| y.0.total_cmp(&x.0).then(x.1.cmp(&y.1));
                if found.len() > k {
                    found.select_nth_unstable_by(k, best_first);
                    found.truncate(k);
                }
                found.sort_unstable_by(best_first);
                partners.fill(a as u32);
                for (at, &(value, b)) in found.iter().enumerate() {
                    (scores[at], partners[at]) = (value, b);
                }
                job.advance(1)
            },
        )?;
        Ok((partners, scores))
    }
}

/// Over the experiments: the sum of what the correlations count, their sum, and the largest or 0.
#[inline(always)]
fn compare(peaks: &Peaks, panel: &[Lanes]) -> [Lanes; Elutions::WIDTH] {
    let [mut counted, mut sum, mut best] = [[0.0_f32; LANES]; Elutions::WIDTH];
    for experiment in peaks {
        let mut products = [0.0_f32; LANES];
        for &(fraction, height) in experiment {
            for (product, value) in products.iter_mut().zip(&panel[fraction]) {
                *product += height * value;
            }
        }
        for lane in 0..LANES {
            let r = products[lane].clamp(-1.0, 1.0);
            counted[lane] -= ln(1.0 - r * (1.0 / CEILING));
            sum[lane] += r;
            best[lane] = if r > best[lane] { r } else { best[lane] };
        }
    }
    [counted, sum, best]
}

//! Pearson correlation over the points that two profiles share.

use rayon::prelude::*;

use crate::runtime::{Job, simd};
use crate::{Result, ensure};

/// Partners whose correlations are computed together.
const LANES: usize = 16;
/// Points summed apart, so that no addition waits for the one before.
const STRIDE: usize = 4;
const PAIRS_PER_TASK: usize = 2048;
type Lanes<T> = [T; LANES];

/// A spread this small beside the sum of squares is rounding error: the profile is constant there.
const CONSTANT: f64 = 64.0 * f32::EPSILON as f64;
/// A gap is -0.0 and a measured zero +0.0: both add nothing, yet they can be told apart.
const GAP: f32 = -0.0;

/// The number, sum and sum of squares of some points of a profile, and a zero to fill a vector.
type Moments = [f64; 4];

#[inline(always)]
fn encoded(x: f32) -> f32 {
    if x.is_nan() { GAP } else { x + 0.0 }
}

#[inline(always)]
fn moments_of(x: f32) -> Moments {
    let is_known = x.to_bits() != GAP.to_bits();
    let x = f64::from(x);
    [f64::from(u8::from(is_known)), x, x * x, 0.0]
}

/// `LANES` consecutive profiles, side by side.
#[derive(Debug)]
struct Panel {
    points: Vec<Lanes<f32>>,
    /// Count, sum and squares.
    totals: [Lanes<f64>; 3],
    /// The lane and the point of each gap.
    gaps: Vec<(u8, u32)>,
}

/// One profile, laid out to meet panel after panel.
struct Query {
    points: Vec<f32>,
    moments: Vec<Moments>,
    total: Moments,
    gaps: Vec<usize>,
}

impl Query {
    #[inline(always)]
    fn new(points: Vec<f32>) -> Self {
        let moments: Vec<Moments> = points.iter().map(|&x| moments_of(x)).collect();
        let add = |sum: Moments, own: &Moments| std::array::from_fn(|k| sum[k] + own[k]);
        Self {
            gaps: (0..points.len())
                .filter(|&k| moments[k][0] == 0.0)
                .collect(),
            total: moments.iter().fold([0.0; 4], add),
            points,
            moments,
        }
    }

    /// From a row with NaN in the gaps.
    #[inline(always)]
    fn of_row(row: &[f32]) -> Self {
        let mut points: Vec<f32> = row.iter().map(|&x| encoded(x)).collect();
        points.resize(row.len().next_multiple_of(STRIDE), GAP);
        Self::new(points)
    }
}

/// Profiles of mean 0 and variance 1. Gaps are few, so a pair costs one dot product, and each
/// profile's moments are then corrected for the other's gaps.
#[derive(Debug)]
pub struct Profiles {
    panels: Vec<Panel>,
    n_proteins: usize,
    n_points: usize,
    min_overlap: usize,
}

impl Profiles {
    /// `values` has NaN in the gaps.
    pub fn new(values: &[f32], n_points: usize, min_overlap: usize) -> Result<Self> {
        ensure!(n_points > 0, "a profile needs at least one point");
        let panel = |rows: &[f32]| {
            let mut panel = Panel {
                points: vec![[GAP; LANES]; n_points.next_multiple_of(STRIDE)],
                totals: [[0.0; LANES]; 3],
                gaps: Vec::new(),
            };
            for point in 0..n_points {
                for (lane, row) in rows.chunks_exact(n_points).enumerate() {
                    let x = encoded(row[point]);
                    panel.points[point][lane] = x;
                    for (totals, moment) in panel.totals.iter_mut().zip(moments_of(x)) {
                        totals[lane] += moment;
                    }
                    if row[point].is_nan() {
                        panel.gaps.push((lane as u8, point as u32));
                    }
                }
            }
            // An empty profile has no correlations, so its many gaps need no correcting.
            panel
                .gaps
                .retain(|&(lane, _)| panel.totals[0][lane as usize] > 0.0);
            panel
        };
        Ok(Self {
            panels: values.chunks(LANES * n_points).map(panel).collect(),
            n_proteins: values.len() / n_points,
            n_points,
            min_overlap: min_overlap.max(2),
        })
    }

    pub(super) fn n_proteins(&self) -> usize {
        self.n_proteins
    }

    /// Writes the correlation of `a` with each partner. It is symmetric to the last bit.
    #[inline(always)]
    pub(super) fn fill(&self, a: usize, partners: &[u32], out: &mut [f32]) {
        if self.panels[a / LANES].totals[0][a % LANES] < self.min_overlap as f64 {
            return out.fill(f32::NAN);
        }
        self.meet(&self.query(a), partners, out);
    }

    #[inline(always)]
    fn query(&self, a: usize) -> Query {
        let points = self.panels[a / LANES].points.iter();
        Query::new(points.map(|lanes| lanes[a % LANES]).collect())
    }

    /// Writes a row for each query. Each panel comes from memory once for all of them.
    fn meet_all(&self, queries: &[Query], out: &mut [f32]) {
        let n = self.n_proteins;
        simd::dispatch(
            #[inline(always)]
            || {
                for (at, panel) in self.panels.iter().enumerate() {
                    let span = LANES.min(n - at * LANES);
                    for (query, out) in queries.iter().zip(out.chunks_exact_mut(n)) {
                        let values = correlate(query, panel, self.min_overlap as f64);
                        out[at * LANES..][..span].copy_from_slice(&values[..span]);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn meet(&self, query: &Query, partners: &[u32], out: &mut [f32]) {
        let (mut current, mut values) = (usize::MAX, [0.0; LANES]);
        for (out, &b) in out.iter_mut().zip(partners) {
            if b as usize / LANES != current {
                current = b as usize / LANES;
                values = correlate(query, &self.panels[current], self.min_overlap as f64);
            }
            *out = values[b as usize % LANES];
        }
    }

    /// The correlation of each of `rows` with every profile, row after row.
    pub fn with_all(&self, rows: &[f32], out: &mut [f32], job: &Job) -> Result<()> {
        let (width, n) = (self.n_points, self.n_proteins);
        ensure!(
            n > 0 && rows.len() * n == out.len() * width,
            "the shapes of the profiles and of their correlations disagree"
        );
        let strips = (rows.par_chunks(LANES * width)).zip(out.par_chunks_mut(LANES * n));
        strips.try_for_each(|(rows, out)| {
            let queries: Vec<Query> = rows.chunks_exact(width).map(Query::of_row).collect();
            self.meet_all(&queries, out);
            job.check()
        })
    }

    /// The correlation of row `first[k]` with profile `second[k]`. Sorted pairs are the fastest.
    pub fn with_each(
        &self,
        rows: &[f32],
        (first, second): (&[u32], &[u32]),
        job: &Job,
    ) -> Result<Vec<f32>> {
        let width = self.n_points;
        let within = |list: &[u32], n: usize| list.iter().all(|&at| (at as usize) < n);
        ensure!(
            first.len() == second.len()
                && within(first, rows.len() / width)
                && within(second, self.n_proteins),
            "a pair names a profile that does not exist"
        );
        let mut found = vec![0.0; first.len()];
        let parts = (first.par_chunks(PAIRS_PER_TASK))
            .zip(second.par_chunks(PAIRS_PER_TASK))
            .zip(found.par_chunks_mut(PAIRS_PER_TASK));
        parts.try_for_each(|((first, second), out)| {
            let mut start = 0;
            for run in first.chunk_by(|a, b| a == b) {
                let (row, end) = (&rows[run[0] as usize * width..][..width], start + run.len());
                simd::dispatch(
                    #[inline(always)]
                    || {
                        self.meet(
                            &Query::of_row(row),
                            &second[start..end],
                            &mut out[start..end],
                        )
                    },
                );
                start = end;
            }
            job.check()
        })?;
        Ok(found)
    }

    /// For each protein, its correlation with the partner at each of `ranks`, which count from 1.
    /// Ranks past its last partner get the lowest correlation possible.
    pub fn at_ranks(&self, ranks: &[u32], job: &Job) -> Result<Vec<f32>> {
        ensure!(
            ranks.first() > Some(&0) && ranks.is_sorted_by(|a, b| a < b),
            "ranks must ascend from 1"
        );
        let n = self.n_proteins();
        let mut levels = vec![-1.0; n * ranks.len()];
        job.expect(n);
        (levels.par_chunks_mut(LANES * ranks.len()).enumerate()).try_for_each_init(
            || (vec![0.0; LANES * n], Vec::new()),
            |(rows, found), (panel, levels)| {
                let own = panel * LANES..n.min((panel + 1) * LANES);
                let queries: Vec<Query> = own.clone().map(|a| self.query(a)).collect();
                self.meet_all(&queries, rows);
                let by_protein = rows.chunks_mut(n).zip(levels.chunks_mut(ranks.len()));
                for (a, (values, levels)) in own.zip(by_protein) {
                    values[a] = f32::NAN;
                    found.clear();
                    let known = values.iter().filter(|value| !value.is_nan());
                    found.extend(known.map(|value| descending(value.to_bits())));
                    select_ranks(found, 0, ranks, levels);
                }
                job.advance(queries.len())
            },
        )?;
        Ok(levels)
    }
}

/// Writes the value at each of `ranks`, given those of the ranks after `n_before`.
fn select_ranks(found: &mut [u32], n_before: usize, ranks: &[u32], levels: &mut [f32]) {
    let place = |rank: u32| rank as usize - 1 - n_before;
    let ranks = &ranks[..ranks.partition_point(|&rank| place(rank) < found.len())];
    if ranks.is_empty() {
        return;
    }
    // Splitting near the middle halves what each later selection has to go through.
    let middle = ranks.partition_point(|&rank| 2 * place(rank) < found.len());
    let middle = middle.saturating_sub(1);
    let (before, bits, after) = found.select_nth_unstable(place(ranks[middle]));
    levels[middle] = f32::from_bits(descending(*bits));
    select_ranks(before, n_before, &ranks[..middle], levels);
    let (rest, levels) = (&ranks[middle + 1..], &mut levels[middle + 1..]);
    select_ranks(after, ranks[middle] as usize, rest, levels);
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
fn correlate(query: &Query, panel: &Panel, min_overlap: f64) -> Lanes<f32> {
    let mut products = [[0.0; LANES]; STRIDE];
    for (xs, ys) in
        (query.points.as_chunks::<STRIDE>().0.iter()).zip(panel.points.as_chunks::<STRIDE>().0)
    {
        for part in 0..STRIDE {
            for lane in 0..LANES {
                products[part][lane] += xs[part] * ys[part][lane];
            }
        }
    }
    // Hidden from the optimiser, which would otherwise scramble the loop above to suit those below.
    let products = std::hint::black_box(products);

    let mut own = [query.total; LANES];
    for &(lane, point) in &panel.gaps {
        let (own, lost) = (
            &mut own[lane as usize % LANES],
            query.moments[point as usize],
        );
        *own = std::array::from_fn(|k| own[k] - lost[k]);
    }
    let [_, mut sums, mut squares] = panel.totals;
    for &point in &query.gaps {
        for (lane, &y) in panel.points[point].iter().enumerate() {
            sums[lane] -= f64::from(y);
            squares[lane] -= f64::from(y) * f64::from(y);
        }
    }

    let mut values = [0.0; LANES];
    for lane in 0..LANES {
        let [n, own_sum, own_squares, _] = own[lane];
        let (x, y) = (
            n * own_squares - own_sum * own_sum,
            n * squares[lane] - sums[lane] * sums[lane],
        );
        let varies = |spread: f64, squares: f64| {
            (spread > CONSTANT * n * squares) & (squares > CONSTANT * CONSTANT * n)
        };
        let product =
            (products[0][lane] + products[1][lane]) + (products[2][lane] + products[3][lane]);
        let value =
            (n * f64::from(product) - own_sum * sums[lane]) as f32 / ((x * y) as f32).sqrt();
        let is_defined = (n >= min_overlap) & varies(x, own_squares) & varies(y, squares[lane]);
        values[lane] = if is_defined {
            value.clamp(-1.0, 1.0)
        } else {
            f32::NAN
        };
    }
    values
}

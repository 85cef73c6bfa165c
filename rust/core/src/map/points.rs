//! Euclidean distances between feature vectors.
//!
//! They are summed from differences, not from dot products: duplicates are exactly zero apart, and
//! a tight cluster far from the origin loses no digits.

use rayon::prelude::*;

use crate::runtime::Job;
use crate::runtime::lanes::{Instructions, Lanes, Vector, WIDTH};
use crate::runtime::simd::with_simd;
use crate::{Result, Rows, ensure};

/// Points in one panel, and queries that meet it at a time.
pub(super) const PANEL: usize = 2 * WIDTH;
pub(super) const QUERIES: usize = 4;
const ROWS_PER_TASK: usize = 32;

/// Some points, transposed sixteen at a time. The last panel is filled with infinity.
pub(super) struct Panels {
    pub members: Vec<u32>,
    values: Vec<[Lanes; 2]>,
    dims: usize,
}

impl Panels {
    pub fn new(points: Rows, members: Vec<u32>) -> Self {
        let dims = points.width();
        let blank = [Lanes::ZERO.splat(f32::INFINITY); 2];
        let mut values = vec![blank; members.len().div_ceil(PANEL) * dims];
        for (panel, members) in values.chunks_mut(dims).zip(members.chunks(PANEL)) {
            for (place, &member) in members.iter().enumerate() {
                for (cell, &value) in panel.iter_mut().zip(points.row(member as usize)) {
                    cell[place / WIDTH].0[place % WIDTH] = value;
                }
            }
        }
        Self {
            members,
            values,
            dims,
        }
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.dims
    }

    /// The squared distances from each query to the members of one panel.
    #[inline(always)]
    pub fn squares<V: Vector>(
        &self,
        zero: V,
        panel: usize,
        queries: [&[f32]; QUERIES],
    ) -> [[V; 2]; QUERIES] {
        let panel = &self.values[panel * self.dims..][..self.dims];
        let [a, b, c, d] = queries;
        let mut sums = [[zero; 2]; QUERIES];
        for ((((members, &a), &b), &c), &d) in panel.iter().zip(a).zip(b).zip(c).zip(d) {
            for (sums, value) in sums.iter_mut().zip([a, b, c, d]) {
                for (sum, members) in sums.iter_mut().zip(members) {
                    let offset = zero.load(members) - zero.splat(value);
                    *sum = offset.mul_add(offset, *sum);
                }
            }
        }
        sums
    }

    /// As [`Self::squares`], over the features that are NaN in neither, and scaled up to all.
    #[inline(always)]
    fn squares_with_gaps<V: Vector>(&self, zero: V, panel: usize, query: &[f32]) -> [V; 2] {
        let panel = &self.values[panel * self.dims..][..self.dims];
        let mut shared = [Shared::none(zero); 2];
        for (members, &value) in panel.iter().zip(query) {
            for half in 0..2 {
                shared[half].add(zero.load(&members[half]) - zero.splat(value));
            }
        }
        [shared[0].scaled(self.dims), shared[1].scaled(self.dims)]
    }
}

/// The squared offsets on the features that both points have, and the number of those.
#[derive(Clone, Copy)]
struct Shared<V> {
    squares: V,
    count: V,
}

impl<V: Vector> Shared<V> {
    #[inline(always)]
    fn none(zero: V) -> Self {
        let (squares, count) = (zero, zero);
        Self { squares, count }
    }

    #[inline(always)]
    fn add(&mut self, offset: V) {
        let square = offset * offset;
        self.squares = self.squares + square.unless_negative(square);
        self.count = self.count + square.splat(1.0).unless_negative(square);
    }

    /// The squared distance, as if all `dims` features were like the shared ones.
    #[inline(always)]
    fn scaled(self, dims: usize) -> V {
        self.squares * (self.count.splat(dims as f32) / self.count)
    }
}

/// As [`distances`], from row `first[k]` to column `second[k]` alone.
pub fn paired_distances(
    (rows, first): (Rows, &[u32]),
    (columns, second): (Rows, &[u32]),
    job: &Job,
) -> Result<Vec<f32>> {
    let within = |list: &[u32], of: Rows| list.iter().all(|&at| (at as usize) < of.len());
    ensure!(
        rows.width() == columns.width()
            && first.len() == second.len()
            && within(first, rows)
            && within(second, columns),
        "a pair names a point that does not exist"
    );
    let mut found = vec![0.0; first.len()];
    let pairs = (&mut found, first, second)
        .into_par_iter()
        .with_min_len(1024);
    pairs.try_for_each(|(out, &a, &b)| {
        let (a, a_rest) = rows.row(a as usize).as_chunks();
        let (b, b_rest) = columns.row(b as usize).as_chunks();
        *out = with_simd!(|simd| {
            let zero = simd.zero();
            let mut shared = Shared::none(zero);
            for (&a, &b) in a.iter().zip(b) {
                shared.add(zero.load(&Lanes(a)) - zero.load(&Lanes(b)));
            }
            let rest = |k: usize| a_rest.get(k).map_or(f32::NAN, |a| a - b_rest[k]);
            shared.add(zero.load(&Lanes(std::array::from_fn(rest))));
            shared.squares = zero.splat(shared.squares.sum());
            shared.count = zero.splat(shared.count.sum());
            shared.scaled(rows.width()).sqrt().store().0[0]
        });
        job.check()
    })?;
    Ok(found)
}

/// Fills `out` with the distance from each of `rows` to each of `columns`, or among `rows`.
/// NaN is a gap, and two points that share no feature are NaN apart.
pub fn distances(rows: Rows, columns: Option<Rows>, out: &mut [f32], job: &Job) -> Result<()> {
    let others = columns.unwrap_or(rows);
    let width = others.len();
    ensure!(
        rows.width() == others.width() && out.len() == rows.len() * width,
        "the shapes of the points and of their distances disagree"
    );
    let panels = Panels::new(others, (0..width as u32).collect());
    let any_gap = |points: Rows| {
        points
            .values()
            .iter()
            .fold(false, |any, x| any | x.is_nan())
    };
    let has_gaps = any_gap(rows) || columns.is_some_and(any_gap);
    job.expect(rows.len());
    let strips = out.par_chunks_mut(ROWS_PER_TASK * width).enumerate();
    strips.with_max_len(1).try_for_each(|(strip, out)| {
        let (top, height) = (strip * ROWS_PER_TASK, out.len() / width);
        let first = if columns.is_some() { 0 } else { top / PANEL };
        with_simd!(|simd| {
            let zero = simd.zero();
            for panel in first..panels.count() {
                let span = PANEL.min(width - panel * PANEL);
                for start in (0..height).step_by(QUERIES) {
                    let query = |k: usize| rows.row(top + (start + k).min(height - 1));
                    let mut squares = [[zero; 2]; QUERIES];
                    if has_gaps {
                        for (k, squares) in squares.iter_mut().enumerate() {
                            *squares = panels.squares_with_gaps(zero, panel, query(k));
                        }
                    } else {
                        squares = panels.squares(zero, panel, std::array::from_fn(query));
                    }
                    for (row, [left, right]) in (start..height).zip(squares) {
                        let roots: [f32; PANEL] =
                            bytemuck::cast([left.sqrt().store(), right.sqrt().store()]);
                        let cells = &mut out[row * width + panel * PANEL..][..span];
                        match cells.first_chunk_mut() {
                            Some(whole) => *whole = roots,
                            None => cells.copy_from_slice(&roots[..span]),
                        }
                    }
                }
            }
        });
        job.advance(height)
    })?;
    if columns.is_none() {
        mirror(out.chunks_mut(width).collect(), 0);
    }
    Ok(())
}

/// Copies the upper triangle to the lower one. The first of `rows` is row `top` of the matrix.
fn mirror(mut rows: Vec<&mut [f32]>, top: usize) {
    if rows.len() <= ROWS_PER_TASK {
        for row in 1..rows.len() {
            for column in 0..row {
                rows[row][top + column] = rows[column][top + row];
            }
        }
        return;
    }
    let half = rows.len() / 2;
    let mut lower = rows.split_off(half);
    let strips = lower.par_chunks_mut(PANEL).enumerate();
    strips.with_min_len(4).for_each(|(strip, lower)| {
        for (column, upper) in rows.iter().enumerate() {
            for (row, &value) in lower.iter_mut().zip(&upper[top + half + strip * PANEL..]) {
                row[top + column] = value;
            }
        }
    });
    rayon::join(|| mirror(rows, top), || mirror(lower, top + half));
}

//! New points on a finished map: each minimises its own terms of Q while the map stands still.

use rayon::prelude::*;

use super::loss::{LEAST_SOFTENING, Loss, Pair, pair};
use super::with_dims;
use crate::runtime::Job;
use crate::runtime::lanes::{
    Instructions, Lanes, Vector, WIDTH, accumulate, offsets, pack, splat_point, sum_point, unpack,
};
use crate::runtime::simd::with_simd;
use crate::{Result, Rows, ensure};

const MOST_STEPS: usize = 100;
const SETTLED: f32 = 1e-3;
/// With equal weights, this many groups of anchors are enough to choose among the starts.
const TRIAL_GROUPS: usize = 32;
/// Majorisation lowers the energy for any step below twice its own.
const OVERSHOOT: f32 = 1.7;

/// Each new point's pairs with points of the map, one row a new point.
#[derive(Clone, Copy)]
pub struct Ties<'a> {
    /// The map's point in each pair; without it, column `j` is point `j`.
    pub anchors: Option<&'a [u32]>,
    /// NaN for a pair that does not count.
    pub targets: Rows<'a>,
    pub weights: Option<&'a [f32]>,
    pub loss: Loss,
    pub softening: f32,
}

/// The places of the new points. Each starts beside the anchors with its least targets, and keeps
/// the best of `starts` outcomes; one without any pair is put at the origin.
pub fn place(map: Rows, ties: Ties, starts: usize, job: &Job) -> Result<Vec<f32>> {
    let (count, width) = (ties.targets.len(), ties.targets.width());
    ensure!(starts > 0, "a point needs at least one start");
    ensure!(
        ties.weights
            .is_none_or(|weights| weights.len() == count * width)
            && ties
                .anchors
                .map_or(width == map.len(), |all| all.len() == count * width),
        "anchors, targets and weights must have one shape"
    );
    with_dims!(map.width(), [1, 2, 3], D => {
        let at = |j: usize| -> [f32; D] { std::array::from_fn(|axis| map.row(j.min(map.len() - 1))[axis]) };
        let whole = ties.anchors.is_none().then(|| pack((0..width).map(at)));
        let mut out = vec![[0.0; D]; count];
        out.par_iter_mut().enumerate().try_for_each(|(index, out)| {
            let own = ties.anchors.map(|all| pack(all[index * width..][..width].iter().map(|&j| at(j as usize))));
            let anchors = own.as_ref().or(whole.as_ref()).expect("one of the two is set");
            *out = with_simd!(|simd| match ties.loss {
                Loss::Absolute => place_one::<_, D, false>(simd.zero(), anchors, ties, index, starts),
                Loss::Relative => place_one::<_, D, true>(simd.zero(), anchors, ties, index, starts),
            });
            job.check()
        })?;
        Ok(out.into_flattened())
    })
}

#[inline(always)]
fn place_one<V: Vector, const D: usize, const RELATIVE: bool>(
    zero: V,
    anchors: &[[Lanes; D]],
    ties: Ties,
    index: usize,
    starts: usize,
) -> [f32; D] {
    let row = ties.targets.row(index);
    let mut targets = vec![Lanes::ZERO.splat(1.0); anchors.len()];
    let mut weights = vec![Lanes::ZERO; anchors.len()];
    let mut nearest: Vec<(f32, usize)> = vec![(f32::INFINITY, 0); starts];
    for (column, &f) in row.iter().enumerate() {
        let w = ties
            .weights
            .map_or(1.0, |all| all[index * row.len() + column]);
        if f >= 0.0 && w > 0.0 {
            targets[column / WIDTH].0[column % WIDTH] = f;
            weights[column / WIDTH].0[column % WIDTH] = w;
            if nearest.last().is_some_and(|last| f < last.0) {
                nearest.pop();
                nearest.insert(nearest.partition_point(|near| near.0 <= f), (f, column));
            }
        }
    }
    let pairs = Pairs {
        zero,
        anchors,
        targets: &targets,
        weights: &weights,
        softening: ties.softening,
    };
    let stride = if ties.weights.is_none() {
        anchors.len().div_ceil(TRIAL_GROUPS)
    } else {
        1
    };
    let mut best = (f32::INFINITY, [0.0; D]);
    let scale = nearest[0].0.min(1.0);
    for &(target, column) in nearest.iter().filter(|near| near.0.is_finite()) {
        let mut y = unpack(anchors, column);
        y[0] += 0.01 * target; // exactly on its anchor, a point would feel no push from it
        let y = pairs.settle::<RELATIVE>(y, stride, SETTLED * scale);
        let energy = pairs.energy::<RELATIVE>(&y);
        if energy < best.0 {
            best = (energy, y);
        }
    }
    pairs.settle::<RELATIVE>(best.1, 1, SETTLED * scale)
}

/// One new point's pairs, eight at a time.
struct Pairs<'a, V, const D: usize> {
    zero: V,
    anchors: &'a [[Lanes; D]],
    targets: &'a [Lanes],
    weights: &'a [Lanes],
    softening: f32,
}

impl<V: Vector, const D: usize> Pairs<'_, V, D> {
    #[inline(always)]
    fn group<const RELATIVE: bool>(&self, point: &[V; D], group: usize) -> ([V; D], Pair<V>) {
        let floor = self.zero.splat(self.softening.max(LEAST_SOFTENING).powi(2));
        let (offset, square) = offsets(point, &self.anchors[group], floor);
        let (f, w) = (
            self.zero.load(&self.targets[group]),
            self.zero.load(&self.weights[group]),
        );
        (offset, pair::<V, RELATIVE>(square, f, w))
    }

    /// Majorisation on every `stride`th group, until a step is shorter than `tolerance`.
    #[inline(always)]
    fn settle<const RELATIVE: bool>(
        &self,
        mut y: [f32; D],
        stride: usize,
        tolerance: f32,
    ) -> [f32; D] {
        for _ in 0..MOST_STEPS {
            let point = splat_point(self.zero, &y);
            let (mut pull, mut stiffness) = ([self.zero; D], self.zero.splat(1e-30));
            for group in (0..self.anchors.len()).step_by(stride) {
                let (offset, pair) = self.group::<RELATIVE>(&point, group);
                accumulate(&mut pull, pair.pull, &offset);
                stiffness = stiffness + pair.stiffness;
            }
            let length = if RELATIVE { 0.7 } else { OVERSHOOT } / stiffness.sum();
            let step = sum_point(&pull).map(|pull| length * pull);
            y.iter_mut().zip(step).for_each(|(y, step)| *y -= step);
            if step.iter().all(|step| step.abs() <= tolerance) {
                break;
            }
        }
        y
    }

    #[inline(always)]
    fn energy<const RELATIVE: bool>(&self, y: &[f32; D]) -> f32 {
        let (point, mut energy) = (splat_point(self.zero, y), self.zero);
        for group in 0..self.anchors.len() {
            energy = energy + self.group::<RELATIVE>(&point, group).1.energy;
        }
        energy.sum()
    }
}

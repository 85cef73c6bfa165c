//! The relative loss with `w = 1/f`, in memory proportional to the number of points.
//!
//! With that weight a pair's gradient is `(w/s² − 1/s³)(yᵢ − yⱼ)`. The second term does not depend
//! on the data, and comes from a tree. The first is summed over each point's nearest neighbours,
//! and over a few landmarks that stand for everything farther away.

use rayon::prelude::*;

use super::adam::{self, Step};
use super::repulsion::Tree;
use super::with_dims;
use crate::runtime::Job;
use crate::runtime::lanes::{
    Instructions, Lanes, Vector, WIDTH, accumulate, offsets, pack, splat_point, sum_point,
};
use crate::runtime::simd::with_simd;
use crate::{Result, ensure};

/// The landmarks' pull is smooth, and changes slowly.
const STEPS_PER_FAR_PULL: usize = 3;
const CHUNK: usize = 256;

/// A symmetric graph of near pairs in compressed rows.
#[derive(Clone, Copy)]
pub struct NearPairs<'a> {
    pub starts: &'a [i64],
    pub others: &'a [u32],
    pub weights: &'a [f32],
    /// Each pull is smoothed over this distance.
    pub softening: f32,
}

#[derive(Clone, Copy)]
pub struct Landmarks<'a> {
    /// Which points they are; a multiple of eight.
    pub points: &'a [u32],
    /// For each point, its weight with each landmark, in multiples of `unit`.
    pub weights: &'a [u8],
    pub unit: f32,
    /// A landmark stands for a cloud of points, so its pull is smoothed over this distance.
    pub softening: f32,
}

/// Eight of a point's near pairs; spare lanes have no weight.
#[derive(Clone, Copy)]
struct Links {
    others: [u32; WIDTH],
    weights: Lanes,
}

struct Attraction<'a> {
    starts: Vec<usize>,
    links: Vec<Links>,
    landmarks: Landmarks<'a>,
}

/// Moves `y` through the steps of `schedule`.
pub fn descend(
    y: &mut [f32],
    near: NearPairs,
    landmarks: Landmarks,
    schedule: &[Step],
    job: &Job,
) -> Result<()> {
    ensure!(near.starts.len() > 1, "a map needs at least one point");
    let n = near.starts.len() - 1;
    let attraction = Attraction::new(n, near, landmarks)?;
    with_dims!(y.len() / n, [1, 2, 3], D => {
        let mut tree = Tree::<D>::new(n);
        let mut far = vec![[0.0; D]; n];
        let gradient = |step: usize, softening: f32, y: &[f32], out: &mut [f32]| {
            let (y, out) = (y.as_chunks::<D>().0, out.as_chunks_mut::<D>().0);
            if step.is_multiple_of(STEPS_PER_FAR_PULL) {
                attraction.pull_far(y, softening, &mut far);
            }
            attraction.pull_near(y, softening.hypot(near.softening), &far, out);
            tree.repel(y, softening, out);
            Ok(())
        };
        adam::descend(y, &vec![1.0; n], schedule, gradient, job)
    })
}

impl<'a> Attraction<'a> {
    fn new(n: usize, near: NearPairs, landmarks: Landmarks<'a>) -> Result<Self> {
        let count = landmarks.points.len();
        ensure!(
            near.starts.is_sorted()
                && (near.starts[0], near.starts[n]) == (0, near.others.len() as i64)
                && near.weights.len() == near.others.len()
                && near
                    .others
                    .iter()
                    .chain(landmarks.points)
                    .all(|&j| (j as usize) < n),
            "the near pairs and the landmarks must refer to the {n} points"
        );
        ensure!(
            count > 0 && count.is_multiple_of(WIDTH) && landmarks.weights.len() == n * count,
            "each point needs a weight for each landmark, and those come in eights"
        );
        let (mut starts, mut links) = (vec![0], Vec::with_capacity(near.others.len() / WIDTH + n));
        for (point, &[start, end]) in near.starts.array_windows().enumerate() {
            let row = start as usize..end as usize;
            for (others, weights) in near.others[row.clone()]
                .chunks(WIDTH)
                .zip(near.weights[row].chunks(WIDTH))
            {
                let mut eight = Links {
                    others: [point as u32; WIDTH],
                    weights: Lanes::ZERO,
                };
                eight.others[..others.len()].copy_from_slice(others);
                eight.weights.0[..weights.len()].copy_from_slice(weights);
                links.push(eight);
            }
            starts.push(links.len());
        }
        Ok(Self {
            starts,
            links,
            landmarks,
        })
    }

    fn pull_far<const D: usize>(&self, y: &[[f32; D]], softening: f32, out: &mut [[f32; D]]) {
        let Landmarks {
            points,
            weights,
            unit,
            ..
        } = self.landmarks;
        let places = pack(points.iter().map(|&point| y[point as usize]));
        let floor = softening.powi(2) + self.landmarks.softening.powi(2);
        let chunks = (
            out.par_chunks_mut(CHUNK),
            y.par_chunks(CHUNK),
            weights.par_chunks(CHUNK * points.len()),
        );
        chunks.into_par_iter().for_each(|(out, y, weights)| {
            let rows = weights.as_chunks::<WIDTH>().0.chunks(places.len());
            with_simd!(|simd| {
                let zero = simd.zero();
                for ((out, y), weights) in out.iter_mut().zip(y).zip(rows) {
                    let (point, mut total) = (splat_point(zero, y), [zero; D]);
                    for (places, &weights) in places.iter().zip(weights) {
                        let (offset, square) = offsets(&point, places, zero.splat(floor));
                        accumulate(&mut total, zero.widen(weights) / square, &offset);
                    }
                    *out = sum_point(&total).map(|sum| unit * sum);
                }
            });
        });
        // Landmarks feel no reaction, so without this the whole map would drift.
        let total = |axis: usize| out.iter().map(|pull| f64::from(pull[axis])).sum::<f64>();
        let drift: [f32; D] = std::array::from_fn(|axis| (total(axis) / y.len() as f64) as f32);
        for pull in out {
            *pull = std::array::from_fn(|axis| pull[axis] - drift[axis]);
        }
    }

    fn pull_near<const D: usize>(
        &self,
        y: &[[f32; D]],
        softening: f32,
        far: &[[f32; D]],
        out: &mut [[f32; D]],
    ) {
        out.par_chunks_mut(CHUNK)
            .enumerate()
            .for_each(|(chunk, out)| {
                with_simd!(|simd| {
                    let zero = simd.zero();
                    for (index, out) in (chunk * CHUNK..).zip(out) {
                        let (point, mut total) = (splat_point(zero, &y[index]), [zero; D]);
                        for links in &self.links[self.starts[index]..self.starts[index + 1]] {
                            let mut others = [Lanes::ZERO; D];
                            for (lane, &other) in links.others.iter().enumerate() {
                                for axis in 0..D {
                                    others[axis].0[lane] = y[other as usize][axis];
                                }
                            }
                            let (offset, square) =
                                offsets(&point, &others, zero.splat(softening.powi(2)));
                            accumulate(&mut total, zero.load(&links.weights) / square, &offset);
                        }
                        let near = sum_point(&total);
                        *out = std::array::from_fn(|axis| near[axis] + far[index][axis]);
                    }
                });
            });
    }
}

//! Q and its gradient over all pairs, kept in square tiles.
//!
//! The points are shuffled into blocks. Round `r` pairs each block `b` with block `b + r`, so any
//! set of rounds is a fair sample of every point's pairs. Each tile writes to a slot of its own,
//! and the slots are summed in a fixed order.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::loss::{LEAST_SOFTENING, Loss, pair, rough_pull};
use super::with_dims;
use crate::runtime::lanes::{
    Instructions, Lanes, Vector, WIDTH, accumulate, offsets, pack, splat_point, store_point,
    sum_point, unpack,
};
use crate::runtime::simd::with_simd;
use crate::runtime::{Job, random};
use crate::{Result, ensure};

const SIDE: usize = 64;
const GROUPS: usize = SIDE / WIDTH;
/// The target of a pair that does not count: unknown, a point with itself, or padding.
const ABSENT: f32 = -1.0;

type Tile = [[Lanes; GROUPS]; SIDE];

/// The targets and weights of all pairs.
pub struct Tiles {
    loss: Loss,
    /// The point at each shuffled place.
    order: Vec<u32>,
    blocks: usize,
    targets: Vec<Tile>,
    /// Empty when all weights are 1.
    weights: Vec<Tile>,
}

/// What one tile adds to the gradients of its rows and of its columns.
#[derive(Clone, Copy)]
struct Slot<const D: usize> {
    rows: [[f32; D]; SIDE],
    columns: [[Lanes; D]; GROUPS],
    energy: f32,
}

impl Tiles {
    /// Packs symmetric `n × n` matrices. NaN marks an unknown.
    pub fn new(
        n: usize,
        targets: &[f32],
        weights: Option<&[f32]>,
        loss: Loss,
        seed: u64,
        job: &Job,
    ) -> Result<Self> {
        ensure!(n > 0, "a map needs at least one point");
        ensure!(
            targets.len() == n * n && weights.is_none_or(|w| w.len() == n * n),
            "targets and weights must be {n} by {n}"
        );
        let mut order: Vec<u32> = (0..n as u32).collect();
        order.shuffle(&mut random::stream(seed, 0));
        // Within a block the order is free, and a rising one is kind to the cache.
        order.chunks_mut(SIDE).for_each(<[u32]>::sort_unstable);
        let mut tiles = Self {
            loss,
            order,
            blocks: n.div_ceil(SIDE),
            targets: Vec::new(),
            weights: Vec::new(),
        };
        tiles.targets = tiles.cut(ABSENT, job, |at| targets[at].max(ABSENT))?;
        if let Some(weights) = weights {
            let known = |at: usize| if targets[at] >= 0.0 { weights[at] } else { 0.0 };
            tiles.weights = tiles.cut(0.0, job, |at| known(at).max(0.0))?;
        }
        Ok(tiles)
    }

    fn cut(&self, blank: f32, job: &Job, value: impl Fn(usize) -> f32 + Sync) -> Result<Vec<Tile>> {
        let (n, rounds) = (self.len(), self.rounds());
        let blocks: Vec<&[u32]> = self.order.chunks(SIDE).collect();
        let mut tiles: Vec<Tile> = Vec::new();
        let empty = [[Lanes::ZERO.splat(blank); GROUPS]; SIDE];
        tiles.par_extend(rayon::iter::repeat_n(&empty, rounds * self.blocks).map(|tile| *tile));
        let strips = tiles.par_chunks_mut(rounds).enumerate();
        strips.try_for_each(|(block, strip)| {
            for (row, &i) in blocks[block].iter().enumerate() {
                for (round, tile) in strip.iter_mut().enumerate() {
                    let cells: &mut [f32] = bytemuck::cast_slice_mut(&mut tile[row]);
                    for (cell, &j) in cells.iter_mut().zip(blocks[(block + round) % self.blocks]) {
                        *cell = value(i as usize * n + j as usize);
                    }
                    if round == 0 {
                        cells[row] = blank;
                    }
                }
            }
            job.check()
        })?;
        Ok(tiles)
    }

    #[expect(clippy::len_without_is_empty, reason = "there is always a point")]
    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn rounds(&self) -> usize {
        self.blocks / 2 + 1
    }

    /// Q, with its gradient written to `gradient`.
    pub fn evaluate(&self, y: &[f32], softening: f32, gradient: &mut [f32]) -> Result<f64> {
        let rounds: Vec<usize> = (0..self.rounds()).collect();
        with_dims!(y.len() / self.len(), [1, 2, 3, 4, 5], D => {
            Ok(self.sweep::<D, true>(y, softening, &rounds, gradient))
        })
    }

    /// An estimate of the gradient from the `step`th batch of `count` rounds.
    pub fn estimate(
        &self,
        y: &[f32],
        softening: f32,
        (step, count): (usize, usize),
        gradient: &mut [f32],
    ) -> Result<()> {
        let all = self.rounds();
        let count = count.clamp(1, all);
        let rounds: Vec<usize> = (0..count).map(|k| (step * count + k) % all).collect();
        with_dims!(y.len() / self.len(), [1, 2, 3, 4, 5], D => {
            self.sweep::<D, false>(y, softening, &rounds, gradient);
            Ok(())
        })
    }

    /// For each point, about the curvature of Q when it moves alone. Always positive.
    pub fn stiffness(&self, y: &[f32], softening: f32) -> Vec<f32> {
        let (n, dims) = (self.len(), y.len() / self.len());
        if self.loss == Loss::Absolute && self.weights.is_empty() {
            return vec![n as f32; n];
        }
        let point = |place: usize| &y[self.order[place] as usize * dims..][..dims];
        let of_place = |a: usize| {
            let curvature = |b: usize| {
                let (f, w) = self.terms(a, b);
                if self.loss == Loss::Absolute {
                    return w;
                }
                let square: f32 = point(a)
                    .iter()
                    .zip(point(b))
                    .map(|(p, q)| (p - q).powi(2))
                    .sum();
                let square = square + softening.max(LEAST_SOFTENING).powi(2);
                w / square * (f / square.sqrt()).max(1.0)
            };
            (0..n).map(curvature).sum()
        };
        let by_place: Vec<f32> = (0..n).into_par_iter().map(of_place).collect();
        let least = 1e-6 * by_place.iter().sum::<f32>() / n as f32 + 1e-20;
        let mut stiffness = vec![0.0; n];
        for (&point, value) in self.order.iter().zip(by_place) {
            stiffness[point as usize] = value.max(least);
        }
        stiffness
    }

    /// The target and the weight of the pair at two shuffled places.
    fn terms(&self, a: usize, b: usize) -> (f32, f32) {
        let round = (b / SIDE + self.blocks - a / SIDE) % self.blocks;
        if round >= self.rounds() {
            return self.terms(b, a);
        }
        let tile = a / SIDE * self.rounds() + round;
        let cell = |tile: &Tile| tile[a % SIDE][b % SIDE / WIDTH].0[b % WIDTH];
        let f = cell(&self.targets[tile]);
        (f, self.weights.get(tile).map_or(f32::from(f >= 0.0), cell))
    }

    fn sweep<const D: usize, const ENERGY: bool>(
        &self,
        y: &[f32],
        softening: f32,
        rounds: &[usize],
        gradient: &mut [f32],
    ) -> f64 {
        let (y, gradient) = (y.as_chunks::<D>().0, gradient.as_chunks_mut::<D>().0);
        let mut packed = pack(self.order.iter().map(|&point| y[point as usize]));
        packed.resize(self.blocks * GROUPS, [Lanes::ZERO; D]);
        let blocks = packed.as_chunks::<GROUPS>().0;
        let floor = softening.max(LEAST_SOFTENING).powi(2);
        let kernel = match (self.loss, self.weights.is_empty()) {
            (Loss::Absolute, true) => tile::<D, false, false, ENERGY>,
            (Loss::Absolute, false) => tile::<D, false, true, ENERGY>,
            (Loss::Relative, true) => tile::<D, true, false, ENERGY>,
            (Loss::Relative, false) => tile::<D, true, true, ENERGY>,
        };
        let slots: Vec<Slot<D>> = (0..self.blocks * rounds.len())
            .into_par_iter()
            .with_min_len(8)
            .map(|index| {
                let (block, round) = (index / rounds.len(), rounds[index % rounds.len()]);
                let at = block * self.rounds() + round;
                let weights = self.weights.get(at).unwrap_or(&self.targets[at]);
                let ends = [&blocks[block], &blocks[(block + round) % self.blocks]];
                kernel(ends, &self.targets[at], weights, floor)
            })
            .collect();

        // These rounds meet each of their pairs twice.
        let share = |round: usize| {
            if (2 * round).is_multiple_of(self.blocks) {
                0.5
            } else {
                1.0
            }
        };
        let scale = 2.0 * self.rounds() as f32 / rounds.len() as f32;
        let mut energy = 0.0;
        for (block, points) in self.order.chunks(SIDE).enumerate() {
            let (mut rows, mut columns) = ([[0.0; D]; SIDE], [[Lanes::ZERO; D]; GROUPS]);
            for (k, &round) in rounds.iter().enumerate() {
                let own = &slots[block * rounds.len() + k];
                let other = &slots[(block + self.blocks - round) % self.blocks * rounds.len() + k];
                let share = share(round);
                energy += f64::from(share * own.energy);
                for (sum, part) in rows
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(own.rows.as_flattened())
                {
                    *sum += share * part;
                }
                let parts = other.columns.as_flattened();
                for (sum, &part) in columns.as_flattened_mut().iter_mut().zip(parts) {
                    *sum = *sum + Lanes::ZERO.splat(share) * part;
                }
            }
            for (row, &point) in points.iter().enumerate() {
                gradient[point as usize] = std::array::from_fn(|axis| {
                    scale * (rows[row][axis] - columns[row / WIDTH][axis].0[row % WIDTH])
                });
            }
        }
        energy
    }
}

fn tile<const D: usize, const RELATIVE: bool, const WEIGHTED: bool, const ENERGY: bool>(
    [rows, columns]: [&[[Lanes; D]; GROUPS]; 2],
    targets: &Tile,
    weights: &Tile,
    floor: f32,
) -> Slot<D> {
    with_simd!(|simd| {
        let zero = simd.zero();
        let (mut by_row, mut by_column, mut energy) = ([[0.0; D]; SIDE], [[zero; D]; GROUPS], zero);
        for row in 0..SIDE {
            let (point, mut total) = (splat_point(zero, &unpack(rows, row)), [zero; D]);
            for group in 0..GROUPS {
                let (offset, square) = offsets(&point, &columns[group], zero.splat(floor));
                let f = zero.load(&targets[row][group]);
                let w = match WEIGHTED {
                    true => zero.load(&weights[row][group]),
                    false => zero.splat(1.0).unless_negative(f),
                };
                let pull = if ENERGY {
                    let pair = pair::<_, RELATIVE>(square, f, w);
                    energy = energy + pair.energy;
                    pair.pull
                } else {
                    rough_pull::<_, RELATIVE>(square, f, w)
                };
                accumulate(&mut total, pull, &offset);
                accumulate(&mut by_column[group], pull, &offset);
            }
            by_row[row] = sum_point(&total);
        }
        Slot {
            rows: by_row,
            columns: by_column.each_ref().map(store_point),
            energy: energy.sum(),
        }
    })
}

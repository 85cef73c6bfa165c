//! Ruling out most thresholds of an attribute without putting the node's rows in order.
//!
//! The rows are counted into bins of neighbouring values. With two classes, the left side of any
//! threshold within a bin lies in a rectangle: the weights below the bin, plus none to all of the
//! bin's weight in each class. The gain is convex, so none beats the best of the four corners.
//! Only bins with a corner that rivals a known split need an exact tally.

use bytemuck::Pod;

use super::columns::{Column, with_cells};
use super::criterion::Judge;
use super::tally::{Sample, Shape, add};
use crate::runtime::simd::GATHER_PADDING;

const MIN_SAMPLES: usize = 32;
/// Chance moves a split's weights by about the root of the node's size; a bin must hold less.
const BINS_PER_ROOT: f32 = 5.0;
const MAX_BINS: usize = 1024;
const MIN_CODES_PER_BIN: usize = 3;
/// Per unit of weight: far above rounding errors and ties, so that the sieve never picks a split.
const MARGIN: f64 = 1e-7;

#[derive(Default)]
pub struct Sieve {
    /// The lanes of the rows whose value is missing.
    pub missing: Vec<u32>,
    /// Bin b holds the codes from `lowest + (b << width)`.
    lowest: u32,
    width: u32,
    /// By sample, `(1 + bin) << shift | class`; a gap has 0 in place of `1 + bin`.
    cells: Vec<u32>,
    counts: Vec<u32>,
    /// The lanes below each bin and below none; then each bin's two other corners.
    corners: Vec<u32>,
    gains: Vec<f64>,
    bounds: Vec<f64>,
    /// By `1 + bin`, 1 or 0.
    is_kept: Vec<u8>,
    /// For each bin, the lanes of the bins below it that were ruled out.
    ruled_out: Vec<u32>,
    kept: Vec<Sample>,
}

impl Sieve {
    /// The most bins to use on a node; `None` where a plain tally is as fast.
    #[inline(always)]
    pub fn n_bins(shape: impl Shape, column: &Column, n_samples: usize) -> Option<usize> {
        if shape.classes() != 2 || column.is_categorical || n_samples < MIN_SAMPLES {
            return None;
        }
        let n_bins = ((BINS_PER_ROOT * (n_samples as f32).sqrt()) as usize).min(MAX_BINS);
        (column.values.len() > MIN_CODES_PER_BIN * n_bins).then_some(n_bins)
    }

    /// Counts the samples into at most `n_bins`. False if fewer than two values are present.
    #[inline(always)]
    pub fn count(
        &mut self,
        shape: impl Shape,
        column: &Column,
        samples: &[Sample],
        n_bins: usize,
    ) -> bool {
        let (shift, lanes) = (shape.shift(), shape.lanes());
        self.cells.resize(self.cells.len().max(samples.len()), 0);
        let own = &mut self.cells[..samples.len()];
        with_cells!(column, |cells| gather(own, samples, cells));
        // A gap's code is 0, and wraps round.
        let (mut below, mut highest) = (u32::MAX, 0);
        for cell in own.iter() {
            below = below.min((cell >> shift).wrapping_sub(1));
            highest = highest.max(cell >> shift);
        }
        let (lowest, span) = (
            below.wrapping_add(1),
            highest.saturating_sub(below.saturating_add(1)),
        );
        if span == 0 {
            return false;
        }
        let width = u32::BITS - (span / n_bins as u32).leading_zeros();
        (self.lowest, self.width) = (lowest, width);
        for cell in own.iter_mut() {
            let code = *cell >> shift;
            let place = (code.wrapping_sub(lowest) >> width).wrapping_add(1) * u32::from(code > 0);
            *cell = place << shift | *cell & ((1 << shift) - 1);
        }

        let n_bins = (span >> width) as usize + 1;
        self.counts.clear();
        self.counts.resize((1 + n_bins) << shift, 0);
        let counts = &mut self.counts[..];
        let mut count = |(&cell, sample): (&u32, &Sample)| add(shape, counts, cell, sample.weight);
        let ((cells, last_cells), (groups, last)) =
            (own.as_chunks::<4>(), samples.as_chunks::<4>());
        (cells.iter().zip(groups))
            .for_each(|(cells, group)| cells.iter().zip(group).for_each(&mut count));
        last_cells.iter().zip(last).for_each(count);
        self.missing.clear();
        self.missing.extend_from_slice(&counts[..lanes]);

        self.corners.resize((3 * n_bins + 1) * lanes, 0);
        let (edges, others) = self.corners.split_at_mut((n_bins + 1) * lanes);
        let mut sum = [0; 3];
        let bins = counts[1 << shift..].chunks_exact(1 << shift);
        let places = edges[lanes..].chunks_exact_mut(lanes);
        for ((bin, edge), others) in bins.zip(places).zip(others.chunks_exact_mut(2 * lanes)) {
            (others[1], others[lanes]) = (sum[1], sum[0]);
            for lane in 0..lanes {
                sum[lane] += bin[lane];
            }
            edge.copy_from_slice(&sum[..lanes]);
            (others[0], others[lanes + 1]) = (sum[0], sum[1]);
        }
        true
    }

    /// The samples of the bins in which a threshold could be the best and beat the gain `rival`.
    /// Both neighbours of such a threshold are among them.
    #[inline(always)]
    pub fn keep(
        &mut self,
        shape: impl Shape,
        judge: &Judge,
        samples: &[Sample],
        node: &[u32],
        rival: f64,
    ) -> &[Sample] {
        let (shift, lanes) = (shape.shift(), shape.lanes());
        let n_bins = (self.counts.len() >> shift) - 1;
        let has_gaps = self.missing[..2] != [0, 0];
        let mut floor = rival;
        self.bounds.clear();
        self.bounds.resize(n_bins, f64::NEG_INFINITY);
        for extra in [&[0; 3], &self.missing[..]]
            .into_iter()
            .take(1 + usize::from(has_gaps))
        {
            let gains = judge.gains(shape, &self.corners, extra, node, &mut self.gains);
            let (edges, others) = gains.split_at_mut(n_bins + 1);
            let corners = edges.array_windows::<2>().zip(others.as_chunks::<2>().0);
            for (bound, (edges, others)) in self.bounds.iter_mut().zip(corners) {
                // An empty side makes a gain NaN, which this passes over.
                let higher = |a: f64, b: f64| if b > a { b } else { a };
                *bound = [edges[0], edges[1], others[0], others[1]]
                    .into_iter()
                    .fold(*bound, higher);
            }
            let between = &self.corners[lanes..n_bins * lanes];
            floor = floor.max(judge.highest(shape, between, extra, node, &mut edges[1..n_bins]));
        }
        floor -= MARGIN * f64::from(node[0] + node[1]);
        if !self
            .bounds
            .iter()
            .fold(false, |any, &bound| any | (bound >= floor))
        {
            return &[];
        }

        self.is_kept.clear();
        self.is_kept.push(0);
        self.is_kept
            .extend(self.bounds.iter().map(|&bound| u8::from(bound >= floor)));
        self.is_kept.extend([0; GATHER_PADDING]);
        self.ruled_out.resize(n_bins * lanes, 0);
        let mut sum = [0; 3];
        let bins = self
            .counts
            .chunks_exact(1 << shift)
            .zip(&self.is_kept)
            .skip(1);
        for (below, (bin, &is_kept)) in self.ruled_out.chunks_exact_mut(lanes).zip(bins) {
            below.copy_from_slice(&sum[..lanes]);
            for lane in 0..lanes {
                sum[lane] += bin[lane] * u32::from(1 - is_kept);
            }
        }
        self.kept
            .resize(self.kept.len().max(samples.len()), Sample::default());
        let (cells, kept) = (&self.cells[..samples.len()], &mut self.kept[..]);
        let (n_done, mut len) = cfg_select! {
            target_arch = "x86_64" => crate::runtime::simd::avx512().map_or((0, 0), |wide| {
                let (groups, cells) = (samples.as_chunks().0, cells.as_chunks().0);
                let len = super::avx512::keep(wide, groups, cells, shift, &self.is_kept, kept);
                (16 * groups.len(), len)
            }),
            _ => (0, 0),
        };
        let is_kept = |cell: &u32| u64::from(self.is_kept[(cell >> shift) as usize]);
        for (samples, cells) in samples[n_done..].chunks(64).zip(cells[n_done..].chunks(64)) {
            let mut bits = (cells.iter().rev()).fold(0, |bits, cell| 2 * bits + is_kept(cell));
            while bits != 0 {
                kept[len] = samples[bits.trailing_zeros() as usize];
                len += 1;
                bits &= bits - 1;
            }
        }
        &self.kept[..len]
    }

    /// The lanes of the present values below `code` that [`Self::keep`] left out.
    #[inline(always)]
    pub fn ruled_out_below(&self, shape: impl Shape, code: u32) -> &[u32] {
        let bin = (code - self.lowest) >> self.width;
        &self.ruled_out[bin as usize * shape.lanes()..][..shape.lanes()]
    }
}

#[inline(always)]
fn gather<C: Pod + Into<u32>>(own: &mut [u32], samples: &[Sample], cells: &[C]) {
    let n_done = cfg_select! {
        target_arch = "x86_64" => crate::runtime::simd::avx512().map_or(0, |wide| {
            super::avx512::look_up_cells(wide, samples.as_chunks().0, cells, own.as_chunks_mut().0);
            samples.len() / 16 * 16
        }),
        _ => 0,
    };
    for (own, sample) in own[n_done..].iter_mut().zip(&samples[n_done..]) {
        *own = cells[sample.row as usize].into();
    }
}

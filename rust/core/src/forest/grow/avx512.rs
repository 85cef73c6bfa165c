//! The passes over a node's samples, 16 at a time. The callers take the few that are left over.

use std::arch::x86_64::*;

use bytemuck::Pod;

use super::tally::Sample;
use crate::runtime::avx512::{counting_from, gather, kernels, load, store};

kernels! {
    /// The rows, or with `field` 1 the weights.
    fn fields(wide, group: &[Sample; 16], field: i32) -> __m512i {
        let places = _mm512_slli_epi32::<1>(counting_from(wide, 0));
        let places = _mm512_add_epi32(places, _mm512_set1_epi32(field));
        _mm512_permutex2var_epi32(load(group), places, load(&group[8..]))
    }

    /// Writes the chosen samples to the start of `out`, which has room for all 16.
    fn store_samples(_, out: &mut [Sample], lanes: u16, halves: [__m512i; 2]) {
        let [low, high] = lanes.to_le_bytes();
        store(out, _mm512_maskz_compress_epi64(low, halves[0]));
        store(&mut out[low.count_ones() as usize..], _mm512_maskz_compress_epi64(high, halves[1]));
    }

    /// The start of `partition`, where a cell goes left if it is within `span` above `first`.
    /// Returns how many samples were dealt with, and how many of them went left.
    pub fn partition<C: Pod>(
        wide,
        samples: &mut [Sample],
        spare: &mut [Sample],
        cells: &[C],
        first: u32,
        span: u32,
    ) -> (usize, usize) {
        let (n_done, mut n_left) = (samples.len() / 16 * 16, 0);
        for at in (0..n_done).step_by(16) {
            let group = &samples[at..].as_chunks().0[0];
            let own = gather(wide, cells, !0, fields(wide, group, 0));
            let above = _mm512_sub_epi32(own, _mm512_set1_epi32(first as i32));
            let is_left = _mm512_cmple_epu32_mask(above, _mm512_set1_epi32(span as i32));
            let halves = [load(group), load(&group[8..])];
            store_samples(wide, &mut samples[n_left..], is_left, halves);
            store_samples(wide, &mut spare[at - n_left..], !is_left, halves);
            n_left += is_left.count_ones() as usize;
        }
        (n_done, n_left)
    }

    /// Writes each sample's cell.
    pub fn look_up_cells<C: Pod>(wide, groups: &[[Sample; 16]], cells: &[C], own: &mut [[u32; 16]]) {
        for (group, own) in groups.iter().zip(own) {
            *own = bytemuck::cast(gather(wide, cells, !0, fields(wide, group, 0)));
        }
    }

    /// Copies the samples for which `is_kept[cell >> shift]` is not zero, and returns how many.
    pub fn keep(
        wide,
        groups: &[[Sample; 16]],
        cells: &[[u32; 16]],
        shift: u32,
        is_kept: &[u8],
        kept: &mut [Sample],
    ) -> usize {
        let mut len = 0;
        for (group, cells) in groups.iter().zip(cells) {
            let places = _mm512_srlv_epi32(load(cells), _mm512_set1_epi32(shift as i32));
            let flags = gather(wide, is_kept, !0, places);
            let lanes = _mm512_test_epi32_mask(flags, flags);
            store_samples(wide, &mut kept[len..], lanes, [load(group), load(&group[8..])]);
            len += lanes.count_ones() as usize;
        }
        len
    }

    /// Sums the weights of the samples in the `usual` cell, and copies the `others`. Returns that
    /// sum, and how many others there are.
    pub fn set_apart<C: Pod>(
        wide,
        groups: &[[Sample; 16]],
        cells: &[C],
        usual: u32,
        others: &mut [Sample],
    ) -> (u32, usize) {
        let mut len = 0;
        let mut sums = _mm512_setzero_si512();
        for group in groups {
            let own = gather(wide, cells, !0, fields(wide, group, 0));
            let is_usual = _mm512_cmpeq_epi32_mask(own, _mm512_set1_epi32(usual as i32));
            sums = _mm512_mask_add_epi32(sums, is_usual, sums, fields(wide, group, 1));
            store_samples(wide, &mut others[len..], !is_usual, [load(group), load(&group[8..])]);
            len += is_usual.count_zeros() as usize;
        }
        (_mm512_reduce_add_epi32(sums) as u32, len)
    }
}

//! Testing keys, looking up exits and values, and walking down a tree, for 16 rows at a time.

use std::arch::x86_64::*;

use super::crown::ONWARD;
use super::means::TreeValues;
use super::routes::{Keys, Route, STAY, SUBSET, Travellers};
use crate::forest::Block;
use crate::forest::bits::{BLOCK, Bits, transpose};
use crate::runtime::avx512::{
    counting_from, first_lanes, gather, kernels, load, load_some, store, store_chosen,
};

kernels! {
    /// Calls `visit` with the items of `table` at each vector of `places`, zero if out of range.
    fn look_up(
        wide,
        table: &[u32],
        places: impl Iterator<Item = __m512i>,
        visit: impl FnMut(usize, __m512i),
    ) {
        let mut visit = visit;
        if table.len() > 64 {
            for (at, places) in places.enumerate() {
                visit(at, gather(wide, table, !0, places));
            }
            return;
        }
        let part = |first: usize| load_some(wide, &table[first.min(table.len())..]);
        let (a, b, c, d) = (part(0), part(16), part(32), part(48));
        for (at, places) in places.enumerate() {
            let is_low = _mm512_cmplt_epu32_mask(places, _mm512_set1_epi32(32));
            let is_within = _mm512_cmplt_epu32_mask(places, _mm512_set1_epi32(64));
            let high = _mm512_maskz_permutex2var_epi32(is_within, c, places, d);
            let low = _mm512_permutex2var_epi32(a, places, b);
            visit(at, _mm512_mask_mov_epi32(high, is_low, low));
        }
    }

    /// The twin of `Outcomes::compare`, for fewer than 256 rising limits.
    ///
    /// Each key is ranked among the limits. "The rank is at most j" then follows from the ranks'
    /// bit planes, in two operations for all the rows.
    pub fn compare(wide, limits: &[u32], keys: &[u32; BLOCK], sets: &mut Vec<Bits>) {
        let depth = (usize::BITS - limits.len().leading_zeros()) as usize;
        let mut ranks = [_mm512_setzero_si512(); BLOCK / 16];
        let mut probes = [u32::MAX; 128];
        // A binary search, whose step `done` has a table of the limits that it may ask about.
        for done in 0..depth {
            let half = 1 << (depth - 1 - done);
            for (at, probe) in probes[..1 << done].iter_mut().enumerate() {
                *probe = limits.get((2 * at + 1) * half - 1).copied().unwrap_or(u32::MAX);
            }
            let part = |at: usize, rank| {
                _mm512_permutex2var_epi32(load(&probes[at..]), rank, load(&probes[at + 16..]))
            };
            let choose = |bit: i32, rank, low, high| {
                _mm512_mask_mov_epi32(low, _mm512_test_epi32_mask(rank, _mm512_set1_epi32(bit)), high)
            };
            let wider = |at: usize, rank| choose(32, rank, part(at, rank), part(at + 32, rank));
            for (rank, keys) in ranks.iter_mut().zip(keys.as_chunks::<16>().0) {
                let probe = match done {
                    ..=5 => part(0, *rank),
                    6 => wider(0, *rank),
                    _ => choose(64, *rank, wider(0, *rank), wider(64, *rank)),
                };
                let (twice, is_above) = (_mm512_add_epi32(*rank, *rank), _mm512_cmpgt_epu32_mask(load(keys), probe));
                *rank = _mm512_mask_add_epi32(twice, is_above, twice, _mm512_set1_epi32(1));
            }
        }
        let mut planes = [Bits::NONE; 16];
        for (plane, &[low, high]) in planes.iter_mut().zip(ranks.as_chunks::<2>().0) {
            *plane = bytemuck::cast([_mm512_cvtepi32_epi16(low), _mm512_cvtepi32_epi16(high)]);
        }
        transpose(wide, &mut planes);
        // The sets for the ranks' lowest bit, then their lowest two, and so on.
        let first = sets.len();
        sets.resize(first + limits.len(), Bits::ALL);
        for (bit, &plane) in planes[..depth].iter().enumerate() {
            let is_clear = plane.on(wide) ^ Bits::ALL;
            let (low, high) = sets[first..].split_at_mut(1 << bit);
            for (high, &low) in high.iter_mut().zip(low.iter()) {
                *high = (is_clear | low).bits;
            }
            low.iter_mut().for_each(|low| *low = (is_clear & *low).bits);
        }
    }

    /// The twin of the loop in `Crown::write_exits`.
    pub fn write_exits(wide, exits: &[u32], reached: &[u16], out: &mut [u32]) {
        let groups = reached.as_chunks::<16>().0.iter();
        let places = groups.map(|&group| _mm512_cvtepu16_epi32(bytemuck::cast(group)));
        look_up(wide, exits, places, |at, exits| store(&mut out[16 * at..], exits));
    }

    /// Adds each row's value to its sum, for whole vectors of rows. `NO_LEAF` adds zero.
    pub fn add_values(wide, leaves: &[[u32; 16]], values: &[f32], sums: &mut [[f64; 16]]) {
        let places = leaves.iter().map(|leaves| load(leaves));
        look_up(wide, bytemuck::cast_slice(values), places, |at, values| {
            let [low, high]: [__m256; 2] = bytemuck::cast(values);
            let [first, second]: [__m512d; 2] = bytemuck::cast(sums[at]);
            sums[at] = bytemuck::cast([
                _mm512_add_pd(first, _mm512_cvtps_pd(low)),
                _mm512_add_pd(second, _mm512_cvtps_pd(high)),
            ]);
        });
    }

    /// Adds `width` values for each row and tree, to sums that stay in registers for several trees.
    pub fn add_rows(wide, block: &Block, by_tree: &[TreeValues], width: usize, sums: &mut [f64]) {
        const TREES: usize = 8;
        // Padded to whole vectors, by row; and where the values lie, by row and tree.
        let n_parts = width.div_ceil(16);
        let mut padded = vec![[_mm512_setzero_pd(); 2]; block.rows().len() * n_parts];
        let mut reached: Vec<[&[f32]; TREES]> = vec![[&[]; TREES]; block.rows().len()];
        for (group, trees) in by_tree.chunks(TREES).enumerate() {
            for (at, tree) in trees.iter().enumerate() {
                for (reached, &leaf) in reached.iter_mut().zip(block.tree(group * TREES + at)) {
                    reached[at] = tree.of(leaf, width);
                }
            }
            for (reached, parts) in reached.iter().zip(padded.chunks_exact_mut(n_parts)) {
                for (part, sums) in parts.iter_mut().enumerate() {
                    let [mut first, mut second] = *sums;
                    for values in &reached[..trees.len()] {
                        let values = bytemuck::cast_slice(values.get(16 * part..).unwrap_or(&[]));
                        let [low, high]: [__m256; 2] = bytemuck::cast(load_some(wide, values));
                        first = _mm512_add_pd(first, _mm512_cvtps_pd(low));
                        second = _mm512_add_pd(second, _mm512_cvtps_pd(high));
                    }
                    *sums = [first, second];
                }
            }
        }
        for (sums, parts) in sums.chunks_exact_mut(width).zip(padded.chunks_exact(n_parts)) {
            sums.copy_from_slice(&bytemuck::cast_slice(parts)[..width]);
        }
    }

    /// The twin of `Route::finish`, for a route that `fits_vectors`.
    pub fn finish(wide, route: &Route, keys: Keys, leaves: &mut [u32], travellers: &mut Travellers) {
        let Travellers { places, nodes, arrived, reached } = travellers;
        let (places, nodes) = (&mut places[..], &mut nodes[..]);
        let (arrived, reached) = (&mut arrived[..], &mut reached[..]);
        let all = |value: u32| _mm512_set1_epi32(value as i32);
        let (mut len, mut n_arrived) = (0, 0);
        for (group, exits) in leaves.as_chunks::<16>().0.iter().enumerate() {
            let goes_on = _mm512_test_epi32_mask(load(exits), all(ONWARD));
            store_chosen(wide, &mut places[len..], goes_on, counting_from(wide, 16 * group));
            let onward = _mm512_xor_si512(load(exits), all(ONWARD));
            store_chosen(wide, &mut nodes[len..], goes_on, onward);
            len += goes_on.count_ones() as usize;
        }

        let steps: &[u32] = bytemuck::cast_slice(&route.steps);
        let has_subsets = route.words.len() > 1;
        while len > 0 {
            let mut n_left = 0;
            for at in (0..len).step_by(16) {
                let (lanes, row, node) = (first_lanes(len - at), load(&places[at..]), load(&nodes[at..]));
                let step = _mm512_add_epi32(node, _mm512_slli_epi32::<1>(node));
                let column = gather(wide, steps, lanes, step);
                let limit = gather(wide, &steps[1..], lanes, step);
                let child = gather(wide, &steps[2..], lanes, step);
                let goes_on = _mm512_cmpneq_epi32_mask(column, all(STAY));

                let plain = _mm512_andnot_si512(all(SUBSET), column);
                let cell = _mm512_add_epi32(_mm512_mullo_epi32(plain, all(keys.stride as u32)), row);
                let key = gather(wide, keys.cells, goes_on, cell);
                let mut goes_right = _mm512_cmpgt_epu32_mask(key, limit);
                if has_subsets {
                    let is_subset = _mm512_test_epi32_mask(column, all(SUBSET));
                    let word = _mm512_add_epi32(limit, _mm512_srli_epi32::<5>(key));
                    let bits = _mm512_rorv_epi32(gather(wide, &route.words, is_subset, word), key);
                    goes_right = goes_right & !is_subset | _mm512_test_epi32_mask(bits, all(1));
                }
                let next = _mm512_mask_add_epi32(child, goes_right, child, all(1));
                store_chosen(wide, &mut places[n_left..], goes_on, row);
                store_chosen(wide, &mut nodes[n_left..], goes_on, next);
                n_left += goes_on.count_ones() as usize;

                let stays = lanes & !goes_on;
                store_chosen(wide, &mut arrived[n_arrived..], stays, row);
                store_chosen(wide, &mut reached[n_arrived..], stays, limit);
                n_arrived += stays.count_ones() as usize;
            }
            len = n_left;
        }
        for (&row, &leaf) in arrived[..n_arrived].iter().zip(reached.iter()) {
            leaves[row as usize] = leaf;
        }
    }
}

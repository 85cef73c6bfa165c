//! Finding a block's bitsets, for eight leaves at a time.

use std::arch::x86_64::*;

use crate::runtime::avx512::{kernels, load, store};

kernels! {
    /// The twin of the loop in `Region::find`. The arrays are padded to whole vectors.
    pub fn find_bitsets(_, blocks: &[u64], firsts: &[u64], block: usize, found: &mut [u64]) -> usize {
        let own = _mm512_set1_epi64(1 << block);
        let below = _mm512_sub_epi64(own, _mm512_set1_epi64(1));
        let mut len = 0;
        for (blocks, firsts) in blocks.as_chunks::<8>().0.iter().zip(firsts.as_chunks::<8>().0) {
            let touches = _mm512_test_epi64_mask(load(blocks), own);
            let before = _mm512_popcnt_epi64(_mm512_and_si512(load(blocks), below));
            let places = _mm512_add_epi64(load(firsts), before);
            store(&mut found[len..], _mm512_maskz_compress_epi64(touches, places));
            len += touches.count_ones() as usize;
        }
        len
    }
}

//! Counts for a block of 256 rows, held as bit planes: plane p has bit p of every row's count.

use pulp::Simd;

use crate::forest::bits::{Bits, Vector};

/// Adds one to the count of the row at `position`.
#[inline(always)]
pub fn increment(planes: &mut [Bits], position: u32) {
    let (word, mut carry) = (position as usize / 64 % 4, 1u64 << (position % 64));
    for plane in planes {
        let before = plane.0[word];
        plane.0[word] = before ^ carry;
        carry &= before;
    }
}

/// Adds the bitsets, eight at a time, with carry-save adders. There are at least three planes.
#[inline(always)]
pub fn add<S: Simd>(simd: S, planes: &mut [Bits], groups: &[[&Bits; 8]]) {
    #[inline(always)]
    fn full_adder<S: Simd>(sum: &mut Vector<S>, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        let either = a ^ b;
        let carry = (a & b) | (either & *sum);
        *sum = either ^ *sum;
        carry
    }
    let (low, high) = planes.split_at_mut(3);
    let [mut ones, mut twos, mut fours] = [low[0].on(simd), low[1].on(simd), low[2].on(simd)];
    for group in groups {
        let a = full_adder(&mut ones, group[0].on(simd), group[1].on(simd));
        let b = full_adder(&mut ones, group[2].on(simd), group[3].on(simd));
        let first = full_adder(&mut twos, a, b);
        let a = full_adder(&mut ones, group[4].on(simd), group[5].on(simd));
        let b = full_adder(&mut ones, group[6].on(simd), group[7].on(simd));
        let second = full_adder(&mut twos, a, b);
        let mut carry = full_adder(&mut fours, first, second);
        for plane in high.iter_mut() {
            (*plane, carry) = ((carry ^ *plane).bits, carry & *plane);
        }
    }
    [low[0], low[1], low[2]] = [ones.bits, twos.bits, fours.bits];
}

#[inline(always)]
fn all_if(condition: bool) -> Bits {
    [Bits::NONE, Bits::ALL][usize::from(condition)]
}

/// The rows whose count is above `limit`, and those whose count equals it.
#[inline(always)]
pub fn compare<S: Simd>(simd: S, planes: &[Bits], limit: u32) -> (Bits, Bits) {
    let (mut above, mut equal) = (Bits::NONE.on(simd), Bits::ALL.on(simd));
    for (bit, &plane) in planes.iter().enumerate().rev() {
        let is_clear = all_if(limit >> bit & 1 == 0);
        above = above | (equal & plane & is_clear);
        equal = equal & (plane.on(simd) ^ is_clear);
    }
    (above.bits, equal.bits)
}

/// The sum of the counts of `rows`.
#[inline(always)]
pub fn total<S: Simd>(simd: S, planes: &[Bits], rows: Bits) -> u32 {
    let mut sum = 0;
    for &plane in planes.iter().rev() {
        sum = 2 * sum + (plane.on(simd) & rows).bits.count();
    }
    sum
}

#[inline(always)]
pub fn count_of(planes: &[Bits], row: usize) -> u32 {
    let bit = |plane: &Bits| (plane.0[row / 64 % 4] >> (row % 64) & 1) as u32;
    planes
        .iter()
        .rev()
        .fold(0, |sum, plane| 2 * sum + bit(plane))
}

/// The k-th highest count in blocks of `depth` planes, by radix selection; 0 if there are fewer.
#[inline(always)]
pub fn kth_highest<S: Simd>(
    simd: S,
    planes: &[Bits],
    depth: usize,
    k: usize,
    undecided: &mut Vec<Bits>,
) -> u32 {
    undecided.clear();
    undecided.resize(planes.len() / depth, Bits::ALL);
    let (mut count, mut wanted) = (0, k);
    for bit in (0..depth).rev() {
        let mut with_bit = 0;
        for (block, rows) in undecided.iter().enumerate() {
            with_bit += (rows.on(simd) & planes[block * depth + bit]).bits.count() as usize;
        }
        let is_set = with_bit >= wanted;
        count |= u32::from(is_set) << bit;
        wanted -= with_bit * usize::from(!is_set);
        let flip = all_if(!is_set).on(simd);
        for (block, rows) in undecided.iter_mut().enumerate() {
            *rows = ((flip ^ planes[block * depth + bit]) & *rows).bits;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::forest::bits::BLOCK;
    use crate::runtime::random::stream;

    #[test]
    fn planes_count_as_integers_do() {
        let mut random = stream(1, 0);
        let sets: Vec<Bits> = (0..96).map(|_| Bits(random.random())).collect();
        let mut counts = [0u32; BLOCK];
        sets.iter()
            .for_each(|set| set.for_each(|row| counts[row] += 1));
        let mut planes = [Bits::NONE; 7];
        add(
            pulp::Scalar,
            &mut planes,
            sets.iter().collect::<Vec<_>>().as_chunks().0,
        );
        increment(&mut planes, 77);
        counts[77] += 1;

        assert!((0..BLOCK).all(|row| count_of(&planes, row) == counts[row]));
        assert_eq!(total(pulp::Scalar, &planes, Bits::ALL), counts.iter().sum());
        let (above, equal) = compare(pulp::Scalar, &planes, 50);
        assert_eq!(
            above.count() as usize,
            counts.iter().filter(|&&count| count > 50).count()
        );
        assert_eq!(
            equal.count() as usize,
            counts.iter().filter(|&&count| count == 50).count()
        );
        counts.sort_unstable();
        for k in 1..=BLOCK {
            assert_eq!(
                kth_highest(pulp::Scalar, &planes, 7, k, &mut Vec::new()),
                counts[BLOCK - k]
            );
        }
        assert_eq!(
            kth_highest(pulp::Scalar, &planes, 7, BLOCK + 1, &mut Vec::new()),
            0
        );
    }
}

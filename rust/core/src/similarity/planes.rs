//! Counts for a block of 512 rows, held as bit planes: plane p has bit p of every row's count.

use crate::forest::bits::{BLOCK, Bits, Count, Logic};

/// Bitsets are added this many at a time.
pub const GROUP: usize = 16;
/// The planes that a group's adders keep in registers.
const LOW_PLANES: usize = GROUP.ilog2() as usize;

/// The planes that hold counts up to `n_trees`.
pub fn depth_for(n_trees: usize) -> usize {
    (n_trees.ilog2() as usize + 1).max(LOW_PLANES)
}

/// The bit of a position within its block: where transposing a byte for each row puts it.
#[inline(always)]
pub fn bit_of(position: u32) -> u32 {
    position % 64 * 8 + position / 64 % 8
}

/// Adds one to the count of the row at `position`.
pub fn increment(planes: &mut [Bits], position: u32) {
    let bit = bit_of(position);
    let (word, mut carry) = (bit as usize / 64, 1u64 << (bit % 64));
    for plane in planes {
        let before = plane.0[word];
        plane.0[word] = before ^ carry;
        carry &= before;
    }
}

/// Adds the `sets` at the first `len` of `places`, with carry-save adders. `places` has room for a
/// further [`GROUP`], and the first of `sets` is empty.
#[inline(always)]
pub fn add<S: Logic>(simd: S, planes: &mut [Bits], sets: &[Bits], places: &mut [u64], len: usize) {
    #[inline(always)]
    fn add_two<S: Logic>(simd: S, sum: &mut Bits, a: Bits, b: Bits) -> Bits {
        let carry;
        (*sum, carry) = simd.add_three(a, b, *sum);
        carry
    }
    #[inline(always)]
    fn add_eight<S: Logic>(
        simd: S,
        low: &mut [Bits; LOW_PLANES],
        sets: &[Bits],
        at: &[u64],
    ) -> Bits {
        let [ones, twos, fours, _] = low;
        let a = add_two(simd, ones, sets[at[0] as usize], sets[at[1] as usize]);
        let b = add_two(simd, ones, sets[at[2] as usize], sets[at[3] as usize]);
        let first = add_two(simd, twos, a, b);
        let a = add_two(simd, ones, sets[at[4] as usize], sets[at[5] as usize]);
        let b = add_two(simd, ones, sets[at[6] as usize], sets[at[7] as usize]);
        let second = add_two(simd, twos, a, b);
        add_two(simd, fours, first, second)
    }
    if len == 0 {
        return;
    }
    places[len..len + GROUP].fill(0);
    let (kept, high) = planes.split_at_mut(LOW_PLANES);
    let mut low = [kept[0], kept[1], kept[2], kept[3]];
    for group in places[..len.next_multiple_of(GROUP)].as_chunks::<GROUP>().0 {
        let first = add_eight(simd, &mut low, sets, &group[..8]);
        let second = add_eight(simd, &mut low, sets, &group[8..]);
        let mut carry = add_two(simd, &mut low[3], first, second).on(simd);
        for plane in high.iter_mut() {
            (*plane, carry) = ((carry ^ *plane).bits, carry & *plane);
        }
    }
    [kept[0], kept[1], kept[2], kept[3]] = low;
}

/// The rows whose count is above `limit`, and those whose count equals it.
#[inline(always)]
pub fn compare<S: Logic>(simd: S, planes: &[Bits], limit: u32) -> (Bits, Bits) {
    let (mut above, mut equal) = (Bits::NONE.on(simd), Bits::ALL.on(simd));
    for (bit, &plane) in planes.iter().enumerate().rev() {
        let is_clear = Bits::all_if(limit >> bit & 1 == 0);
        above = above | (equal & plane & is_clear);
        equal = equal & (plane.on(simd) ^ is_clear);
    }
    (above.bits, equal.bits)
}

/// The lowest count among `rows`, of which there is at least one.
#[inline(always)]
pub fn lowest<S: Logic>(simd: S, planes: &[Bits], mut rows: Bits) -> u32 {
    let mut count = 0;
    for &plane in planes.iter().rev() {
        let without = rows.on(simd) & plane ^ rows;
        let is_set = simd.is_empty(without.bits);
        count = 2 * count + u32::from(is_set);
        rows = (without | Bits::all_if(is_set).on(simd) & rows).bits;
    }
    count
}

/// Adds the counts of `rows` to `sum`.
#[inline(always)]
pub fn total<S: Logic>(simd: S, planes: &[Bits], rows: Bits, sum: &mut Count) {
    for (bit, &plane) in planes.iter().enumerate() {
        simd.count_into(sum, simd.and(plane, rows), bit);
    }
}

/// Appends the position and the count of each of `rows`.
#[inline(never)]
pub fn list(block: usize, planes: &[Bits], rows: Bits, out: &mut Vec<(u32, u32)>) {
    rows.for_each(|bit| {
        let count = (planes.iter().rev()).fold(0, |sum, plane| 2 * sum + plane.bit(bit));
        out.push(((block * BLOCK + bit % 8 * 64 + bit / 8) as u32, count));
    });
}

/// The k-th highest count in blocks of `depth` planes, by radix selection; 0 if there are fewer.
#[inline(always)]
pub fn kth_highest<S: Logic>(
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
        let mut with_bit = Count::default();
        for (block, &rows) in undecided.iter().enumerate() {
            simd.count_into(
                &mut with_bit,
                simd.and(rows, planes[block * depth + bit]),
                0,
            );
        }
        let is_set = with_bit.total() >= wanted;
        count |= u32::from(is_set) << bit;
        wanted -= with_bit.total() * usize::from(!is_set);
        let flip = Bits::all_if(!is_set).on(simd);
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
    use crate::runtime::random::stream;

    #[test]
    fn planes_count_as_integers_do() {
        let mut random = stream(1, 0);
        let mut sets: Vec<Bits> = (0..96).map(|_| Bits(random.random())).collect();
        sets[0] = Bits::NONE;
        let mut counts: [u32; BLOCK] = std::array::from_fn(|row| {
            sets[..90]
                .iter()
                .map(|set| set.bit(bit_of(row as u32) as usize))
                .sum()
        });
        let (mut planes, mut places) = ([Bits::NONE; 7], Vec::from_iter(0..110));
        add(pulp::Scalar, &mut planes, &sets, &mut places, 90);
        increment(&mut planes, 77);
        counts[77] += 1;

        let listed = |rows: Bits| {
            let mut listed = Vec::new();
            list(0, &planes, rows, &mut listed);
            listed.sort_unstable();
            listed
        };
        let those =
            |test: fn(u32) -> bool| Vec::from_iter((0..).zip(counts).filter(|row| test(row.1)));
        assert_eq!(listed(Bits::ALL), those(|_| true));
        let (above, equal) = compare(pulp::Scalar, &planes, 50);
        assert_eq!(listed(above), those(|count| count > 50));
        assert_eq!(listed(equal), those(|count| count == 50));
        assert_eq!(lowest(pulp::Scalar, &planes, above), 51);
        let mut sum = Count::default();
        total(pulp::Scalar, &planes, Bits::ALL, &mut sum);
        assert_eq!(sum.total() as u32, counts.iter().sum());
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

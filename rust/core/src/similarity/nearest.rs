//! The k nearest indexed rows, and their summed similarity by class for Eq. 3.

use std::cmp::Reverse;

use super::index::LeafIndex;
use super::planes;
use super::search::{Goal, Search};
use crate::forest::Queries;
use crate::forest::bits::{BLOCK, Bits, Count, Logic, with_logic};
use crate::runtime::Job;
use crate::{Result, ensure};

/// With more classes than this, visiting the neighbours is cheaper than a popcount for each class.
const MAX_POPCOUNT_CLASSES: usize = 6;

/// The class and weight of each indexed row, laid out by position.
pub struct Voters {
    n_classes: usize,
    classes: Vec<u32>,
    weights: Option<Vec<f64>>,
    /// By block and class, if the sums can be had by popcount.
    members: Option<Vec<Bits>>,
}

impl Voters {
    pub fn new(index: &LeafIndex, classes: &[u32], weights: Option<&[f64]>) -> Result<Self> {
        let n_classes = index.forest.n_classes();
        ensure!(
            classes.len() == index.n_rows()
                && classes.iter().all(|&class| (class as usize) < n_classes)
                && weights.is_none_or(|weights| weights.len() == classes.len()),
            "each indexed row needs one of {n_classes} classes, and a weight if any has one"
        );
        let rows = || index.row_at.iter().map(|&row| row as usize);
        let classes: Vec<u32> = rows().map(|row| classes[row]).collect();
        let members = (weights.is_none() && n_classes <= MAX_POPCOUNT_CLASSES).then(|| {
            let mut members = vec![Bits::NONE; index.n_blocks() * n_classes];
            for (position, &class) in classes.iter().enumerate() {
                members[position / BLOCK * n_classes + class as usize]
                    .insert(planes::bit_of(position as u32));
            }
            members
        });
        let weights = weights.map(|weights| rows().map(|row| weights[row]).collect());
        Ok(Self {
            n_classes,
            classes,
            weights,
            members,
        })
    }

    /// Sums the counts of the k nearest by class. Rows tied at the k-th place share the places that
    /// are left equally, so the order of the rows never matters.
    fn sum(
        &self,
        search: &mut Search,
        k: usize,
        sums: &mut [f64],
        tied: &mut [f64],
        rows: &mut Vec<(u32, u32)>,
    ) {
        let kth = search.kth_highest(k);
        let (mut n_above, mut n_tied) = (0, 0);
        tied.fill(0.0);
        if let (Some(members), false) = (&self.members, search.walked) {
            (n_above, n_tied) =
                with_logic!(|simd| sum_by_popcount(simd, search, members, kth, sums, tied));
        } else {
            search.list(kth.max(1), rows);
            for &(position, count) in rows.iter() {
                let class = self.classes[position as usize] as usize;
                let weight = (self.weights.as_ref()).map_or(1.0, |all| all[position as usize]);
                let is_above = count > kth;
                n_above += usize::from(is_above);
                n_tied += usize::from(!is_above);
                sums[class] += weight * f64::from(count * u32::from(is_above));
                tied[class] += weight * f64::from(u8::from(!is_above));
            }
        }
        let each = f64::from(kth) * (k - n_above) as f64 / n_tied.max(1) as f64;
        sums.iter_mut()
            .zip(tied)
            .for_each(|(sum, tied)| *sum += each * *tied);
    }
}

/// By class, the sum of the counts above `kth`, and the rows tied with it. Returns how many rows
/// are above, and how many tied.
#[inline(always)]
fn sum_by_popcount<S: Logic>(
    simd: S,
    search: &Search,
    members: &[Bits],
    kth: u32,
    sums: &mut [f64],
    tied: &mut [f64],
) -> (usize, usize) {
    let mut by_class = [[Count::default(); 2]; MAX_POPCOUNT_CLASSES];
    let mut n_above = Count::default();
    for (block, planes) in search.blocks() {
        let (above, equal) = planes::compare(simd, planes, kth);
        if simd.is_empty(simd.or(above, equal)) {
            continue;
        }
        simd.count_into(&mut n_above, above, 0);
        let members = &members[block * sums.len()..][..sums.len()];
        for ([sum, tied], &members) in by_class.iter_mut().zip(members) {
            planes::total(simd, planes, simd.and(above, members), sum);
            simd.count_into(tied, simd.and(equal, members), 0);
        }
    }
    let mut n_tied = 0;
    for ((sum, tied), counts) in sums.iter_mut().zip(tied).zip(&by_class) {
        (*sum, *tied) = (counts[0].total() as f64, counts[1].total() as f64);
        n_tied += counts[1].total();
    }
    (n_above.total(), n_tied)
}

impl LeafIndex {
    /// For each query, each k and each class: the summed similarity (times weight) of the class's
    /// rows among the k nearest. NaN for a query that may use no tree.
    pub fn class_sums(
        &self,
        queries: Queries,
        own: Option<&[u32]>,
        voters: &Voters,
        ks: &[usize],
        job: &Job,
    ) -> Result<Vec<f64>> {
        ensure!(!ks.is_empty() && !ks.contains(&0), "k must be at least 1");
        ensure!(
            voters.classes.len() == self.n_rows(),
            "the voters belong to another index"
        );
        let goal = Goal {
            k: ks.iter().copied().max().unwrap_or(1),
            min_count: 1,
            needs_all: false,
        };
        let width = ks.len() * voters.n_classes;
        let mut sums = vec![0.0; queries.len() * width];
        let scratch = || (Search::new(self), vec![0.0; voters.n_classes], Vec::new());
        self.for_each_query(
            queries,
            own,
            &mut sums,
            width,
            job,
            scratch,
            |(search, tied, rows), query, sums| {
                search.run(query, goal);
                for (&k, sums) in ks.iter().zip(sums.chunks_exact_mut(voters.n_classes)) {
                    voters.sum(search, k, sums, tied, rows);
                }
                let n_trees = query.n_trees() as f64;
                sums.iter_mut().for_each(|sum| *sum /= n_trees);
            },
        )?;
        Ok(sums)
    }
}

/// Keeps the `k` highest of `found`, each a row and its value; of tied rows, the lowest.
pub(super) fn keep_highest(found: &mut Vec<(u32, f64)>, k: usize) {
    if found.len() > k {
        // The values are not negative, so their bits sort as they do.
        found.select_nth_unstable_by_key(k, |&(row, value)| (Reverse(value.to_bits()), row));
        found.truncate(k);
    }
}

//! Rows of a similarity matrix, dense or sparse.

use super::index::{LeafIndex, Query};
use super::nearest::keep_highest;
use super::out_of_bag::{Bags, Sifter};
use super::search::{Goal, Search};
use crate::forest::{NO_LEAF, Queries};
use crate::runtime::Job;
use crate::{Result, ensure};

/// Each indexed row that is kept, with its similarity, in rising order of row.
pub type SparseRow = Vec<(u32, f64)>;

/// `draws` holds, for each indexed row, how often each tree drew it.
#[derive(Clone, Copy)]
pub enum Measure<'a> {
    /// Eq. 2, over the trees that the query may use.
    Plain,
    /// The share of shared leaves among the trees that drew neither row. Both the queries and the
    /// indexed rows must be barred from the trees that drew them.
    OutOfBag { draws: &'a [u8] },
    /// Rhodes, Cutler and Moon (2023): over the trees that the query may use, the mean share of
    /// the leaf's in-bag weight that the indexed row holds.
    Gap {
        draws: &'a [u8],
        weights: Option<&'a [f64]>,
    },
}

/// Which entries of a sparse row to keep. Zeros never are.
#[derive(Clone, Copy)]
pub struct Keep {
    pub at_least: f64,
    pub highest: usize,
}

/// A measure with what it needs laid out for the walk.
enum Prepared<'a> {
    Plain,
    OutOfBag(Bags),
    Gap(&'a [u8], Option<&'a [f64]>),
}

struct Scratch<'a> {
    search: Search<'a>,
    /// By row; zero between queries.
    shares: Vec<f64>,
    sifter: Sifter,
    counted: Vec<(u32, u32)>,
    found: SparseRow,
}

impl LeafIndex {
    /// Writes each query's similarity to every indexed row into `out`.
    pub fn dense(
        &self,
        queries: Queries,
        measure: Measure,
        out: &mut [f64],
        job: &Job,
    ) -> Result<()> {
        let prepared = self.prepare(measure)?;
        let all = Keep {
            at_least: 0.0,
            highest: self.n_rows(),
        };
        self.for_each_query(
            queries,
            None,
            out,
            self.n_rows(),
            job,
            || self.scratch(),
            |scratch, query, out| {
                self.find(scratch, query, &prepared, all);
                out.fill(0.0);
                scratch
                    .found
                    .iter()
                    .for_each(|&(row, value)| out[row as usize] = value);
            },
        )
    }

    /// Each query's entries that pass `keep`, leaving out its `own` row.
    pub fn sparse(
        &self,
        queries: Queries,
        own: Option<&[u32]>,
        measure: Measure,
        keep: Keep,
        job: &Job,
    ) -> Result<Vec<SparseRow>> {
        ensure!(keep.highest > 0, "k must be at least 1");
        let prepared = self.prepare(measure)?;
        let keep = Keep {
            highest: keep.highest.min(self.n_rows()),
            ..keep
        };
        let mut rows = vec![SparseRow::new(); queries.len()];
        self.for_each_query(
            queries,
            own,
            &mut rows,
            1,
            job,
            || self.scratch(),
            |scratch, query, out| {
                self.find(scratch, query, &prepared, keep);
                scratch.found.sort_unstable_by_key(|&(row, _)| row);
                out[0] = scratch.found.clone();
            },
        )?;
        Ok(rows)
    }

    fn prepare<'a>(&self, measure: Measure<'a>) -> Result<Prepared<'a>> {
        let (n_rows, n_trees) = (self.n_rows(), self.forest.n_trees());
        let (draws, weights) = match measure {
            Measure::Plain => return Ok(Prepared::Plain),
            Measure::OutOfBag { draws } => (draws, None),
            Measure::Gap { draws, weights } => (draws, weights),
        };
        ensure!(
            draws.len() == n_rows * n_trees && weights.is_none_or(|all| all.len() == n_rows),
            "the draws and weights must be those of the {n_rows} indexed rows"
        );
        Ok(match measure {
            Measure::OutOfBag { .. } => Prepared::OutOfBag(Bags::new(self, draws)),
            _ => Prepared::Gap(draws, weights),
        })
    }

    fn scratch(&self) -> Scratch<'_> {
        Scratch {
            search: Search::new(self),
            shares: Vec::new(),
            sifter: Sifter::default(),
            counted: Vec::new(),
            found: Vec::new(),
        }
    }

    fn find(&self, scratch: &mut Scratch, query: Query, measure: &Prepared, keep: Keep) {
        let Scratch {
            search,
            shares,
            sifter,
            counted,
            found,
        } = scratch;
        found.clear();
        match measure {
            Prepared::Plain => {
                let n_trees = query.n_trees() as f64;
                let min_count = (keep.at_least * n_trees) as u32;
                search.run(
                    query,
                    Goal {
                        k: keep.highest,
                        min_count,
                        needs_all: false,
                    },
                );
                let min_count = search.kth_highest(keep.highest).max(min_count).max(1);
                search.list(min_count, counted);
                found.extend(counted.iter().map(|&(position, count)| {
                    (self.row_at[position as usize], f64::from(count) / n_trees)
                }));
            }
            Prepared::OutOfBag(bags) => sifter.find(self, bags, search, query, keep, found),
            Prepared::Gap(draws, weights) => self.find_gap(query, draws, *weights, shares, found),
        }
        found.retain(|&(_, value)| value >= keep.at_least);
        keep_highest(found, keep.highest);
    }

    fn find_gap(
        &self,
        query: Query,
        draws: &[u8],
        weights: Option<&[f64]>,
        shares: &mut Vec<f64>,
        found: &mut SparseRow,
    ) {
        shares.resize(self.n_rows(), 0.0);
        let mut in_bag = SparseRow::new();
        for (number, (tree, &leaf)) in self.trees().zip(query.leaves).enumerate() {
            if leaf == NO_LEAF {
                continue;
            }
            in_bag.clear();
            in_bag.extend(tree.list(leaf).iter().map(|&position| {
                let row = self.row_at[position as usize];
                let weight = weights.map_or(1.0, |all| all[row as usize]);
                (
                    row,
                    weight * f64::from(draws[row as usize * self.forest.n_trees() + number]),
                )
            }));
            let scale = 1.0 / in_bag.iter().map(|(_, weight)| weight).sum::<f64>();
            for &(row, weight) in in_bag.iter().filter(|(_, weight)| *weight > 0.0) {
                if shares[row as usize] == 0.0 {
                    found.push((row, 0.0));
                }
                shares[row as usize] += weight * scale;
            }
        }
        let n_trees = query.n_trees() as f64;
        found
            .iter_mut()
            .for_each(|(row, value)| *value = std::mem::take(&mut shares[*row as usize]) / n_trees);
        let own = query.own.map(|position| self.row_at[position as usize]);
        found.retain(|&(row, _)| Some(row) != own);
    }
}

//! The kernels of a study, and the loops that turn pairs into rows or scores.

use std::iter::repeat_with;

use rayon::prelude::*;

use super::Kernel;
use super::strip::Strip;
use crate::forest::{Block, Forest, LeafScorer, Strided};
use crate::runtime::Job;
use crate::{Result, ensure};

/// The pairs that a thread takes at a time.
const SHORTEST_STRIP: usize = 64;
const LONGEST_STRIP: usize = 65_536;

/// A table of all pairs by all attributes, of which only the rows asked for ever exist.
#[derive(Debug)]
pub struct AttributeTable {
    n_proteins: usize,
    kernels: Vec<Kernel>,
}

impl AttributeTable {
    pub fn new(n_proteins: usize) -> Self {
        Self {
            n_proteins,
            kernels: Vec::new(),
        }
    }

    pub fn push(&mut self, kernel: Kernel) -> Result<()> {
        let n = self.n_proteins;
        ensure!(
            kernel.fits(n),
            "an attribute needs one row for each of the {n} proteins"
        );
        self.kernels.push(kernel);
        Ok(())
    }

    pub fn width(&self) -> usize {
        self.kernels.iter().map(Kernel::width).sum()
    }

    /// Writes the row of each pair `(first[i], second[i])`. Pairs in ascending order are fastest.
    pub fn fill(&self, first: &[u32], second: &[u32], out: &mut [f32], job: &Job) -> Result<()> {
        let (width, size) = (self.width(), self.strip_size(first, second)?);
        ensure!(
            out.len() == first.len() * width,
            "the output must have {} rows of {width}",
            first.len()
        );
        job.expect(first.len());
        let strips =
            (first.chunks(size).zip(second.chunks(size))).zip(out.chunks_mut(size * width));
        // The bridge makes one `Strip` for each thread; an indexed iterator would make many.
        (strips.par_bridge()).try_for_each_init(Strip::default, |strip, (pairs, rows)| {
            strip.for_each_batch(&self.kernels, pairs, |own, columns| {
                let rows = &mut rows[own.start * width..own.end * width];
                transpose::transpose(columns, rows, own.len(), width);
                job.advance(own.len())
            })
        })
    }

    /// Each pair's mean leaf value in the forest of its fold, or -inf if that fold has none; and
    /// the `kept` columns of its row. Whole rows are never written out, which is twice as fast.
    pub fn leaf_means(
        &self,
        (first, second, folds): (&[u32], &[u32], &[u32]),
        forests: &[Option<(&Forest, &[f32])>],
        kept: &[usize],
        job: &Job,
    ) -> Result<(Vec<f64>, Vec<f32>)> {
        let (n_pairs, width, size) = (first.len(), self.width(), self.strip_size(first, second)?);
        ensure!(
            folds.len() == n_pairs
                && folds.iter().all(|&fold| (fold as usize) < forests.len())
                && kept.iter().all(|&column| column < width),
            "a fold or a column does not exist"
        );
        let scorer = |own| LeafScorer::new(own, n_pairs / forests.len(), width);
        let scorers = forests.iter().map(|own| own.map(scorer).transpose());
        let scorers = scorers.collect::<Result<Vec<_>>>()?;
        let mut scores = vec![f64::NEG_INFINITY; n_pairs];
        let mut rows = vec![0.0; n_pairs * kept.len()];
        let parts =
            (rows.chunks_mut(size * kept.len().max(1))).chain(repeat_with(Default::default));
        let pairs = (first.chunks(size).zip(second.chunks(size))).zip(folds.chunks(size));
        job.expect(n_pairs);
        (pairs.zip(scores.chunks_mut(size).zip(parts)).par_bridge()).try_for_each_init(
            || {
                (
                    Strip::default(),
                    Block::default(),
                    vec![Vec::new(); forests.len()],
                )
            },
            |(strip, block, by_fold), ((pairs, folds), (scores, rows))| {
                strip.for_each_batch(&self.kernels, pairs, |own, values| {
                    let (row_step, column_step) = (1, own.len());
                    let table = Strided {
                        values,
                        row_step,
                        column_step,
                    };
                    by_fold.iter_mut().for_each(Vec::clear);
                    for (place, &fold) in folds[own.clone()].iter().enumerate() {
                        by_fold[fold as usize].push(place);
                    }
                    for (scorer, places) in scorers.iter().zip(by_fold.iter()) {
                        if let Some(scorer) = scorer {
                            scorer.score(table, places, block, &mut scores[own.clone()], job)?;
                        }
                    }
                    for (at, &column) in kept.iter().enumerate() {
                        let cells = rows[own.start * kept.len() + at..].iter_mut();
                        let column = &values[column * own.len()..][..own.len()];
                        (cells.step_by(kept.len()).zip(column)).for_each(|(cell, x)| *cell = *x);
                    }
                    job.advance(own.len())
                })
            },
        )?;
        Ok((scores, rows))
    }

    /// Also checks the pairs.
    fn strip_size(&self, first: &[u32], second: &[u32]) -> Result<usize> {
        ensure!(!self.kernels.is_empty(), "there is no attribute");
        let is_pair = |(&a, &b): (&u32, &u32)| a < b && (b as usize) < self.n_proteins;
        ensure!(
            first.len() == second.len() && first.iter().zip(second).all(is_pair),
            "a pair is two of the {} proteins, the lower index first",
            self.n_proteins
        );
        let share = first.len().div_ceil(2 * rayon::current_num_threads());
        Ok(share.clamp(SHORTEST_STRIP, LONGEST_STRIP))
    }
}

//! Re-estimating missing values from shared leaves (Qi et al. 2005, section 3.1).
//!
//! A gap takes the similarity-weighted mean, or for a category the mode, of the training rows that
//! have the value. Those sums are kept leaf by leaf, so no similarity is ever formed.

use std::sync::Arc;

use rayon::prelude::*;

use crate::forest::{Block, Forest, NO_LEAF, Queries};
use crate::runtime::Job;
use crate::{Result, Rows, ensure};

struct TreeDonors {
    /// By leaf and attribute: the sum of the values that are present, and their number.
    sums: Vec<[f64; 2]>,
    /// Sorted (leaf, attribute, level), with the number of rows that have it.
    levels: Vec<([u32; 3], u32)>,
}

pub struct Donors {
    forest: Arc<Forest>,
    trees: Vec<TreeDonors>,
}

impl Donors {
    /// The training rows travel down the trees `filled`, and give only what was `observed`.
    pub fn new(forest: Arc<Forest>, filled: Rows, observed: Rows, job: &Job) -> Result<Self> {
        let (width, n_trees) = (filled.width(), forest.n_trees());
        ensure!(
            (observed.len(), observed.width()) == (filled.len(), width),
            "the filled and the observed rows differ in shape"
        );
        let mut leaves = vec![0; filled.len() * n_trees];
        forest.apply(filled.into(), &mut leaves, job)?;
        let trees = forest.trees().par_iter().enumerate().map(|(number, tree)| {
            job.check()?;
            let (mut sums, mut levels) = (vec![[0.0; 2]; tree.n_leaves() * width], Vec::new());
            for (row, leaves) in leaves.chunks_exact(n_trees).enumerate() {
                let sums = &mut sums[leaves[number] as usize * width..][..width];
                for (feature, (&value, [sum, count])) in
                    observed.row(row).iter().zip(sums).enumerate()
                {
                    let is_present = !value.is_nan();
                    *sum += if is_present { f64::from(value) } else { 0.0 };
                    *count += f64::from(u8::from(is_present));
                    if forest.categorical()[feature] && is_present {
                        levels.push([leaves[number], feature as u32, value as u32]);
                    }
                }
            }
            levels.sort_unstable();
            let levels = levels
                .chunk_by(|a, b| a == b)
                .map(|same| (same[0], same.len() as u32))
                .collect();
            Ok(TreeDonors { sums, levels })
        });
        let trees = trees.collect::<Result<_>>()?;
        Ok(Self { forest, trees })
    }

    /// Re-estimates the cells of `start` that are gaps in `observed`, and sends the rows down the
    /// trees again, until each has settled or `max_rounds` have passed.
    pub fn settle(
        &self,
        start: Queries,
        observed: Rows,
        max_rounds: usize,
        job: &Job,
    ) -> Result<Vec<f32>> {
        let (width, n_trees) = (observed.width(), self.trees.len());
        ensure!(
            (start.len(), start.rows.width()) == (observed.len(), width)
                && start
                    .barred
                    .is_none_or(|barred| barred.len() == start.len() * n_trees),
            "the filled and the observed rows differ in shape"
        );
        let mut current = start.rows.values().to_vec();
        let has_gap = |&row: &usize| observed.row(row).iter().any(|value| value.is_nan());
        let mut moving: Vec<usize> = (0..observed.len()).filter(has_gap).collect();
        for _ in 0..max_rounds {
            let before = gather(&current, width, &moving);
            let barred = start.barred.map(|barred| gather(barred, n_trees, &moving));
            let queries = Queries {
                barred: barred.as_deref(),
                ..Rows::new(&before, width)?.into()
            };
            let mut after = before.clone();
            let estimate = |sums: &mut Vec<[f64; 2]>, block: &Block, out: &mut [f32]| {
                self.estimate(
                    block,
                    |at| observed.row(moving[block.rows()[at]]),
                    sums,
                    out,
                );
                Ok(())
            };
            self.forest
                .for_each_block(queries, &mut after, width, job, Vec::new, estimate)?;
            let mut changes = before.chunks_exact(width).zip(after.chunks_exact(width));
            moving.retain(|&row| {
                changes.next().is_some_and(|(before, after)| {
                    current[row * width..][..width].copy_from_slice(after);
                    before
                        .iter()
                        .zip(after)
                        .any(|(a, b)| a.to_bits() != b.to_bits())
                })
            });
        }
        Ok(current)
    }

    /// A gap for which no donor shares a leaf keeps its value.
    fn estimate<'a>(
        &self,
        block: &Block,
        observed: impl Fn(usize) -> &'a [f32],
        sums: &mut Vec<[f64; 2]>,
        out: &mut [f32],
    ) {
        let width = self.forest.n_features();
        sums.clear();
        sums.resize(out.len(), [0.0; 2]);
        for (number, tree) in self.trees.iter().enumerate() {
            for (&leaf, sums) in block.tree(number).iter().zip(sums.chunks_exact_mut(width)) {
                if leaf != NO_LEAF {
                    let given = tree.sums[leaf as usize * width..][..width].as_flattened();
                    sums.as_flattened_mut()
                        .iter_mut()
                        .zip(given)
                        .for_each(|(sum, given)| *sum += given);
                }
            }
        }
        for (cell, (value, &[sum, count])) in out.iter_mut().zip(sums.iter()).enumerate() {
            let (at, feature) = (cell / width, cell % width);
            if count > 0.0 && observed(at)[feature].is_nan() {
                *value = if self.forest.categorical()[feature] {
                    self.commonest_level(block, at, feature as u32) as f32
                } else {
                    (sum / count) as f32
                };
            }
        }
    }

    /// Of tied levels, the lowest.
    fn commonest_level(&self, block: &Block, at: usize, feature: u32) -> u32 {
        let mut votes = Vec::new();
        for (number, tree) in self.trees.iter().enumerate() {
            let place = [block.tree(number)[at], feature];
            let first = tree.levels.partition_point(|(key, _)| key[..2] < place[..]);
            let own = tree.levels[first..]
                .iter()
                .take_while(|(key, _)| key[..2] == place);
            votes.extend(own.map(|&(key, count)| (key[2], u64::from(count))));
        }
        votes.sort_unstable();
        let totals = votes
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|vote| vote.1).sum::<u64>()));
        totals
            .rev()
            .max_by_key(|&(_, total)| total)
            .map_or(0, |(level, _)| level)
    }
}

fn gather<T: Copy>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
    rows.iter()
        .flat_map(|&row| &values[row * width..][..width])
        .copied()
        .collect()
}

//! The in-bag weight of each class in each leaf.
//!
//! With many classes, a row of weights for every leaf would dwarf the trees. But most leaves hold a
//! few rows of one class, so leaves of one kind, whose weights are the same, share their row.

use std::collections::HashMap;

use crate::{Result, ensure};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LeafWeights {
    pub n_classes: usize,
    /// A row for each kind.
    pub table: Vec<f32>,
    /// The kind of each leaf of the forest; `None` if every leaf is a kind of its own.
    pub kinds: Option<Vec<u32>>,
}

/// The weights of one tree's leaves, without the zeros.
#[derive(Clone, Default)]
pub(super) struct SparseWeights {
    /// Each is a class and the bits of its weight.
    entries: Vec<[u32; 2]>,
    ends: Vec<usize>,
}

impl SparseWeights {
    pub fn push_leaf(&mut self, weights: &[f32]) {
        let present = (0..).zip(weights).filter(|(_, weight)| **weight > 0.0);
        self.entries
            .extend(present.map(|(class, weight)| [class, weight.to_bits()]));
        self.ends.push(self.entries.len());
    }

    fn leaves(&self) -> impl Iterator<Item = &[[u32; 2]]> {
        let starts = [0].iter().chain(&self.ends);
        starts
            .zip(&self.ends)
            .map(|(&start, &end)| &self.entries[start..end])
    }
}

impl LeafWeights {
    pub(super) fn new(by_tree: &[SparseWeights], n_classes: usize) -> Self {
        let leaves = || by_tree.iter().flat_map(SparseWeights::leaves);
        let n_leaves: usize = by_tree.iter().map(|tree| tree.ends.len()).sum();
        if n_classes > 2 {
            let (mut numbers, mut distinct) = (HashMap::new(), Vec::new());
            let kind = |leaf| {
                *numbers.entry(leaf).or_insert_with(|| {
                    distinct.push(leaf);
                    distinct.len() as u32 - 1
                })
            };
            let kinds = Some(leaves().map(kind).collect());
            if distinct.len() <= (n_leaves / 2).min(u32::MAX as usize) {
                let table = dense(distinct.iter().copied(), distinct.len(), n_classes);
                return Self {
                    n_classes,
                    table,
                    kinds,
                };
            }
        }
        Self {
            n_classes,
            table: dense(leaves(), n_leaves, n_classes),
            kinds: None,
        }
    }

    pub fn n_kinds(&self) -> usize {
        self.table.len() / self.n_classes
    }

    pub(super) fn check(&self, n_leaves: usize) -> Result<()> {
        let fits = |kinds: &Vec<u32>| {
            kinds.len() == n_leaves
                && self.n_kinds() < n_leaves
                && kinds.iter().all(|&kind| (kind as usize) < self.n_kinds())
        };
        ensure!(
            self.table.len().is_multiple_of(self.n_classes)
                && self.kinds.as_ref().map_or(self.n_kinds() == n_leaves, fits),
            "the forest's arrays disagree in length"
        );
        Ok(())
    }

    /// The whole weight of each leaf.
    pub(super) fn totals(&self) -> Vec<f32> {
        let rows = self.table.chunks_exact(self.n_classes);
        let totals: Vec<f32> = rows.map(|row| row.iter().sum()).collect();
        match &self.kinds {
            Some(kinds) => kinds.iter().map(|&kind| totals[kind as usize]).collect(),
            None => totals,
        }
    }
}

fn dense<'a>(rows: impl Iterator<Item = &'a [[u32; 2]]>, n_rows: usize, width: usize) -> Vec<f32> {
    let mut table = vec![0.0; n_rows * width];
    for (row, entries) in table.chunks_exact_mut(width).zip(rows) {
        (entries.iter()).for_each(|&[class, bits]| row[class as usize] = f32::from_bits(bits));
    }
    table
}

//! Scores that need only a value for each leaf.

use crate::forest::{Block, Forest, NO_LEAF, Queries};
use crate::runtime::Job;
use crate::runtime::simd::dispatch;
use crate::{Result, ensure};

/// Trees whose values are added before a row's sum goes back to memory.
const GROUP: usize = 4;

impl Forest {
    /// For each row, the mean over trees of the `width` values that `values` holds for its leaf.
    /// A row that may use no tree gets NaN.
    pub fn leaf_means(
        &self,
        queries: Queries,
        values: &[f32],
        width: usize,
        job: &Job,
    ) -> Result<Vec<f64>> {
        ensure!(
            width > 0 && values.len() == self.n_leaves() * width,
            "expected values for each of {} leaves",
            self.n_leaves()
        );
        let by_tree: Vec<&[f32]> = self
            .leaf_starts
            .array_windows()
            .map(|[start, end]| &values[start * width..end * width])
            .collect();
        let average = |used: &mut Vec<u32>, block: &Block, means: &mut [f64]| {
            let n_added = if width == 1 {
                add_singles(block, &by_tree, queries.barred.is_some(), means)
            } else {
                0
            };
            for (tree, values) in by_tree.iter().enumerate().skip(n_added) {
                match width {
                    1 => add(block.tree(tree), values, 1, means),
                    2 => add(block.tree(tree), values, 2, means),
                    _ => dispatch(
                        #[inline(always)]
                        || add(block.tree(tree), values, width, means),
                    ),
                }
            }
            used.clear();
            used.resize(block.rows().len(), self.n_trees() as u32);
            for tree in (0..self.n_trees()).filter(|_| queries.barred.is_some()) {
                for (used, &leaf) in used.iter_mut().zip(block.tree(tree)) {
                    *used -= u32::from(leaf == NO_LEAF);
                }
            }
            for (sums, &used) in means.chunks_exact_mut(width).zip(used.iter()) {
                sums.iter_mut().for_each(|sum| *sum /= f64::from(used));
            }
            Ok(())
        };
        let mut means = vec![0.0; queries.len() * width];
        self.for_each_block(queries, &mut means, width, job, Vec::new, average)?;
        Ok(means)
    }
}

/// The quick ways to add one value for each leaf. Returns how many of the trees they took.
fn add_singles(block: &Block, by_tree: &[&[f32]], may_be_barred: bool, sums: &mut [f64]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = crate::runtime::simd::avx512() {
        let (sums, last_sums) = sums.as_chunks_mut();
        for (tree, values) in by_tree.iter().enumerate() {
            let (leaves, last_leaves) = block.tree(tree).as_chunks();
            super::avx512::add_values(wide, leaves, values, sums);
            add(last_leaves, values, 1, last_sums);
        }
        return by_tree.len();
    }
    if may_be_barred {
        return 0;
    }
    let groups = by_tree.as_chunks::<GROUP>().0;
    for (group, values) in groups.iter().enumerate() {
        let leaves: [&[u32]; GROUP] =
            std::array::from_fn(|tree| &block.tree(group * GROUP + tree)[..sums.len()]);
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum = (0..GROUP).fold(*sum, |sum, tree| {
                sum + f64::from(values[tree][leaves[tree][row] as usize])
            });
        }
    }
    groups.len() * GROUP
}

#[inline(always)]
fn add(leaves: &[u32], values: &[f32], width: usize, sums: &mut [f64]) {
    for (&leaf, sums) in leaves.iter().zip(sums.chunks_exact_mut(width)) {
        if leaf != NO_LEAF {
            let values = &values[leaf as usize * width..][..width];
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum += f64::from(value);
            }
        }
    }
}

//! Scores that need only a value for each leaf.

use crate::forest::{Block, Forest, NO_LEAF, Queries};
use crate::runtime::Job;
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
        let n_grouped = if width == 1 && queries.barred.is_none() {
            self.n_trees() / GROUP * GROUP
        } else {
            0
        };
        let average = |used: &mut Vec<u32>, block: &Block, means: &mut [f64]| {
            for (group, values) in by_tree[..n_grouped]
                .as_chunks::<GROUP>()
                .0
                .iter()
                .enumerate()
            {
                let leaves: [&[u32]; GROUP] =
                    std::array::from_fn(|tree| &block.tree(group * GROUP + tree)[..means.len()]);
                for (row, sum) in means.iter_mut().enumerate() {
                    *sum = (0..GROUP).fold(*sum, |sum, tree| {
                        sum + f64::from(values[tree][leaves[tree][row] as usize])
                    });
                }
            }
            used.clear();
            used.resize(block.rows().len(), n_grouped as u32);
            for (tree, values) in by_tree.iter().enumerate().skip(n_grouped) {
                match width {
                    1 => add(block.tree(tree), values, 1, means, used),
                    2 => add(block.tree(tree), values, 2, means, used),
                    _ => add(block.tree(tree), values, width, means, used),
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

#[inline(always)]
fn add(leaves: &[u32], values: &[f32], width: usize, sums: &mut [f64], used: &mut [u32]) {
    for ((&leaf, sums), used) in leaves.iter().zip(sums.chunks_exact_mut(width)).zip(used) {
        if leaf != NO_LEAF {
            *used += 1;
            for (sum, &value) in sums
                .iter_mut()
                .zip(&values[leaf as usize * width..][..width])
            {
                *sum += f64::from(value);
            }
        }
    }
}

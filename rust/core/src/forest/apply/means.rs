//! Scores that need only a value for each leaf.

use super::Crowns;
use crate::forest::bits::BLOCK;
use crate::forest::{Block, Forest, NO_LEAF, Queries, Strided};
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
        let by_tree = self.by_tree(values, width)?;
        let mut means = vec![0.0; queries.len() * width];
        self.for_each_block(
            queries,
            &mut means,
            width,
            job,
            Vec::new,
            |used, block, means| {
                average(
                    block,
                    &by_tree,
                    width,
                    queries.barred.is_some(),
                    used,
                    means,
                );
                Ok(())
            },
        )?;
        Ok(means)
    }

    fn by_tree<'a>(&self, values: &'a [f32], width: usize) -> Result<Vec<&'a [f32]>> {
        ensure!(
            width > 0 && values.len() == self.n_leaves() * width,
            "expected values for each of {} leaves",
            self.n_leaves()
        );
        let of_tree = |[start, end]: &[usize; 2]| &values[start * width..end * width];
        Ok(self.leaf_starts.array_windows().map(of_tree).collect())
    }
}

/// [`Forest::leaf_means`] of one value, for a caller that makes its table piece by piece.
pub struct LeafScorer<'a> {
    forest: &'a Forest,
    crowns: Option<&'a Crowns>,
    by_tree: Vec<&'a [f32]>,
}

impl<'a> LeafScorer<'a> {
    /// For about `n_rows` rows in all, of `n_features` attributes.
    pub fn new(
        (forest, values): (&'a Forest, &'a [f32]),
        n_rows: usize,
        n_features: usize,
    ) -> Result<Self> {
        ensure!(
            n_features == forest.n_features(),
            "the forest has {} attributes and these rows have {n_features}",
            forest.n_features()
        );
        Ok(Self {
            forest,
            crowns: forest.crowns_for(n_rows),
            by_tree: forest.by_tree(values, 1)?,
        })
    }

    /// Writes `scores[row]` for each of `rows`, on this thread.
    pub fn score(
        &self,
        table: Strided,
        rows: &[usize],
        block: &mut Block,
        scores: &mut [f64],
        job: &Job,
    ) -> Result<()> {
        let mut used = Vec::new();
        for rows in rows.chunks(BLOCK) {
            let means = &mut [0.0; BLOCK][..rows.len()];
            block.send(
                &mut rows.iter().copied(),
                table,
                (self.forest, self.crowns),
                None,
                job,
            )?;
            average(block, &self.by_tree, 1, false, &mut used, means);
            (rows.iter().zip(means)).for_each(|(&row, mean)| scores[row] = *mean);
        }
        Ok(())
    }
}

/// `means` starts as zeros.
#[inline]
fn average(
    block: &Block,
    by_tree: &[&[f32]],
    width: usize,
    has_barred: bool,
    used: &mut Vec<u32>,
    means: &mut [f64],
) {
    let n_grouped = if width == 1 && !has_barred {
        by_tree.len() / GROUP * GROUP
    } else {
        0
    };
    let (groups, _) = by_tree[..n_grouped].as_chunks::<GROUP>();
    for (group, values) in groups.iter().enumerate() {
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

//! Scores that need only a value for each leaf.

use super::Crowns;
use crate::forest::bits::BLOCK;
use crate::forest::{Block, Forest, NO_LEAF, Queries, Strided};
use crate::runtime::Job;
use crate::runtime::simd::dispatch;
use crate::{Result, ensure};

/// Trees whose values are added before a row's sum goes back to memory.
const GROUP: usize = 4;

impl Forest {
    /// For each row, the mean over trees of the `width` values that `values` holds for its leaf,
    /// or for its leaf's kind.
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

    fn by_tree<'a>(&'a self, values: &'a [f32], width: usize) -> Result<Vec<TreeValues<'a>>> {
        let kinds = (self.weights.kinds.as_deref())
            .filter(|_| values.len() == self.weights.n_kinds() * width);
        ensure!(
            width > 0 && (kinds.is_some() || values.len() == self.n_leaves() * width),
            "expected values for each of {} leaves",
            self.n_leaves()
        );
        let of_tree = |&[start, end]: &[usize; 2]| match kinds {
            Some(kinds) => TreeValues {
                values,
                kinds: Some(&kinds[start..end]),
            },
            None => TreeValues {
                values: &values[start * width..end * width],
                kinds: None,
            },
        };
        Ok(self.leaf_starts.array_windows().map(of_tree).collect())
    }
}

/// The values of one tree: a row for each of its leaves, or for each kind in the forest.
pub(super) struct TreeValues<'a> {
    values: &'a [f32],
    kinds: Option<&'a [u32]>,
}

impl<'a> TreeValues<'a> {
    /// Empty for [`NO_LEAF`].
    #[inline(always)]
    pub fn of(&self, leaf: u32, width: usize) -> &'a [f32] {
        let is_used = leaf != NO_LEAF;
        let leaf = (leaf * u32::from(is_used)) as usize;
        let row = self.kinds.map_or(leaf, |kinds| kinds[leaf] as usize);
        &self.values[row * width..][..width * usize::from(is_used)]
    }
}

/// [`Forest::leaf_means`] of one value, for a caller that makes its table piece by piece.
pub struct LeafScorer<'a> {
    forest: &'a Forest,
    crowns: Option<&'a Crowns>,
    by_tree: Vec<TreeValues<'a>>,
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
    by_tree: &[TreeValues],
    width: usize,
    has_barred: bool,
    used: &mut Vec<u32>,
    means: &mut [f64],
) {
    let n_added = add_quickly(block, by_tree, width, has_barred, means);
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
    used.resize(block.rows().len(), by_tree.len() as u32);
    for tree in (0..by_tree.len()).filter(|_| has_barred) {
        for (used, &leaf) in used.iter_mut().zip(block.tree(tree)) {
            *used -= u32::from(leaf == NO_LEAF);
        }
    }
    for (sums, &used) in means.chunks_exact_mut(width).zip(used.iter()) {
        sums.iter_mut().for_each(|sum| *sum /= f64::from(used));
    }
}

/// The ways that suit only some values. Returns how many of the trees they took.
fn add_quickly(
    block: &Block,
    by_tree: &[TreeValues],
    width: usize,
    has_barred: bool,
    sums: &mut [f64],
) -> usize {
    let is_one_for_each_leaf = width == 1 && by_tree[0].kinds.is_none();
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = crate::runtime::simd::avx512()
        && width != 2
    {
        if !is_one_for_each_leaf {
            super::avx512::add_rows(wide, block, by_tree, width, sums);
            return by_tree.len();
        }
        let (sums, last_sums) = sums.as_chunks_mut();
        for (tree, values) in by_tree.iter().enumerate() {
            let (leaves, last_leaves) = block.tree(tree).as_chunks();
            super::avx512::add_values(wide, leaves, values.values, sums);
            add(last_leaves, values, 1, last_sums);
        }
        return by_tree.len();
    }
    if has_barred || !is_one_for_each_leaf {
        return 0;
    }
    let groups = by_tree.as_chunks::<GROUP>().0;
    for (group, values) in groups.iter().enumerate() {
        let leaves: [&[u32]; GROUP] =
            std::array::from_fn(|tree| &block.tree(group * GROUP + tree)[..sums.len()]);
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum = (0..GROUP).fold(*sum, |sum, tree| {
                sum + f64::from(values[tree].values[leaves[tree][row] as usize])
            });
        }
    }
    groups.len() * GROUP
}

#[inline(always)]
fn add(leaves: &[u32], values: &TreeValues, width: usize, sums: &mut [f64]) {
    for (&leaf, sums) in leaves.iter().zip(sums.chunks_exact_mut(width)) {
        if leaf != NO_LEAF {
            let values = values.of(leaf, width);
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum += f64::from(value);
            }
        }
    }
}

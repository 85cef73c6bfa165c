//! Learned neighbour weights: logistic regression on the nodes that a row passes through.
//!
//! Each step takes one tree and makes a damped Newton move of its nodes' weights under a Gaussian
//! prior. That move is a sum of training rows' residuals, each weighted by the path that it shares
//! with the query: Eq. 3 with learned votes. It collapses to one number per leaf.

use rayon::prelude::*;

use super::{Forest, Training, Tree};
use crate::runtime::{Job, simd};
use crate::{Result, ensure};

const RATE: f64 = 0.1;
/// The prior variance of a node's weight in one step.
const VARIANCE: f64 = 0.1;
const STEPS: usize = 300;
const BATCH: usize = 256;

impl Forest {
    /// For each leaf and each of `targets`, a value whose mean over the trees is the log-odds of
    /// that class against the rest. The trees must be small: 256 leaves at most.
    pub fn learn_leaf_values(
        &self,
        training: Training,
        targets: &[u32],
        job: &Job,
    ) -> Result<Vec<f32>> {
        let (n_rows, n_trees) = (training.rows.len(), self.n_trees());
        training.check()?;
        ensure!(
            self.trees.iter().all(|tree| tree.n_leaves() <= 256),
            "a tree has more than 256 leaves"
        );

        let mut by_block = vec![0u8; n_rows * n_trees];
        self.for_each_block(
            training.rows.into(),
            &mut by_block,
            n_trees,
            job,
            || (),
            |_, block, out| {
                for (tree, out) in out.chunks_exact_mut(block.rows().len()).enumerate() {
                    out.iter_mut()
                        .zip(block.tree(tree))
                        .for_each(|(small, &leaf)| *small = leaf as u8);
                }
                Ok(())
            },
        )?;
        // Each block was written tree by tree; join each tree's pieces.
        let blocks = by_block.chunks(self.block_rows(n_rows) * n_trees);
        let leaves: Vec<Vec<u8>> = (0..n_trees)
            .map(|tree| {
                let pieces = blocks
                    .clone()
                    .map(|block| &block[tree * (block.len() / n_trees)..][..block.len() / n_trees]);
                pieces.collect::<Vec<_>>().concat()
            })
            .collect();

        let learn = |&target: &u32| self.learn_one(&leaves, training, target, job);
        let by_target: Vec<Vec<f64>> = targets.par_iter().map(learn).collect::<Result<_>>()?;
        let by_leaf = (0..self.n_leaves())
            .flat_map(|leaf| by_target.iter().map(move |values| values[leaf] as f32));
        Ok(by_leaf.collect())
    }

    fn learn_one(
        &self,
        leaves: &[Vec<u8>],
        training: Training,
        target: u32,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let weights =
            (training.weights).map_or_else(|| vec![1.0; leaves[0].len()], <[f64]>::to_vec);
        let hit = |(&class, &weight): (&u32, &f64)| if class == target { weight } else { 0.0 };
        let hit_weights: Vec<f64> = training.classes.iter().zip(&weights).map(hit).collect();
        let mut odds = vec![1.0; weights.len()];
        let (total, hits) = (weights.iter().sum::<f64>(), hit_weights.iter().sum::<f64>());
        let prior_odds = (hits + 0.5) / (total - hits + 0.5);
        let mut values = vec![prior_odds.ln(); self.n_leaves()];

        // A step's factors reach the odds during the next step's pass over the rows.
        let (mut factors, mut last_leaves) = ([prior_odds; 256], &leaves[0]);
        for number in (0..self.n_trees()).cycle().take(STEPS.max(self.n_trees())) {
            job.check()?;
            // Four copies of the sums, so that runs of rows in one leaf do not wait for each other.
            let mut sums = [[[0.0; 2]; 4]; 256];
            let mut terms = [[0.0; 2]; BATCH];
            for (odds, start) in odds.chunks_mut(BATCH).zip((0..).step_by(BATCH)) {
                for (odds, &last) in odds.iter_mut().zip(&last_leaves[start..]) {
                    *odds *= factors[usize::from(last)];
                }
                let terms = &mut terms[..odds.len()];
                simd::dispatch(
                    #[inline(always)]
                    || write_terms(odds, &weights[start..], &hit_weights[start..], terms),
                );
                for (at, (term, &leaf)) in terms.iter().zip(&leaves[number][start..]).enumerate() {
                    let sum = &mut sums[usize::from(leaf)][at % 4];
                    *sum = [sum[0] + term[0], sum[1] + term[1]];
                }
            }
            let sums =
                sums.map(|copies| [0, 1].map(|field| copies.iter().map(|copy| copy[field]).sum()));
            let values = &mut values[self.leaf_starts[number]..];
            for (leaf, change) in newton_move(&self.trees[number], &sums)
                .into_iter()
                .enumerate()
            {
                let change = (RATE * change).clamp(-1.0, 1.0);
                values[leaf] += change * self.n_trees() as f64;
                factors[leaf] = change.exp();
            }
            last_leaves = &leaves[number];
        }
        Ok(values)
    }
}

/// Each row's slope and curvature. Kept apart from the sums by leaf, this loop is vectorised.
#[inline(always)]
fn write_terms(odds: &[f64], weights: &[f64], hit_weights: &[f64], terms: &mut [[f64; 2]]) {
    let rows = odds.iter().zip(weights).zip(hit_weights);
    for (term, ((&odds, &weight), &hit)) in terms.iter_mut().zip(rows) {
        let miss = 1.0 / (1.0 + odds);
        let expected = weight * odds * miss;
        *term = [hit - expected, expected * miss];
    }
}

/// Each leaf's exact Newton move, given its slope and curvature, when every node adds a weight of
/// prior variance [`VARIANCE`] to its parent's: one pass up the tree and one down.
fn newton_move(tree: &Tree, by_leaf: &[[f64; 2]]) -> Vec<f64> {
    let mut sums = vec![[0.0; 2]; tree.nodes.len()];
    let damped = |[slope, curvature]: [f64; 2]| {
        [slope, curvature].map(|sum| sum / (1.0 + VARIANCE * curvature))
    };
    for (index, node) in tree.nodes.iter().enumerate().rev() {
        let child = node.child as usize;
        sums[index] = if node.is_leaf() {
            by_leaf[child]
        } else {
            let (left, right) = (damped(sums[child]), damped(sums[child + 1]));
            [left[0] + right[0], left[1] + right[1]]
        };
    }
    let (mut inherited, mut moves) = (vec![0.0; tree.nodes.len()], Vec::new());
    for (index, node) in tree.nodes.iter().enumerate() {
        let [slope, curvature] = sums[index];
        let value = (inherited[index] + VARIANCE * slope) / (1.0 + VARIANCE * curvature);
        if node.is_leaf() {
            moves.push(value);
        } else {
            inherited[node.child as usize..][..2].fill(value);
        }
    }
    moves
}

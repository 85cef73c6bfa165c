//! A forest as flat arrays, and the checks that make such arrays safe to traverse.

use super::{Forest, LeafWeights, MAX_TREES, Node, Tree};
use crate::{Result, ensure};

/// Every tree's nodes end to end; the fields are those of [`Node`] and [`Tree`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub categorical: Vec<bool>,
    /// The number of nodes in each tree.
    pub tree_sizes: Vec<u32>,
    pub feature: Vec<u32>,
    pub child: Vec<u32>,
    pub threshold: Vec<f32>,
    pub missing_left: Vec<bool>,
    pub gain: Vec<f32>,
    /// How many of `levels` belong to each node.
    pub level_counts: Vec<u32>,
    pub levels: Vec<u32>,
    pub weights: LeafWeights,
}

impl Forest {
    pub fn to_stored(&self) -> Stored {
        let mut stored = Stored {
            categorical: self.categorical.clone(),
            weights: self.weights.clone(),
            ..Stored::default()
        };
        for tree in &self.trees {
            stored.tree_sizes.push(tree.nodes.len() as u32);
            for node in &tree.nodes {
                stored.feature.push(node.feature);
                stored.child.push(node.child);
                stored.threshold.push(node.threshold);
                stored.missing_left.push(node.missing_left);
                stored.gain.push(node.gain);
                stored.level_counts.push(node.levels.len() as u32);
                stored.levels.extend_from_slice(tree.levels_of(node));
            }
        }
        stored
    }

    pub fn from_stored(stored: Stored) -> Result<Self> {
        stored.check_lengths()?;
        let totals = stored.weights.totals();
        let (mut first, mut levels, mut totals) = (0, &stored.levels[..], &totals[..]);
        let mut trees = Vec::new();
        for &size in &stored.tree_sizes {
            let mut tree = Tree::default();
            for index in first..first + size as usize {
                let start = tree.levels.len() as u32;
                let (own, rest) = levels.split_at(stored.level_counts[index] as usize);
                tree.levels.extend_from_slice(own);
                levels = rest;
                tree.nodes.push(Node {
                    feature: stored.feature[index],
                    child: stored.child[index],
                    threshold: stored.threshold[index],
                    missing_left: stored.missing_left[index],
                    levels: start..tree.levels.len() as u32,
                    gain: stored.gain[index],
                });
            }
            first += size as usize;
            let (own, rest) = totals.split_at(tree.n_leaves());
            (tree.leaf_totals, totals) = (own.to_vec(), rest);
            check_tree(&tree, &stored.categorical, trees.len())?;
            trees.push(tree);
        }
        Ok(Self::new(trees, stored.categorical, stored.weights))
    }
}

impl Stored {
    fn check_lengths(&self) -> Result<()> {
        let total = |counts: &[u32]| counts.iter().map(|&count| count as usize).sum::<usize>();
        let (n_trees, n_nodes) = (self.tree_sizes.len(), total(&self.tree_sizes));
        ensure!(
            (1..=MAX_TREES).contains(&n_trees)
                && self.weights.n_classes > 0
                && !self.categorical.is_empty(),
            "a forest needs 1 to {MAX_TREES} trees, a class and an attribute"
        );
        ensure!(
            self.tree_sizes.iter().all(|size| size % 2 == 1),
            "a binary tree has an odd number of nodes"
        );
        let lengths = [
            self.feature.len(),
            self.child.len(),
            self.threshold.len(),
            self.missing_left.len(),
            self.gain.len(),
            self.level_counts.len(),
        ];
        self.weights.check((n_nodes + n_trees) / 2)?;
        ensure!(
            lengths == [n_nodes; 6] && self.levels.len() == total(&self.level_counts),
            "the forest's arrays disagree in length"
        );
        ensure!(
            self.weights
                .table
                .iter()
                .chain(&self.gain)
                .all(|x| x.is_finite() && *x >= 0.0),
            "a weight or a gain is negative or not finite"
        );
        Ok(())
    }
}

fn check_tree(tree: &Tree, categorical: &[bool], number: usize) -> Result<()> {
    let mut has_parent = vec![false; tree.nodes.len()];
    let mut n_leaves = 0;
    for (index, node) in tree.nodes.iter().enumerate() {
        let (child, levels) = (node.child as usize, tree.levels_of(node));
        let is_sound = if node.is_leaf() {
            n_leaves += 1;
            child == n_leaves - 1 && levels.is_empty()
        } else {
            child > index
                && has_parent.get(child..child + 2) == Some(&[false; 2])
                && categorical.get(node.feature as usize) == Some(&!levels.is_empty())
                && levels.is_sorted_by(|a, b| a < b)
                && !node.threshold.is_nan()
        };
        ensure!(
            is_sound && (index == 0 || has_parent[index]),
            "node {index} of tree {number} is malformed"
        );
        if !node.is_leaf() {
            has_parent[child..child + 2].fill(true);
        }
    }
    Ok(())
}

//! The random forest of Qi, Klein-Seetharaman and Bar-Joseph (2005), section 3.1.
//!
//! The paper's K is `n_trees`, M is `n_features`, m is `max_features`, and Θ_k of Eq. 1 is the
//! `features_per_tree` attributes drawn for tree k.

mod apply;
pub(crate) mod bits;
mod grow;
mod learn;
mod rows;
mod stored;
mod tree;

pub use apply::{Block, LeafScorer};
pub use grow::{Criterion, Settings, bootstrap_draws};
pub use rows::{Queries, Strided, Training};
pub use stored::Stored;
pub use tree::{Node, Tree};

use std::sync::OnceLock;

use apply::{Crowns, Routes};

/// Stands for the leaf of a tree that a row must not use, because the tree was grown on it.
pub const NO_LEAF: u32 = u32::MAX;
/// Counts of shared leaves are held in 16 bits.
pub const MAX_TREES: usize = u16::MAX as usize;

pub struct Forest {
    trees: Vec<Tree>,
    categorical: Vec<bool>,
    n_classes: usize,
    /// Where each tree's leaves start when those of the whole forest are numbered through.
    leaf_starts: Vec<usize>,
    routes: Routes,
    /// Made when a call first brings enough rows.
    crowns: OnceLock<Crowns>,
}

impl Forest {
    /// `trees` must be well formed: grown here, or checked by [`Stored`].
    fn new(trees: Vec<Tree>, categorical: Vec<bool>, n_classes: usize) -> Self {
        let mut leaf_starts = vec![0];
        for tree in &trees {
            leaf_starts.push(leaf_starts[leaf_starts.len() - 1] + tree.n_leaves());
        }
        let routes = Routes::new(&trees, categorical.len());
        Self {
            trees,
            categorical,
            n_classes,
            leaf_starts,
            routes,
            crowns: OnceLock::new(),
        }
    }

    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    pub fn n_trees(&self) -> usize {
        self.trees.len()
    }

    pub fn n_features(&self) -> usize {
        self.categorical.len()
    }

    pub fn n_classes(&self) -> usize {
        self.n_classes
    }

    pub fn categorical(&self) -> &[bool] {
        &self.categorical
    }

    pub fn leaf_starts(&self) -> &[usize] {
        &self.leaf_starts
    }

    pub fn n_leaves(&self) -> usize {
        self.leaf_starts[self.n_trees()]
    }

    /// A forest of the first `n_trees` trees.
    pub fn first_trees(&self, n_trees: usize) -> Self {
        let trees = self.trees.iter().take(n_trees).cloned().collect();
        Self::new(trees, self.categorical.clone(), self.n_classes)
    }
}

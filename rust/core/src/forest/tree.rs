//! One decision tree.

use std::ops::Range;

use super::weights::SparseWeights;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The attribute tested, or [`Node::LEAF`].
    pub feature: u32,
    /// The left child; the right one follows it. In a leaf, the leaf's number within the tree.
    pub child: u32,
    /// Values up to this go left. Infinity separates present values from missing ones.
    pub threshold: f32,
    pub missing_left: bool,
    /// Within [`Tree::levels`], the sorted levels that go the other way than a missing value.
    /// A level that the node never saw therefore counts as missing.
    pub levels: Range<u32>,
    /// The fall in impurity, times the node's share of the tree's weight.
    pub gain: f32,
}

impl Node {
    pub const LEAF: u32 = u32::MAX;

    pub(super) const fn leaf() -> Self {
        Self {
            feature: Self::LEAF,
            child: 0,
            threshold: 0.0,
            missing_left: false,
            levels: 0..0,
            gain: 0.0,
        }
    }

    pub fn is_leaf(&self) -> bool {
        self.feature == Self::LEAF
    }
}

/// Children come after their parent, and leaves are numbered in the order of their nodes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub nodes: Vec<Node>,
    pub levels: Vec<u32>,
    /// Leaf by leaf, the in-bag weight.
    pub leaf_totals: Vec<f32>,
}

impl Tree {
    /// Numbers the leaves, and picks out their part of the class weights given for every node.
    pub(super) fn new(
        mut nodes: Vec<Node>,
        levels: Vec<u32>,
        node_weights: &[f32],
    ) -> (Self, SparseWeights) {
        let n_classes = node_weights.len() / nodes.len();
        let mut leaf_totals = Vec::with_capacity(nodes.len().div_ceil(2));
        let mut leaf_weights = SparseWeights::default();
        for (node, weights) in nodes.iter_mut().zip(node_weights.chunks_exact(n_classes)) {
            if node.is_leaf() {
                node.child = leaf_totals.len() as u32;
                leaf_totals.push(weights.iter().sum());
                leaf_weights.push_leaf(weights);
            }
        }
        nodes.shrink_to_fit();
        (
            Self {
                nodes,
                levels,
                leaf_totals,
            },
            leaf_weights,
        )
    }

    pub fn n_leaves(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    pub(super) fn has_subsets(&self) -> bool {
        !self.levels.is_empty()
    }

    pub fn levels_of(&self, node: &Node) -> &[u32] {
        &self.levels[node.levels.start as usize..node.levels.end as usize]
    }

    /// Each node's share of the in-bag weight.
    pub(super) fn node_shares(&self) -> Vec<f32> {
        let total = self.leaf_totals.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mut shares = vec![0.0; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let child = node.child as usize;
            shares[index] = if node.is_leaf() {
                self.leaf_totals[child] / total
            } else {
                shares[child] + shares[child + 1]
            };
        }
        shares
    }
}

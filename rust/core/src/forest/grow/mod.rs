//! Growing the trees.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod columns;
mod criterion;
mod regression;
mod sampling;
mod sieve;
mod split;
mod tally;

pub use criterion::Criterion;
pub use sampling::bootstrap_draws;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rayon::prelude::*;
use smallvec::SmallVec;

use self::columns::{Column, MISSING, with_cells};
use self::criterion::Judge;
use self::sampling::{bootstrap, draw_into};
use self::split::{Rule, Split, Splitter, Weights};
use self::tally::{Lanes, Sample, Shape};
use super::weights::SparseWeights;
use super::{Forest, LeafWeights, MAX_TREES, Node, Training, Tree};
use crate::runtime::random::{Stream, stream};
use crate::runtime::{Job, simd};
use crate::{Result, ensure};

/// A tree's weights are scaled to about this total; rounding keeps them below 2^31.
const WEIGHT_TOTAL: f64 = (1u32 << 30) as f64;

#[derive(Clone, Debug)]
pub struct Settings {
    pub n_trees: usize,
    /// Attributes drawn at each node. More are drawn only while none of them can split it.
    pub max_features: usize,
    pub features_per_tree: usize,
    pub criterion: Criterion,
    pub max_depth: Option<usize>,
    /// With a limit, the tree grows best first.
    pub max_leaves: Option<usize>,
    /// Distinct in-bag rows that each leaf must hold.
    pub min_leaf_rows: usize,
    /// Each row's group, numbered from 0. The bootstrap then draws groups, with all their rows.
    pub groups: Option<Vec<u32>>,
    pub seed: u64,
}

impl Forest {
    pub fn grow(training: Training, settings: &Settings, job: &Job) -> Result<Self> {
        training.check()?;
        settings.check(training.rows.width())?;
        let n_drawn = settings.n_groups(training.rows.len())?;
        let n_classes = training.n_classes;
        let trees = match (n_classes, settings.min_leaf_rows > 1) {
            (2, false) => grow_trees(Lanes::<2, false>(2), training, n_drawn, settings, job),
            (2, true) => grow_trees(Lanes::<2, true>(2), training, n_drawn, settings, job),
            (_, false) => grow_trees(
                Lanes::<0, false>(n_classes),
                training,
                n_drawn,
                settings,
                job,
            ),
            (_, true) => grow_trees(
                Lanes::<0, true>(n_classes),
                training,
                n_drawn,
                settings,
                job,
            ),
        }?;
        let (trees, weights): (_, Vec<_>) = trees.into_iter().unzip();
        let weights = LeafWeights::new(&weights, n_classes);
        Ok(Self::new(trees, training.categorical.to_vec(), weights))
    }
}

impl Settings {
    fn n_groups(&self, n_rows: usize) -> Result<usize> {
        let Some(groups) = &self.groups else {
            return Ok(n_rows);
        };
        let n_groups = groups.iter().max().map_or(0, |&last| last as usize + 1);
        ensure!(
            groups.len() == n_rows && n_groups <= n_rows,
            "each row needs a group below {n_rows}"
        );
        Ok(n_groups)
    }

    fn check(&self, width: usize) -> Result<()> {
        ensure!(
            (1..=MAX_TREES).contains(&self.n_trees),
            "a forest has 1 to {MAX_TREES} trees, not {}",
            self.n_trees
        );
        ensure!(
            (1..=width).contains(&self.features_per_tree) && self.max_features > 0,
            "the settings do not fit a table of {width} attributes"
        );
        Ok(())
    }
}

fn grow_trees<S: Shape>(
    shape: S,
    training: Training,
    n_drawn: usize,
    settings: &Settings,
    job: &Job,
) -> Result<Vec<(Tree, SparseWeights)>> {
    job.expect(settings.n_trees);
    let Training {
        rows,
        classes,
        categorical,
        ..
    } = training;
    let columns = columns::encode(rows, classes, categorical, shape.shift(), job)?;
    let judge = Judge::new(settings.criterion, settings.min_leaf_rows, rows.len());
    let grower = || Grower {
        shape,
        training,
        settings,
        job,
        columns: &columns,
        splitter: Splitter::new(shape, &columns, &judge),
        random: stream(settings.seed, 0),
        features: Vec::new(),
        draws: vec![0; n_drawn],
        samples: vec![Sample::default(); rows.len()],
        spare: vec![Sample::default(); rows.len()],
        opposes: Vec::new(),
    };
    let mut trees = vec![Default::default(); settings.n_trees];
    let places = trees.iter_mut().enumerate().par_bridge();
    places.try_for_each_init(grower, |grower, (number, tree)| {
        grower.grow(number).map(|grown| *tree = grown)
    })?;
    Ok(trees)
}

/// A node that can be split and has not been yet.
struct Bud {
    node: usize,
    samples: Range<usize>,
    depth: usize,
    lanes: Weights,
    /// A bit for each attribute known to be constant here, and so in every node below.
    constant: SmallVec<u64, 2>,
    split: Split,
}

/// One thread's working memory, reused from tree to tree.
struct Grower<'a, S> {
    shape: S,
    training: Training<'a>,
    settings: &'a Settings,
    job: &'a Job,
    columns: &'a [Column],
    splitter: Splitter<'a, S>,
    random: Stream,
    features: Vec<u32>,
    draws: Vec<u8>,
    /// Each node's samples are contiguous, in rising order of row.
    samples: Vec<Sample>,
    spare: Vec<Sample>,
    /// By code; false between splits.
    opposes: Vec<bool>,
}

impl<S: Shape> Grower<'_, S> {
    fn grow(&mut self, tree: usize) -> Result<(Tree, SparseWeights)> {
        self.random = stream(self.settings.seed, tree as u64);
        let (mut root, unit) = self.plant();
        let classes = self.shape.classes();
        let total = f64::from(root.lanes[..classes].iter().sum::<u32>());
        let share = |bud: &Bud| (bud.split.gain / total) as f32;
        let weights = |bud: &Bud, all: &mut Vec<f32>| {
            all.extend(
                bud.lanes[..classes]
                    .iter()
                    .map(|&weight| (f64::from(weight) * unit) as f32),
            );
        };

        let (mut nodes, mut levels, mut node_weights) =
            (vec![Node::leaf()], Vec::new(), Vec::new());
        let mut frontier = Frontier::new(self.settings.max_leaves.is_some());
        weights(&root, &mut node_weights);
        if self.find_split(&mut root)? {
            frontier.push(share(&root), root);
        }
        while nodes.len().div_ceil(2) < self.settings.max_leaves.unwrap_or(usize::MAX)
            && let Some(bud) = frontier.pop()
        {
            let first_child = nodes.len();
            nodes[bud.node] = self.node_of(&bud.split, first_child, share(&bud), &mut levels);
            for mut child in self.divide(bud, first_child) {
                nodes.push(Node::leaf());
                weights(&child, &mut node_weights);
                if self.find_split(&mut child)? {
                    frontier.push(share(&child), child);
                }
            }
        }
        self.job.advance(1)?;
        Ok(Tree::new(nodes, levels, &node_weights))
    }

    /// Draws the tree's rows and attributes. Returns its root, and what one unit of weight is worth.
    fn plant(&mut self) -> (Bud, f64) {
        bootstrap(&mut self.random, &mut self.draws);
        let width = self.columns.len();
        self.features.clear();
        self.features.extend(0..width as u32);
        if self.settings.features_per_tree < width {
            for at in 0..self.settings.features_per_tree {
                draw_into(&mut self.random, &mut self.features, at);
            }
            self.features.truncate(self.settings.features_per_tree);
        }

        let mut len = 0;
        let groups = self.settings.groups.as_deref();
        for row in 0..self.samples.len() as u32 {
            let draws = self.draws[groups.map_or(row, |groups| groups[row as usize]) as usize];
            self.samples[len] = Sample {
                row,
                weight: draws.into(),
            };
            len += usize::from(draws > 0);
        }
        let samples = &mut self.samples[..len];
        let mut unit = 1.0;
        if let Some(weights) = self.training.weights {
            let weight = |sample: &Sample| f64::from(sample.weight) * weights[sample.row as usize];
            // A power of two, so that whole and dyadic weights stay exact.
            let total: f64 = samples.iter().map(weight).sum();
            unit = 2f64.powi((total / WEIGHT_TOTAL).log2().ceil() as i32);
            for sample in samples.iter_mut() {
                sample.weight = ((weight(sample) / unit + 0.5) as u32).max(1);
            }
        }
        let mut lanes: Weights = smallvec::from_elem(0, self.shape.lanes());
        let sums = &mut lanes[..];
        for sample in samples.iter() {
            tally::add(
                self.shape,
                sums,
                self.training.classes[sample.row as usize],
                sample.weight,
            );
        }
        let root = Bud {
            node: 0,
            samples: 0..len,
            depth: 0,
            lanes,
            constant: smallvec::from_elem(0, width.div_ceil(64)),
            split: Split::none(self.shape),
        };
        (root, unit)
    }

    fn find_split(&mut self, bud: &mut Bud) -> Result<bool> {
        let classes = bud.lanes[..self.shape.classes()]
            .iter()
            .filter(|&&weight| weight > 0);
        if classes.count() < 2
            || bud.samples.len() / 2 < self.settings.min_leaf_rows
            || self
                .settings
                .max_depth
                .is_some_and(|limit| bud.depth >= limit)
        {
            return Ok(false);
        }
        let samples = &self.samples[bud.samples.clone()];
        simd::dispatch(
            #[inline(always)]
            || {
                for drawn in 0..self.features.len() {
                    if drawn >= self.settings.max_features && bud.split.exists() {
                        break;
                    }
                    self.job.check()?;
                    let feature = draw_into(&mut self.random, &mut self.features, drawn);
                    let (word, bit) = (
                        &mut bud.constant[feature as usize / 64],
                        1 << (feature % 64),
                    );
                    if *word & bit == 0
                        && !self
                            .splitter
                            .try_feature(feature, samples, &bud.lanes, &mut bud.split)
                    {
                        *word |= bit;
                    }
                }
                Ok(bud.split.exists())
            },
        )
    }

    fn node_of(&self, split: &Split, child: usize, gain: f32, levels: &mut Vec<u32>) -> Node {
        let value = |code: u32| self.columns[split.feature as usize].values[code as usize];
        let start = levels.len() as u32;
        let mut threshold = f32::INFINITY;
        match &split.rule {
            Rule::Threshold {
                last_left,
                first_right: Some(first_right),
            } => {
                let (low, high) = (value(*last_left), value(*first_right));
                let middle = ((f64::from(low) + f64::from(high)) / 2.0) as f32;
                threshold = if middle < high { middle } else { low };
            }
            Rule::Subset(codes) => levels.extend(codes.iter().map(|&code| value(code) as u32)),
            _ => {}
        }
        Node {
            feature: split.feature,
            child: child as u32,
            threshold,
            missing_left: split.missing_left,
            levels: start..levels.len() as u32,
            gain,
        }
    }

    fn divide(&mut self, bud: Bud, first_child: usize) -> [Bud; 2] {
        let Bud {
            samples: range,
            depth,
            mut lanes,
            constant,
            split,
            ..
        } = bud;
        let (column, shift) = (&self.columns[split.feature as usize], self.shape.shift());
        let (samples, spare) = (&mut self.samples[range.clone()], &mut self.spare[..]);
        let n_left = match &split.rule {
            Rule::Threshold { last_left, .. } => {
                // Starting the range above the gaps' cells wraps them round to the right.
                let first = (if split.missing_left {
                    MISSING
                } else {
                    MISSING + 1
                }) << shift;
                let span = (last_left << shift | ((1 << shift) - 1)) - first;
                let is_left = |cell: u32| cell.wrapping_sub(first) <= span;
                with_cells!(column, |cells| {
                    let begun = cfg_select! {
                       target_arch = "x86_64" => simd::avx512().map_or((0, 0), |wide| avx512::partition(wide, samples, spare, cells, first, span)),
                       _ => (0, 0),
                    };
                    partition(samples, spare, cells, is_left, begun)
                })
            }
            Rule::Subset(codes) => {
                self.opposes
                    .resize(self.opposes.len().max(column.values.len()), false);
                codes
                    .iter()
                    .for_each(|&code| self.opposes[code as usize] = true);
                let is_left =
                    |cell: u32| self.opposes[(cell >> shift) as usize] != split.missing_left;
                let n_left = with_cells!(column, |cells| partition(
                    samples,
                    spare,
                    cells,
                    is_left,
                    (0, 0)
                ));
                codes
                    .iter()
                    .for_each(|&code| self.opposes[code as usize] = false);
                n_left
            }
            Rule::None => unreachable!("only a node with a split joins the frontier"),
        };
        lanes
            .iter_mut()
            .zip(&split.left)
            .for_each(|(lane, left)| *lane -= left);
        let middle = range.start + n_left;
        let child = |node, samples, lanes, constant| Bud {
            node,
            samples,
            depth: depth + 1,
            lanes,
            constant,
            split: Split::none(self.shape),
        };
        [
            child(
                first_child,
                range.start..middle,
                split.left,
                SmallVec::from(&constant[..]),
            ),
            child(first_child + 1, middle..range.end, lanes, constant),
        ]
    }
}

/// Stable and free of branches. Goes on from `n_done` samples, and returns how many went left.
fn partition<C: Copy + Into<u32>>(
    samples: &mut [Sample],
    spare: &mut [Sample],
    cells: &[C],
    is_left: impl Fn(u32) -> bool,
    (n_done, mut n_left): (usize, usize),
) -> usize {
    for index in n_done..samples.len() {
        let sample = samples[index];
        samples[n_left] = sample;
        spare[index - n_left] = sample;
        n_left += usize::from(is_left(cells[sample.row as usize].into()));
    }
    let n_right = samples.len() - n_left;
    samples[n_left..].copy_from_slice(&spare[..n_right]);
    n_left
}

/// The buds in waiting: the newest first, or under a limit on leaves the best first.
struct Frontier {
    buds: Vec<Option<Bud>>,
    by_gain: Option<BinaryHeap<(u32, Reverse<usize>)>>,
}

impl Frontier {
    fn new(best_first: bool) -> Self {
        Self {
            buds: Vec::new(),
            by_gain: best_first.then(BinaryHeap::new),
        }
    }

    fn push(&mut self, gain: f32, bud: Bud) {
        if let Some(by_gain) = &mut self.by_gain {
            // Gains are never negative, so their bits sort as they do. The oldest wins a tie.
            by_gain.push((gain.to_bits(), Reverse(self.buds.len())));
        }
        self.buds.push(Some(bud));
    }

    fn pop(&mut self) -> Option<Bud> {
        match &mut self.by_gain {
            Some(by_gain) => by_gain
                .pop()
                .and_then(|(_, Reverse(at))| self.buds[at].take()),
            None => self.buds.pop().flatten(),
        }
    }
}

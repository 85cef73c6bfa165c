//! The best division of a node on one attribute.
//!
//! Of tied divisions the first wins: missing values right before left, then the lower threshold.

use smallvec::SmallVec;

use super::columns::{Column, MISSING};
use super::criterion::Judge;
use super::sieve::Sieve;
use super::tally::{Sample, Shape, Tally};

/// With more than two classes, every subset of up to this many levels is tried.
const MAX_EXHAUSTIVE_LEVELS: usize = 8;

/// The lanes of one node. Most nodes are tiny, and an allocation would be much of their cost.
pub type Weights = SmallVec<u32, 4>;

#[derive(Clone, Default)]
pub enum Rule {
    #[default]
    None,
    /// Codes up to `last_left` go left; `first_right` is `None` when only gaps go right.
    Threshold {
        last_left: u32,
        first_right: Option<u32>,
    },
    /// The sorted codes that go the other way than a missing value.
    Subset(Vec<u32>),
}

#[derive(Clone)]
pub struct Split {
    pub feature: u32,
    pub gain: f64,
    pub rule: Rule,
    pub missing_left: bool,
    /// The lanes of the left child.
    pub left: Weights,
}

impl Split {
    pub fn none(shape: impl Shape) -> Self {
        Self {
            feature: 0,
            gain: f64::NEG_INFINITY,
            rule: Rule::None,
            missing_left: false,
            left: smallvec::from_elem(0, shape.lanes()),
        }
    }

    pub fn exists(&self) -> bool {
        !matches!(self.rule, Rule::None)
    }
}

pub struct Splitter<'a, S> {
    shape: S,
    columns: &'a [Column],
    judge: &'a Judge,
    sieve: Sieve,
    tally: Tally,
    zeros: Vec<u32>,
    gains: Vec<f64>,
}

impl<'a, S: Shape> Splitter<'a, S> {
    pub fn new(shape: S, columns: &'a [Column], judge: &'a Judge) -> Self {
        let max_codes = columns
            .iter()
            .map(|column| column.values.len())
            .max()
            .unwrap_or(1);
        Self {
            shape,
            columns,
            judge,
            sieve: Sieve::default(),
            tally: Tally::new(shape, max_codes),
            zeros: vec![0; shape.lanes()],
            gains: Vec::new(),
        }
    }

    /// Replaces `best` if `feature` divides the node better. False if it is constant there.
    #[inline(always)]
    pub fn try_feature(
        &mut self,
        feature: u32,
        samples: &[Sample],
        node: &[u32],
        best: &mut Split,
    ) -> bool {
        let column = &self.columns[feature as usize];
        let shape = self.shape;
        let is_sieved = match Sieve::n_bins(shape, column, samples.len()) {
            Some(n_bins) => self.sieve.count(shape, column, samples, n_bins),
            None => false,
        };
        let counted = if is_sieved {
            self.sieve.keep(shape, self.judge, samples, node, best.gain)
        } else {
            samples
        };
        if counted.is_empty() {
            return true;
        }
        self.tally.count(shape, column, counted);
        if is_sieved {
            self.tally.restore(shape, &self.sieve);
        }
        let has_gaps = self.tally.missing.iter().any(|&weight| weight > 0);
        if self.tally.codes().len() + usize::from(has_gaps) < 2 {
            return is_sieved;
        }
        let improved = if column.is_categorical {
            self.try_subsets(has_gaps, node, best)
        } else {
            self.try_thresholds(has_gaps, node, best)
        };
        if improved {
            best.feature = feature;
            if !has_gaps {
                // A gap first seen later follows the heavier child.
                let weight = |lanes: &[u32]| lanes[..self.shape.classes()].iter().sum::<u32>();
                best.missing_left = weight(&best.left) >= weight(node) - weight(&best.left);
            }
            if let Rule::Subset(left) = &mut best.rule {
                left.sort_unstable();
                let opposes = |code: &u32| left.binary_search(code).is_ok() != best.missing_left;
                *left = self.tally.codes().iter().copied().filter(opposes).collect();
            }
        }
        true
    }

    #[inline(always)]
    fn try_thresholds(&mut self, has_gaps: bool, node: &[u32], best: &mut Split) -> bool {
        let (lanes, codes) = (self.shape.lanes(), self.tally.codes());
        let mut improved = false;
        for missing_left in [false, true] {
            let extra = if missing_left {
                &self.tally.missing
            } else {
                &self.zeros
            };
            // Sending every present value left is a split only while the gaps go right.
            let n_cuts = codes.len() - usize::from(missing_left || !has_gaps);
            let lefts = &self.tally.running()[..n_cuts * lanes];
            let found = self
                .judge
                .best(self.shape, lefts, extra, node, best.gain, &mut self.gains);
            if let Some((cut, gain)) = found {
                for (lane, left) in best.left[..lanes].iter_mut().enumerate() {
                    *left = lefts[cut * lanes + lane] + extra[lane];
                }
                best.rule = Rule::Threshold {
                    last_left: codes[cut],
                    first_right: codes.get(cut + 1).copied(),
                };
                (best.gain, best.missing_left, improved) = (gain, missing_left, true);
            }
            if !has_gaps {
                break;
            }
        }
        improved
    }

    /// A gap is one more level. With two classes the best subset is a prefix of the levels ordered
    /// by one class's share (Breiman et al. 1984); with more, each class's order is tried.
    fn try_subsets(&mut self, has_gaps: bool, node: &[u32], best: &mut Split) -> bool {
        let (classes, lanes) = (self.shape.classes(), self.shape.lanes());
        let (mut codes, mut counts) = (Vec::new(), Vec::new());
        if has_gaps {
            codes.push(MISSING);
            counts.extend_from_slice(&self.tally.missing);
        }
        codes.extend_from_slice(self.tally.codes());
        let running = self.tally.running();
        let below = self.zeros.iter().chain(running);
        counts.extend(
            running
                .iter()
                .zip(below)
                .map(|(up_to, below)| up_to - below),
        );
        let level = |index: usize| &counts[index * lanes..][..lanes];

        let mut improved = false;
        let mut judge = |lefts: &[u32], members: &dyn Fn(usize) -> Vec<u32>| {
            let found = self.judge.best(
                self.shape,
                lefts,
                &self.zeros,
                node,
                best.gain,
                &mut self.gains,
            );
            if let Some((choice, gain)) = found {
                let left = members(choice);
                best.left.copy_from_slice(&lefts[choice * lanes..][..lanes]);
                (best.gain, best.missing_left, improved) = (gain, left.contains(&MISSING), true);
                best.rule = Rule::Subset(left);
            }
        };
        // Each candidate is an earlier one plus a level; row 0 is the empty set.
        let mut lefts = vec![0; lanes];
        let extend = |lefts: &mut Vec<u32>, earlier: usize, index: usize| {
            for (lane, count) in level(index).iter().enumerate() {
                lefts.push(lefts[earlier * lanes + lane] + count);
            }
        };
        if classes > 2 && codes.len() <= MAX_EXHAUSTIVE_LEVELS {
            for subset in 1..1usize << (codes.len() - 1) {
                extend(
                    &mut lefts,
                    subset & (subset - 1),
                    subset.trailing_zeros() as usize,
                );
            }
            judge(&lefts[lanes..], &|choice| {
                let members = (0..codes.len()).filter(|index| (choice + 1) >> index & 1 == 1);
                members.map(|index| codes[index]).collect()
            });
        } else {
            for class in (usize::from(classes == 2)..classes).filter(|&class| node[class] > 0) {
                let share = |index: usize| {
                    let weight: u32 = level(index)[..classes].iter().sum();
                    (f64::from(level(index)[class]) / f64::from(weight)).to_bits()
                };
                let mut order: Vec<(u64, usize)> =
                    (0..codes.len()).map(|i| (share(i), i)).collect();
                order.sort_unstable();
                lefts.truncate(lanes);
                for (earlier, &(_, index)) in order[..order.len() - 1].iter().enumerate() {
                    extend(&mut lefts, earlier, index);
                }
                judge(&lefts[lanes..], &|choice| {
                    order[..=choice]
                        .iter()
                        .map(|&(_, index)| codes[index])
                        .collect()
                });
            }
        }
        improved
    }
}

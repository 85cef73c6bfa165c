//! The trees in the form that is fastest to walk.
//!
//! A threshold becomes `key > limit` on an integer column made for it: an attribute is copied with
//! its gaps lowest and again with its gaps highest. A subset becomes a table of bits, and a leaf
//! loops on itself.

use rayon::prelude::*;

use crate::forest::bits::BLOCK;
use crate::forest::rows::{Strided, sort_key};
use crate::forest::{Node, Tree};

/// Steps between two weedings of the rows that have arrived.
const STEPS_PER_ROUND: usize = 4;
/// The column that is zero in every row, and so keeps a row in its leaf.
const STAY: u32 = 0;
/// Marks the step of a subset. Its `limit` is where its bits start in `Route::words`.
const SUBSET: u32 = 1 << 31;
/// Marks a subset of too few of very many levels for bits. Its `limit` is its node.
const SEARCH: u32 = 1 << 30;
/// The bits of a subset may take this many words, and two more for each of its levels.
const FREE_WORDS: usize = 32;

#[derive(Clone, Copy)]
pub struct Step {
    column: u32,
    /// In a leaf, the leaf's number.
    pub limit: u32,
    child: u32,
}

impl Step {
    #[inline(always)]
    pub fn column(self) -> usize {
        (self.column & !(SUBSET | SEARCH)) as usize
    }
}

/// How an attribute's values become keys.
#[derive(Clone, Copy)]
enum Keying {
    Number {
        gap: u32,
    },
    /// Gaps, and levels that no split names, share the key `other`.
    Level {
        other: u32,
    },
}

pub struct Route {
    /// One for each node.
    pub steps: Vec<Step>,
    /// A word for thresholds to read and ignore; then for each subset, the keys that go right.
    words: Vec<u32>,
}

pub struct Routes {
    pub routes: Vec<Route>,
    /// The attribute and the keying of each column after [`STAY`].
    columns: Vec<(usize, Keying)>,
}

impl Routes {
    pub fn new(trees: &[Tree], n_features: usize) -> Self {
        // Each attribute has two places: for its gaps going right, or its levels, and going left.
        let place = |node: &Node| {
            2 * node.feature as usize + usize::from(node.missing_left && node.levels.is_empty())
        };
        let mut keyings = vec![None; 2 * n_features];
        for tree in trees {
            for node in tree.nodes.iter().filter(|node| !node.is_leaf()) {
                let keying = &mut keyings[place(node)];
                *keying = Some(match (tree.levels_of(node).last(), *keying) {
                    (Some(&last), Some(Keying::Level { other })) if last < other => continue,
                    (Some(&last), _) => Keying::Level {
                        other: last.saturating_add(1),
                    },
                    (None, _) => Keying::Number {
                        gap: if node.missing_left { 0 } else { u32::MAX },
                    },
                });
            }
        }
        let (mut columns, mut numbers) = (Vec::new(), Vec::new());
        for (place, keying) in keyings.into_iter().enumerate() {
            columns.extend(keying.map(|keying| (place / 2, keying)));
            numbers.push(columns.len() as u32);
        }

        let route = |tree: &Tree| {
            let mut words = vec![0];
            let step = |(node, index): (&Node, u32)| {
                let (mut column, mut limit, mut child) = (STAY, node.child, index);
                if !node.is_leaf() {
                    (column, child) = (numbers[place(node)], node.child);
                    limit = sort_key(node.threshold);
                    if let (_, Keying::Level { other }) = columns[column as usize - 1] {
                        let start = push_subset(&mut words, tree, node, other);
                        column |= if start.is_some() { SUBSET } else { SEARCH };
                        limit = start.unwrap_or(index);
                    }
                }
                Step {
                    column,
                    limit,
                    child,
                }
            };
            let steps = tree.nodes.iter().zip(0..).map(step).collect();
            Route { steps, words }
        };
        let routes = trees.par_iter().map(route).collect();
        Self { routes, columns }
    }

    pub fn width(&self) -> usize {
        self.columns.len() + 1
    }

    /// The highest key of a column of levels.
    pub fn last_level(&self, column: usize) -> Option<u32> {
        match self.columns[column - 1].1 {
            Keying::Level { other } => Some(other),
            Keying::Number { .. } => None,
        }
    }

    /// Fills each column of `keys` for up to [`BLOCK`] rows of the table.
    #[inline(always)]
    pub fn write_keys(&self, table: Strided, rows: &[usize], keys: &mut [[u32; BLOCK]]) {
        let mut starts = [0; BLOCK];
        (starts.iter_mut().zip(rows)).for_each(|(start, row)| *start = row * table.row_step);
        let (mut values, mut loaded) = ([0.0; BLOCK], None);
        for (keys, &(feature, keying)) in keys[1..].iter_mut().zip(&self.columns) {
            if loaded.replace(feature) != Some(feature) {
                let column = &table.values[feature * table.column_step..];
                for (value, &start) in values.iter_mut().zip(&starts[..rows.len()]) {
                    *value = column[start];
                }
            }
            let cells = keys.iter_mut().zip(&values[..rows.len()]);
            match keying {
                Keying::Number { gap } => cells.for_each(|(key, &value)| {
                    *key = if value.is_nan() { gap } else { sort_key(value) }
                }),
                Keying::Level { other } => cells.for_each(|(key, &value)| {
                    let is_level = value == (value as u32) as f32;
                    *key = other.min(if is_level { value as u32 } else { other })
                }),
            }
        }
    }
}

/// Appends a bit for each key up to `other`, and returns where they start; `None` if too many.
fn push_subset(words: &mut Vec<u32>, tree: &Tree, node: &Node, other: u32) -> Option<u32> {
    let (levels, start, n_words) = (tree.levels_of(node), words.len(), other as usize / 32 + 1);
    if n_words > FREE_WORDS + 2 * levels.len() || start + n_words > u32::MAX as usize {
        return None;
    }
    words.resize(start + n_words, u32::MAX * u32::from(!node.missing_left));
    for level in levels {
        words[start + *level as usize / 32] ^= 1 << (level % 32);
    }
    Some(start as u32)
}

impl Route {
    #[inline(always)]
    fn next<const SUBSETS: bool>(&self, step: Step, tree: &Tree, keys: &[u32], row: usize) -> u32 {
        if !SUBSETS {
            return step.child + u32::from(keys[step.column as usize * BLOCK + row] > step.limit);
        }
        let key = keys[step.column() * BLOCK + row];
        if step.column & SEARCH != 0 {
            let node = &tree.nodes[step.limit as usize];
            let is_named = tree.levels_of(node).binary_search(&key).is_ok();
            return step.child + u32::from(is_named == node.missing_left);
        }
        // Both kinds of test are made, because which one a row meets cannot be predicted.
        let subset = (step.column as i32 >> 31) as u32;
        let at = step.limit.wrapping_add(key / 32) & subset;
        let bit = self.words[at as usize] >> (key % 32) & 1;
        step.child + (bit | u32::from(key > step.limit) & !subset)
    }
}

/// Takes travellers to their leaves, a few steps at a time for all of them, so that no load waits
/// for another. `tree_of` gives the tree of a traveller's place.
#[inline(always)]
pub fn descend<'a, const SUBSETS: bool>(
    travellers: &mut [Traveller],
    keys: &[[u32; BLOCK]],
    leaves: &mut [u32],
    tree_of: impl Fn(u32) -> (&'a Route, &'a Tree),
) {
    let (keys, mut len) = (keys.as_flattened(), travellers.len());
    while len > 0 {
        for is_last in (1..=STEPS_PER_ROUND).map(|step| step == STEPS_PER_ROUND) {
            for Traveller { place, node } in &mut travellers[..len] {
                let (route, tree) = tree_of(*place);
                let step = route.steps[*node as usize];
                *node = route.next::<SUBSETS>(step, tree, keys, *place as usize % BLOCK);
                if is_last {
                    leaves[*place as usize] = step.limit;
                    *node *= u32::from(step.column != STAY);
                }
            }
        }
        // No step leads to the root, so it can stand for arrival.
        let mut n_left = 0;
        for at in 0..len {
            let traveller = travellers[at];
            travellers[n_left] = traveller;
            n_left += usize::from(traveller.node != 0);
        }
        len = n_left;
    }
}

/// A row on its way down a tree.
#[derive(Clone, Copy, Default)]
pub struct Traveller {
    /// Where its leaf is to be written; modulo [`BLOCK`], its row.
    pub place: u32,
    pub node: u32,
}

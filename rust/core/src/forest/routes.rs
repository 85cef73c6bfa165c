//! The trees in the form that is fastest to walk.
//!
//! Every test becomes `key > limit` on an integer column made for it: an attribute is copied with
//! its gaps lowest and again with its gaps highest, a subset of few levels becomes a column of its
//! own, and a leaf loops on itself.

use std::collections::HashMap;

use super::Tree;
use super::bits::BLOCK;
use super::rows::sort_key;

/// Steps between two weedings of the rows that have arrived.
const STEPS_PER_ROUND: usize = 3;
/// The column that is zero in every row, and so keeps a row in its leaf.
const STAY: u32 = 0;
/// Marks a step whose subset has no column: its `limit` is an index into `Route::subsets`.
const LOOKUP: u32 = 1 << 31;
const MAX_SUBSET_COLUMNS: usize = 128;

#[derive(Clone, Copy)]
pub struct Step {
    pub column: u32,
    /// In a leaf, the leaf's number.
    pub limit: u32,
    pub child: u32,
}

impl Step {
    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.column == STAY
    }

    pub fn is_comparison(self) -> bool {
        !self.is_leaf() && self.column & LOOKUP == 0
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Subset {
    levels: Vec<u32>,
    missing_left: bool,
}

impl Subset {
    #[inline(always)]
    fn goes_right(&self, level: u32) -> bool {
        self.levels.binary_search(&level).is_ok() == self.missing_left
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Derived {
    Number { missing_left: bool },
    Level,
    Side(Subset),
}

pub struct Route {
    pub steps: Vec<Step>,
    subsets: Vec<Subset>,
}

pub struct Routes {
    pub routes: Vec<Route>,
    /// The attribute and the recipe of each column after [`STAY`].
    columns: Vec<(u32, Derived)>,
}

impl Routes {
    pub fn new(trees: &[Tree], categorical: &[bool]) -> Self {
        // An attribute with L levels has about 2^(L + 1) ways to be split.
        let mut n_levels = vec![0; categorical.len()];
        for tree in trees {
            for node in tree.nodes.iter().filter(|node| !node.levels.is_empty()) {
                let most = &mut n_levels[node.feature as usize];
                *most = tree.levels[node.levels.end as usize - 1]
                    .saturating_add(1)
                    .max(*most);
            }
        }
        let ways = |&levels: &u32| {
            if levels > 0 {
                2usize << levels.min(16)
            } else {
                0
            }
        };
        let has_subset_columns = n_levels.iter().map(ways).sum::<usize>() <= MAX_SUBSET_COLUMNS;

        let mut columns = Vec::new();
        let mut numbers = vec![[STAY; 2]; categorical.len()];
        let mut others = HashMap::new();
        let mut routes = Vec::with_capacity(trees.len());
        for tree in trees {
            let mut subsets = Vec::new();
            let steps = tree.nodes.iter().zip(0..).map(|(node, index)| {
                if node.is_leaf() {
                    return Step {
                        column: STAY,
                        limit: node.child,
                        child: index,
                    };
                }
                let (feature, missing_left, child) = (node.feature, node.missing_left, node.child);
                let mut column_for = |known: &mut u32, derived: &Derived| {
                    if *known == STAY {
                        columns.push((feature, derived.clone()));
                        *known = columns.len() as u32;
                    }
                    *known
                };
                if !categorical[feature as usize] {
                    let known = &mut numbers[feature as usize][usize::from(missing_left)];
                    let column = column_for(known, &Derived::Number { missing_left });
                    return Step {
                        column,
                        limit: sort_key(node.threshold),
                        child,
                    };
                }
                let subset = Subset {
                    levels: tree.levels_of(node).to_vec(),
                    missing_left,
                };
                let (derived, flag, limit) = if has_subset_columns {
                    (Derived::Side(subset), 0, 0)
                } else {
                    subsets.push(subset);
                    (Derived::Level, LOOKUP, subsets.len() as u32 - 1)
                };
                let column = column_for(
                    others.entry((feature, derived.clone())).or_insert(STAY),
                    &derived,
                );
                Step {
                    column: column | flag,
                    limit,
                    child,
                }
            });
            routes.push(Route {
                steps: steps.collect(),
                subsets,
            });
        }

        // Columns of one attribute side by side, so that it is read from the rows only once.
        let mut order: Vec<usize> = (0..columns.len()).collect();
        order.sort_by_key(|&column| columns[column].0);
        let mut renumbered = vec![STAY; columns.len() + 1];
        (1..)
            .zip(&order)
            .for_each(|(new, &old)| renumbered[old + 1] = new);
        for step in routes.iter_mut().flat_map(|route| &mut route.steps) {
            step.column = renumbered[(step.column & !LOOKUP) as usize] | step.column & LOOKUP;
        }
        let columns = order
            .iter()
            .map(|&column| columns[column].clone())
            .collect();
        Self { routes, columns }
    }

    pub fn width(&self) -> usize {
        self.columns.len() + 1
    }

    /// Fills each column of `keys` for up to [`BLOCK`] rows.
    #[inline(always)]
    pub fn write_keys(&self, rows: &[&[f32]], keys: &mut [[u32; BLOCK]]) {
        let level = |value: f32| {
            if value == (value as u32) as f32 {
                value as u32
            } else {
                u32::MAX
            }
        };
        let (mut values, mut loaded) = ([0.0; BLOCK], None);
        for (keys, (feature, derived)) in keys[1..].iter_mut().zip(&self.columns) {
            if loaded.replace(feature) != Some(feature) {
                values
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(value, row)| *value = row[*feature as usize]);
            }
            let cells = keys.iter_mut().zip(&values[..rows.len()]);
            match derived {
                Derived::Number { missing_left } => {
                    let gap = if *missing_left { 0 } else { u32::MAX };
                    cells.for_each(|(key, &value)| {
                        *key = if value.is_nan() { gap } else { sort_key(value) }
                    });
                }
                Derived::Level => cells.for_each(|(key, &value)| *key = level(value)),
                Derived::Side(subset) => {
                    cells.for_each(|(key, _)| *key = u32::from(!subset.missing_left));
                    for &opposite in &subset.levels {
                        let cells = keys.iter_mut().zip(&values[..rows.len()]);
                        cells.for_each(|(key, &value)| *key ^= u32::from(value == opposite as f32));
                    }
                }
            }
        }
    }
}

/// Takes travellers to their leaves, a step at a time for all of them, so that no load waits for
/// another. `route_of` gives the tree of a traveller's place.
#[inline(always)]
pub fn descend<'a>(
    travellers: &mut [Traveller],
    keys: &[[u32; BLOCK]],
    leaves: &mut [u32],
    route_of: impl Fn(u32) -> &'a Route,
) {
    let mut len = travellers.len();
    while len > 0 {
        for _ in 0..STEPS_PER_ROUND {
            for Traveller { place, node } in &mut travellers[..len] {
                let route = route_of(*place);
                let step = route.steps[*node as usize];
                let key = keys[(step.column & !LOOKUP) as usize][*place as usize % BLOCK];
                let goes_right = if step.column & LOOKUP == 0 {
                    key > step.limit
                } else {
                    route.subsets[step.limit as usize].goes_right(key)
                };
                *node = step.child + u32::from(goes_right);
            }
        }
        let mut n_left = 0;
        for at in 0..len {
            let traveller = travellers[at];
            let step = route_of(traveller.place).steps[traveller.node as usize];
            leaves[traveller.place as usize] = step.limit;
            travellers[n_left] = traveller;
            n_left += usize::from(!step.is_leaf());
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

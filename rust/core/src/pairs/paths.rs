//! One row of a product of sparse matrices: shared partners, shared terms, paths, domain pairs.

use super::Sparse;
use super::run::Run;
use crate::{Result, ensure};

/// Clearing this many totals in a row takes as long as going over one path again.
const CLEARED_PER_VISIT: usize = 64;

/// What becomes of the weights of the several paths between two proteins.
#[derive(Debug, Clone, Copy)]
pub enum Combine {
    Sum,
    Max,
}

/// Walks from a protein through each step in turn; a path weighs the product of its entries.
#[derive(Debug)]
pub struct Paths {
    steps: Vec<Sparse>,
    combine: Combine,
}

/// Buffers that last from row to row. `totals` is all zeros between uses.
#[derive(Default)]
pub(super) struct Scratch {
    totals: Vec<f32>,
    reached: Vec<(u32, f32)>,
    touched: Vec<u32>,
}

impl Paths {
    pub fn new(steps: Vec<Sparse>, combine: Combine) -> Result<Self> {
        ensure!(
            !steps.is_empty()
                && (steps.iter().zip(steps.iter().cycle().skip(1)))
                    .all(|(step, next)| step.width() == next.height()),
            "the steps of a path must lead from proteins back to proteins"
        );
        Ok(Self { steps, combine })
    }

    pub(super) fn n_proteins(&self) -> usize {
        self.steps[0].height()
    }

    #[inline(always)]
    pub(super) fn fill(&self, a: u32, run: Run, scratch: &mut Scratch, out: &mut [f32]) {
        match self.combine {
            Combine::Sum => self.walk(a, run, scratch, out, |x, y| x + y),
            Combine::Max => self.walk(a, run, scratch, out, |x, y| if y > x { y } else { x }),
        }
    }

    #[inline(always)]
    fn walk(
        &self,
        a: u32,
        run: Run,
        scratch: &mut Scratch,
        out: &mut [f32],
        combine: impl Fn(f32, f32) -> f32,
    ) {
        let Scratch {
            totals,
            reached,
            touched,
        } = scratch;
        let widest = self.steps.iter().map(Sparse::width).max().unwrap_or(0);
        totals.resize(totals.len().max(widest), 0.0);
        let (last, earlier) = self.steps.split_last().expect("there is a step");
        reached.clear();
        reached.push((a, 1.0));
        for step in earlier {
            for (node, weight) in reached.drain(..) {
                let (columns, values) = step.row(node as usize);
                for (&next, &value) in columns.iter().zip(values) {
                    let total = &mut totals[next as usize];
                    if *total == 0.0 {
                        touched.push(next);
                    }
                    *total = combine(*total, weight * value);
                }
            }
            let take = |node: u32| (node, std::mem::take(&mut totals[node as usize]));
            reached.extend(touched.drain(..).map(take));
        }
        let (low, high) = run.ends();
        let mut n_visits = 0usize;
        for &(node, weight) in reached.iter() {
            for (b, value) in last.row_within(node as usize, low, high) {
                n_visits += 1;
                totals[b as usize] = combine(totals[b as usize], weight * value);
            }
        }
        if n_visits == 0 {
            return out.fill(0.0);
        }
        run.gather(totals, out, |total| total);
        if n_visits * CLEARED_PER_VISIT > (high - low) as usize {
            return totals[low as usize..=high as usize].fill(0.0);
        }
        for &(node, _) in reached.iter() {
            (last.row_within(node as usize, low, high)).for_each(|(b, _)| totals[b as usize] = 0.0);
        }
    }
}

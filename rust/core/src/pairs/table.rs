//! The kernels of a study, and the loop that turns pairs into rows.

use rayon::prelude::*;

use super::paths::Scratch;
use super::{Elutions, Paths, Profiles, RankKnots, Sparse};
use crate::runtime::{Job, simd};
use crate::{Result, ensure};

/// Bounds the buffer of a run, and the wait for a cancellation.
const LONGEST_RUN: usize = 16_384;

/// How two proteins' values make the pair's. All but `Larger` need both.
#[derive(Debug, Clone, Copy)]
pub enum Reduction {
    Smaller,
    Larger,
    Sum,
    Difference,
    Same,
}

#[derive(Debug)]
pub enum Kernel {
    /// The pair's entry, if any. Otherwise 0 where one protein has role bit 1 (bait) and the other
    /// bit 2 (prey), and missing elsewhere.
    Listed { entries: Sparse, roles: Vec<u8> },
    /// The weight of the paths times both proteins' scales, which are NaN where nothing is known.
    Paths { paths: Paths, scales: Vec<f32> },
    /// A value of each protein.
    Property {
        values: Vec<f32>,
        reduction: Reduction,
    },
    /// The correlation and, with knots, the mutual rank as a second column.
    Correlation {
        profiles: Profiles,
        knots: Option<RankKnots>,
    },
    /// The co-elution over several experiments, the mean correlation and the best one.
    Coelution(Elutions),
}

impl Kernel {
    fn width(&self) -> usize {
        match self {
            Self::Correlation { knots: Some(_), .. } => 2,
            Self::Coelution(_) => Elutions::WIDTH,
            _ => 1,
        }
    }

    fn fits(&self, n: usize) -> bool {
        match self {
            Self::Listed { entries, roles } => entries.height() == n && roles.len() == n,
            Self::Paths { paths, scales } => paths.n_proteins() == n && scales.len() == n,
            Self::Property { values, .. } => values.len() == n,
            Self::Coelution(elutions) => elutions.n_proteins() == n,
            Self::Correlation { profiles, knots } => {
                profiles.n_proteins() == n && knots.iter().all(|knots| knots.n_proteins() == n)
            }
        }
    }

    /// Writes this kernel's columns, one after the other, for `a` and its ascending partners.
    #[inline(always)]
    fn fill(&self, a: u32, partners: &[u32], scratch: &mut Scratch, out: &mut [f32]) {
        let own = a as usize;
        match self {
            Self::Listed { entries, roles } => {
                let wanted = (roles[own] & 1) << 1 | (roles[own] & 2) >> 1;
                gather(roles, partners, out, |role| {
                    if role & wanted == 0 { f32::NAN } else { 0.0 }
                });
                for (b, value) in entries.row_within(own, partners[0], partners[partners.len() - 1])
                {
                    let start = partners.partition_point(|&partner| partner < b);
                    let repeats = partners[start..]
                        .iter()
                        .take_while(|&&partner| partner == b);
                    out[start..start + repeats.count()].fill(value);
                }
            }
            Self::Coelution(elutions) => elutions.fill(own, partners, out),
            Self::Paths { scales, .. } if scales[own].is_nan() => out.fill(f32::NAN),
            Self::Paths { paths, scales } => {
                paths.fill(a, partners, scratch, out);
                for (out, &b) in out.iter_mut().zip(partners) {
                    *out *= scales[own] * scales[b as usize];
                }
            }
            Self::Property { values, reduction } => {
                let x = values[own];
                match reduction {
                    Reduction::Larger => gather(values, partners, out, |y| x.max(y)),
                    _ if x.is_nan() => out.fill(f32::NAN),
                    Reduction::Smaller => {
                        gather(values, partners, out, |y| if x < y { x } else { y })
                    }
                    Reduction::Sum => gather(values, partners, out, |y| x + y),
                    Reduction::Difference => gather(values, partners, out, |y| (x - y).abs()),
                    Reduction::Same => gather(values, partners, out, |y| {
                        if y.is_nan() { y } else { f32::from(x == y) }
                    }),
                }
            }
            Self::Correlation { profiles, knots } => {
                let (correlations, ranks) = out.split_at_mut(partners.len());
                profiles.fill(own, partners, correlations);
                if let Some(knots) = knots {
                    for ((out, &b), &value) in ranks.iter_mut().zip(partners).zip(&*correlations) {
                        *out = knots.mutual_rank(own, b as usize, value);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn gather<T: Copy>(values: &[T], partners: &[u32], out: &mut [f32], map: impl Fn(T) -> f32) {
    for (out, &b) in out.iter_mut().zip(partners) {
        *out = map(values[b as usize]);
    }
}

/// A table of all pairs by all attributes, of which only the rows asked for ever exist.
#[derive(Debug)]
pub struct AttributeTable {
    n_proteins: usize,
    kernels: Vec<Kernel>,
}

impl AttributeTable {
    pub fn new(n_proteins: usize) -> Self {
        Self {
            n_proteins,
            kernels: Vec::new(),
        }
    }

    pub fn push(&mut self, kernel: Kernel) -> Result<()> {
        let n = self.n_proteins;
        ensure!(
            kernel.fits(n),
            "an attribute needs one row for each of the {n} proteins"
        );
        self.kernels.push(kernel);
        Ok(())
    }

    pub fn width(&self) -> usize {
        self.kernels.iter().map(Kernel::width).sum()
    }

    /// Writes the row of each pair `(first[i], second[i])`. Pairs in ascending order are fastest.
    pub fn fill(&self, first: &[u32], second: &[u32], out: &mut [f32], job: &Job) -> Result<()> {
        let width = self.width();
        ensure!(
            first.len() == second.len() && out.len() == first.len() * width,
            "the output must have {} rows of {width}",
            first.len()
        );
        ensure!(
            (first.iter().zip(second)).all(|(&a, &b)| a < b && (b as usize) < self.n_proteins),
            "a pair is two of the {} proteins, the lower index first",
            self.n_proteins
        );
        let (mut runs, mut rest, mut start) = (Vec::new(), out, 0);
        for end in 1..=first.len() {
            if end == first.len()
                || first[end] != first[start]
                || second[end] < second[end - 1]
                || end - start == LONGEST_RUN
            {
                let rows;
                (rows, rest) = rest.split_at_mut((end - start) * width);
                runs.push((first[start], &second[start..end], rows));
                start = end;
            }
        }
        job.expect(first.len());
        runs.into_par_iter().try_for_each_init(
            || (Scratch::default(), Vec::new()),
            |(scratch, columns), (a, partners, rows)| {
                columns.resize(rows.len(), 0.0);
                simd::dispatch(
                    #[inline(always)]
                    || {
                        let mut rest = &mut columns[..];
                        for kernel in &self.kernels {
                            let own;
                            (own, rest) = rest.split_at_mut(kernel.width() * partners.len());
                            kernel.fill(a, partners, scratch, own);
                        }
                    },
                );
                transpose::transpose(columns, rows, partners.len(), width);
                job.advance(partners.len())
            },
        )
    }
}

//! The kinds of attribute.

use super::paths::Scratch;
use super::run::Run;
use super::{Elutions, Paths, Profiles, RankKnots, Sparse};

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
    pub(super) fn width(&self) -> usize {
        match self {
            Self::Correlation { knots: Some(_), .. } => 2,
            Self::Coelution(_) => Elutions::WIDTH,
            _ => 1,
        }
    }

    /// Such kernels read much for each partner. All others have one column.
    pub(super) fn reads_profiles(&self) -> bool {
        matches!(self, Self::Correlation { .. } | Self::Coelution(_))
    }

    pub(super) fn fits(&self, n: usize) -> bool {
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
    pub(super) fn fill(&self, a: u32, run: Run, scratch: &mut Scratch, out: &mut [f32]) {
        let (own, partners, (low, high)) = (a as usize, run.partners, run.ends());
        match self {
            Self::Listed { entries, roles } => {
                let wanted = (roles[own] & 1) << 1 | (roles[own] & 2) >> 1;
                run.gather(
                    roles,
                    out,
                    |role| {
                        if role & wanted == 0 { f32::NAN } else { 0.0 }
                    },
                );
                for (b, value) in entries.row_within(own, low, high) {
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
                paths.fill(a, run, scratch, out);
                let x = scales[own];
                run.update(scales, out, |weight, y| weight * (x * y));
            }
            Self::Property { values, reduction } => {
                let x = values[own];
                match reduction {
                    Reduction::Larger => run.gather(values, out, |y| x.max(y)),
                    _ if x.is_nan() => out.fill(f32::NAN),
                    Reduction::Smaller => run.gather(values, out, |y| if x < y { x } else { y }),
                    Reduction::Sum => run.gather(values, out, |y| x + y),
                    Reduction::Difference => run.gather(values, out, |y| (x - y).abs()),
                    Reduction::Same => {
                        run.gather(
                            values,
                            out,
                            |y| {
                                if y.is_nan() { y } else { f32::from(x == y) }
                            },
                        )
                    }
                }
            }
            Self::Correlation { profiles, knots } => {
                let (correlations, ranks) = out.split_at_mut(partners.len());
                profiles.fill(own, partners, correlations);
                if let Some(knots) = knots {
                    knots.fill(own, partners, correlations, ranks);
                }
            }
        }
    }
}

//! The mutual rank of a correlation.

use crate::{Result, ensure};

/// Each protein's correlations at a few ranks, which stand in for a protein-by-protein matrix.
#[derive(Debug)]
pub struct RankKnots {
    ranks: Vec<f32>,
    levels: Vec<f32>,
}

impl RankKnots {
    /// `levels` is what [`super::Profiles::at_ranks`] gave for `ranks`.
    pub fn new(ranks: &[u32], levels: &[f32]) -> Result<Self> {
        ensure!(!ranks.is_empty(), "mutual rank needs at least one knot");
        Ok(Self {
            ranks: ranks.iter().map(|&rank| rank as f32).collect(),
            levels: levels.to_vec(),
        })
    }

    pub(super) fn n_proteins(&self) -> usize {
        self.levels.len() / self.ranks.len()
    }

    /// The geometric mean of each protein's rank in the other's list (Obayashi and Kinoshita 2009).
    #[inline(always)]
    pub(super) fn fill(&self, a: usize, partners: &[u32], correlations: &[f32], out: &mut [f32]) {
        for ((out, &b), &value) in out.iter_mut().zip(partners).zip(correlations) {
            *out = if value.is_nan() {
                f32::NAN
            } else {
                (self.rank(a, value) * self.rank(b as usize, value)).sqrt()
            };
        }
    }

    /// Exact at a knot, and linear between two.
    #[inline(always)]
    fn rank(&self, protein: usize, correlation: f32) -> f32 {
        let count = self.ranks.len();
        let levels = &self.levels[protein * count..][..count];
        let next = levels.partition_point(|&level| level > correlation);
        if next == 0 || next == count {
            return self.ranks[next.min(count - 1)];
        }
        let way_back = (correlation - levels[next]) / (levels[next - 1] - levels[next]);
        self.ranks[next] - way_back * (self.ranks[next] - self.ranks[next - 1])
    }
}

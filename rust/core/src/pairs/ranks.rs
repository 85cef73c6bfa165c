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
    pub(super) fn mutual_rank(&self, a: usize, b: usize, correlation: f32) -> f32 {
        if correlation.is_nan() {
            return f32::NAN;
        }
        (self.rank(a, correlation) * self.rank(b, correlation)).sqrt()
    }

    /// Exact at a knot, and linear between two.
    #[inline(always)]
    fn rank(&self, protein: usize, correlation: f32) -> f32 {
        let count = self.ranks.len();
        let levels = &self.levels[protein * count..][..count];
        let above = levels.iter().map(|&level| u32::from(level > correlation));
        let next = above.sum::<u32>() as usize;
        if next == 0 || next == count {
            return self.ranks[next.min(count - 1)];
        }
        let way_back = (correlation - levels[next]) / (levels[next - 1] - levels[next]);
        self.ranks[next] - way_back * (self.ranks[next] - self.ranks[next - 1])
    }
}

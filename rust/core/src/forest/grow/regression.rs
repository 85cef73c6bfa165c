//! Trees that predict a number.
//!
//! A row whose target is u, between 0 and 1, enters twice: in the second class with weight u and in
//! the first with 1 - u. The Gini gain of a split is then twice its fall in squared error, and a
//! leaf's share of the second class is its mean target.

use super::Settings;
use crate::forest::{Forest, Training};
use crate::runtime::Job;
use crate::{Result, Rows, ensure};

const LEAST_WEIGHT: f64 = 1e-12;

impl Forest {
    pub fn grow_regression(
        rows: Rows,
        categorical: &[bool],
        targets: &[f64],
        weights: Option<&[f64]>,
        settings: &Settings,
        job: &Job,
    ) -> Result<Self> {
        ensure!(
            targets.len() == rows.len()
                && targets.iter().all(|target| (0.0..=1.0).contains(target)),
            "each row needs a target between 0 and 1"
        );
        ensure!(
            weights.is_none_or(|all| all.len() == rows.len()),
            "each row needs a weight"
        );
        let twice = rows.values().repeat(2);
        let classes = [vec![0; rows.len()], vec![1; rows.len()]].concat();
        let shares = targets
            .iter()
            .map(|target| 1.0 - target)
            .chain(targets.iter().copied());
        let weights: Vec<f64> = shares
            .zip(weights.unwrap_or(&[1.0]).iter().cycle())
            .map(|(share, weight)| weight * share.max(LEAST_WEIGHT))
            .collect();
        let apart = || (0..rows.len() as u32).collect();
        let groups: Vec<u32> = settings.groups.clone().unwrap_or_else(apart);
        let training = Training {
            rows: Rows::new(&twice, rows.width())?,
            categorical,
            classes: &classes,
            n_classes: 2,
            weights: Some(&weights),
        };
        let settings = Settings {
            min_leaf_rows: 2 * settings.min_leaf_rows,
            groups: Some(groups.repeat(2)),
            ..settings.clone()
        };
        Self::grow(training, &settings, job)
    }
}

//! Preferential attachment: an edge's end falls on a node in proportion to its degree plus a.
//!
//! The weight is relative to ends that fall evenly, so it vanishes as the concentration a grows.

use super::choose;
use crate::network::Graph;
use crate::runtime::random::Stream;

/// The values, equally likely beforehand, among which the concentration is learned.
const CONCENTRATIONS: [f64; 12] = [
    0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 4.0, 6.0, 10.0, 16.0, 32.0, 128.0,
];

#[derive(Debug, Clone, Copy)]
pub enum Hubs {
    None,
    Concentration(f64),
    Learned,
}

impl Hubs {
    pub(super) fn learn(
        self,
        graph: &Graph,
        power: f64,
        random: Option<&mut Stream>,
    ) -> Option<f64> {
        match self {
            Self::None => None,
            Self::Concentration(a) => Some(a),
            Self::Learned => {
                let mut weights = log_weights(graph, &CONCENTRATIONS);
                weights.iter_mut().for_each(|weight| *weight *= power);
                Some(CONCENTRATIONS[choose(&weights, random)])
            }
        }
    }
}

pub fn degree_odds(a: f64, degree: usize) -> f64 {
    (degree as f64 + a).ln()
}

pub fn count_odds(a: f64, size: usize, edges: usize) -> f64 {
    -evenness(a, size, edges).ln()
}

fn evenness(a: f64, size: usize, edges: usize) -> f64 {
    let share = |ends: usize| a + ends as f64 / size as f64;
    share(2 * edges) * share(2 * edges + 1)
}

/// The graph's log-weight under each concentration.
pub fn log_weights(graph: &Graph, concentrations: &[f64]) -> Vec<f64> {
    let mut nodes_above: Vec<f64> = Vec::new();
    for degree in (0..graph.size()).map(|node| graph.degree(node)) {
        nodes_above.resize(nodes_above.len().max(degree), 0.0);
        nodes_above[..degree].iter_mut().for_each(|n| *n += 1.0);
    }
    let weight = |&a: &f64| {
        let degrees = nodes_above.iter().enumerate();
        let degrees: f64 = degrees.map(|(d, nodes)| nodes * degree_odds(a, d)).sum();
        let counts = (0..graph.edge_count()).map(|edges| count_odds(a, graph.size(), edges));
        degrees + counts.sum::<f64>()
    };
    concentrations.iter().map(weight).collect()
}

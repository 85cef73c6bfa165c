//! The prior on edge sets: a sum of terms, each of which may be absent.

mod hubs;
mod modules;

use std::collections::BTreeSet;

use rand::RngExt;

pub use hubs::Hubs;
pub use modules::Modules;
use modules::Partition;

use super::Graph;
use crate::runtime::random::Stream;

#[derive(Debug, Clone)]
pub struct Prior {
    /// The chance of an edge. With `None`, m edges among P pairs weigh m!/Pᵐ, so the odds of one
    /// more follow the density found.
    pub density: Option<f64>,
    pub hubs: Hubs,
    /// The cost of each two edges that share a node.
    pub degree_penalty: f64,
    pub max_degree: usize,
    /// The cost of each edge that lies in no triangle. (A reward for each triangle would grow
    /// faster than any cost of edges, and fill the graph whatever the data.)
    pub triangles: f64,
    /// The cost of each independent cycle.
    pub trees: f64,
    pub modules: Modules,
    /// For each node, log-odds of single edges, sorted by the other end. An infinite one forces
    /// or forbids its edge.
    pub pairs: Vec<Vec<(usize, f64)>>,
}

impl Prior {
    fn pair(&self, i: usize, j: usize) -> f64 {
        let place = self.pairs[i].binary_search_by_key(&j, |entry| entry.0);
        place.map_or(0.0, |place| self.pairs[i][place].1)
    }

    pub fn is_forced(&self, i: usize, j: usize) -> bool {
        self.pair(i, j) == f64::INFINITY
    }

    /// The power to which the weights of hubs and of modules are raised. Both reward a dense knot
    /// of nodes, so their plain product would fill one whatever the data; their geometric mean
    /// cannot.
    fn power(&self) -> f64 {
        match (self.hubs, &self.modules) {
            (Hubs::None, _) | (_, Modules::None) => 1.0,
            _ => 0.5,
        }
    }

    fn forced(&self) -> impl Iterator<Item = (usize, usize)> {
        self.pairs.iter().enumerate().flat_map(|(i, row)| {
            let forced = row.iter().filter(move |e| i < e.0 && e.1 == f64::INFINITY);
            forced.map(move |entry| (i, entry.0))
        })
    }
}

/// A graph under a prior, with the prior's own unknowns.
#[derive(Debug, Clone)]
pub struct Topology<'a> {
    pub prior: &'a Prior,
    graph: Graph,
    concentration: Option<f64>,
    partition: Option<Partition>,
    /// Each node's share of the log-odds of a new edge.
    appeal: Vec<f32>,
}

impl<'a> Topology<'a> {
    /// Exactly this graph, with the unknowns at their likeliest.
    pub fn new(prior: &'a Prior, graph: Graph) -> Self {
        let mut topology = Self {
            prior,
            concentration: None,
            partition: None,
            appeal: Vec::new(),
            graph,
        };
        topology.learn_afresh();
        topology
    }

    /// The forced edges, and as many of `edges` as the prior allows.
    pub fn starting(prior: &'a Prior, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut graph = Graph::empty(prior.pairs.len());
        for (i, j) in prior.forced() {
            graph.flip(i, j);
        }
        for (i, j) in edges {
            if prior.pair(i, j).is_finite()
                && graph.degree(i).max(graph.degree(j)) < prior.max_degree
            {
                graph.flip(i, j);
            }
        }
        Self::new(prior, graph)
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn modules(&self) -> Option<&[usize]> {
        self.partition.as_ref().map(Partition::labels)
    }

    /// Adds the edge or removes it. Returns whether it is now present.
    pub fn flip(&mut self, i: usize, j: usize) -> bool {
        let added = self.graph.flip(i, j);
        if let Some(partition) = &mut self.partition {
            partition.record(i, j, added);
        }
        for node in [i, j] {
            self.appeal[node] = self.degree_odds(self.graph.degree(node)) as f32;
        }
        added
    }

    /// Draws the unknowns given the graph or, with no random stream, moves them uphill.
    pub fn learn(&mut self, mut random: Option<&mut Stream>) {
        self.concentration =
            self.prior
                .hubs
                .learn(&self.graph, self.prior.power(), random.as_deref_mut());
        if let (Some(partition), Modules::Learned) = (&mut self.partition, &self.prior.modules) {
            partition.sweep(&self.graph, random);
        }
        let degrees = (0..self.graph.size()).map(|node| self.graph.degree(node));
        self.appeal = degrees.map(|d| self.degree_odds(d) as f32).collect();
    }

    /// Sets the unknowns from the graph alone, whatever they were.
    pub fn learn_afresh(&mut self) {
        self.partition = Partition::new(&self.prior.modules, self.prior.power(), &self.graph);
        self.learn(None);
    }

    /// ln prior(E) with the unknowns as they are, up to a constant.
    pub fn log_prior(&self) -> f64 {
        let (prior, graph) = (self.prior, &self.graph);
        if prior.forced().any(|(i, j)| !graph.contains(i, j)) {
            return f64::NEG_INFINITY;
        }
        let mut total: f64 = (0..graph.edge_count()).map(|m| self.size_odds(m)).sum();
        for (i, j) in graph.edges() {
            total -= prior.degree_penalty * (graph.degree(i) + graph.degree(j) - 2) as f64 / 2.0;
            if prior.triangles != 0.0 && graph.common_neighbours(i, j).next().is_none() {
                total -= prior.triangles;
            }
            if !prior.is_forced(i, j) {
                total += prior.pair(i, j);
            }
        }
        if prior.trees != 0.0 {
            let components = graph.components(vec![false; graph.size()]).len();
            total -= prior.trees * (graph.edge_count() + components - graph.size()) as f64;
        }
        let hubs = self
            .concentration
            .map(|a| hubs::log_weights(graph, &[a])[0]);
        let learned = matches!(prior.modules, Modules::Learned);
        let modules = self.partition.as_ref().map(|p| p.log_weight(learned));
        total + prior.power() * hubs.unwrap_or(0.0) + modules.unwrap_or(0.0)
    }

    /// ln prior(E with the edge) - ln prior(E without it).
    pub fn log_odds(&self, i: usize, j: usize) -> f64 {
        let (prior, graph) = (self.prior, &self.graph);
        let mut total = prior.pair(i, j);
        if total.is_infinite() {
            return total;
        }
        let present = usize::from(graph.contains(i, j));
        total += self.count_odds(graph.edge_count() - present);
        total += self.degree_odds(graph.degree(i) - present);
        total += self.degree_odds(graph.degree(j) - present);
        if prior.triangles != 0.0 {
            total += prior.triangles * (self.closed_by(i, j) - 1.0);
        }
        if prior.trees != 0.0 && graph.has_detour(i, j) {
            total -= prior.trees;
        }
        if let Some(partition) = &self.partition {
            total += partition.log_odds(partition.shares(i, j), present);
        }
        total
    }

    /// [`Self::log_odds`] of `i` with every node.
    pub fn log_odds_row(&self, i: usize, row: &mut [f32]) {
        let (prior, graph) = (self.prior, &self.graph);
        let base = self.count_odds(graph.edge_count()) as f32 + self.appeal[i];
        for (odds, appeal) in row.iter_mut().zip(&self.appeal) {
            *odds = base + appeal;
        }
        if prior.triangles != 0.0 {
            row.iter_mut()
                .for_each(|odds| *odds -= prior.triangles as f32);
            let two_away = graph
                .neighbours(i)
                .iter()
                .flat_map(|&k| graph.neighbours(k));
            for &j in BTreeSet::from_iter(two_away) {
                row[j] += (prior.triangles * self.closed_by(i, j)) as f32;
            }
        }
        if prior.trees != 0.0 {
            for j in graph.reach([i], &mut vec![false; row.len()]) {
                row[j] -= prior.trees as f32;
            }
        }
        if let Some(partition) = &self.partition {
            let terms = [false, true].map(|inside| partition.log_odds(inside, 0) as f32);
            for (j, odds) in row.iter_mut().enumerate() {
                *odds += terms[usize::from(partition.shares(i, j))];
            }
        }
        for &(j, odds) in &prior.pairs[i] {
            row[j] += odds as f32;
        }
        for &j in graph.neighbours(i) {
            row[j] = self.log_odds(i, j) as f32;
        }
        row[i] = f32::NEG_INFINITY;
    }

    /// How many edges, itself included, would owe their only triangles to this edge.
    fn closed_by(&self, i: usize, j: usize) -> f64 {
        let graph = &self.graph;
        let lone = |end, k, other| graph.common_neighbours(end, k).all(|third| third == other);
        let sides = |k| u8::from(lone(i, k, j)) + u8::from(lone(j, k, i));
        let mut corners = graph.common_neighbours(i, j).peekable();
        f64::from(corners.peek().is_some()) + corners.map(sides).map(f64::from).sum::<f64>()
    }

    fn size_odds(&self, edges: usize) -> f64 {
        match self.prior.density {
            Some(density) => (density / (1.0 - density)).ln(),
            None => ((edges + 1) as f64 / pair_count(self.graph.size()).max(1.0)).ln(),
        }
    }

    /// The terms that depend only on how many edges there already are.
    fn count_odds(&self, edges: usize) -> f64 {
        let size = self.graph.size();
        let hubs = self.concentration.map(|a| hubs::count_odds(a, size, edges));
        self.size_odds(edges) + self.prior.power() * hubs.unwrap_or(0.0)
    }

    fn degree_odds(&self, degree: usize) -> f64 {
        if degree >= self.prior.max_degree {
            return f64::NEG_INFINITY;
        }
        let hubs = self.concentration.map(|a| hubs::degree_odds(a, degree));
        self.prior.power() * hubs.unwrap_or(0.0) - self.prior.degree_penalty * degree as f64
    }
}

fn pair_count(nodes: usize) -> f64 {
    (nodes * nodes.saturating_sub(1) / 2) as f64
}

/// An index drawn in proportion to the weights or, with no random stream, the heaviest.
fn choose(log_weights: &[f64], random: Option<&mut Stream>) -> usize {
    let indices = 0..log_weights.len();
    let heaviest = indices.max_by(|&a, &b| log_weights[a].total_cmp(&log_weights[b]));
    let heaviest = heaviest.expect("there is a choice");
    let Some(random) = random else {
        return heaviest;
    };
    let mut weights = log_weights
        .iter()
        .map(|w| (w - log_weights[heaviest]).exp());
    let mut left = random.random::<f64>() * weights.clone().sum::<f64>();
    let drawn = weights.position(|weight| {
        left -= weight;
        left < 0.0
    });
    drawn.unwrap_or(heaviest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::stream;

    #[test]
    fn the_odds_of_an_edge_are_the_change_in_the_prior() {
        let size = 9;
        let mut pairs = vec![Vec::new(); size];
        (pairs[1], pairs[4]) = (vec![(4, 0.7)], vec![(1, 0.7)]);
        let prior = Prior {
            density: None,
            hubs: Hubs::Learned,
            degree_penalty: 0.2,
            max_degree: size,
            triangles: 0.4,
            trees: 1.1,
            modules: Modules::Learned,
            pairs,
        };
        let mut topology = Topology::new(&prior, Graph::empty(size));
        let (mut random, mut row) = (stream(0, 0), vec![0.0; size]);
        for _ in 0..2000 {
            let i = random.random_range(0..size);
            let j = (i + random.random_range(1..size)) % size;
            topology.learn(Some(&mut random));
            topology.log_odds_row(i, &mut row);
            let (odds, before) = (topology.log_odds(i, j), topology.log_prior());
            let sign = if topology.flip(i, j) { 1.0 } else { -1.0 };
            assert!((topology.log_prior() - before - sign * odds).abs() < 1e-9);
            assert!((f64::from(row[j]) - odds).abs() < 1e-4);
            if sign > 0.0 && random.random_bool(0.7) {
                topology.flip(i, j);
            }
        }
    }
}

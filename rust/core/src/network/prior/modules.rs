//! Modules: an unknown share of the edges falls inside them, and the rest between them.
//!
//! With that share uniform, the weight relative to edges that fall evenly is
//! m_in! m_out! / (m + 1)! · (P / P_in)^m_in · (P / P_out)^m_out, where P counts pairs.
//! Modules to be learned follow a Chinese restaurant process.

use super::{choose, pair_count};
use crate::network::Graph;
use crate::runtime::random::Stream;

/// Pairs for each node that are added to P_in. Any sparse graph splits into tiny modules, and
/// without these the prior would go on to fill them with edges.
const SPARE_PAIRS: f64 = 4.0;

#[derive(Debug, Clone)]
pub enum Modules {
    None,
    /// Each node's module, numbered below the count of nodes.
    Given(Vec<usize>),
    Learned,
}

#[derive(Debug, Clone)]
pub struct Partition {
    labels: Vec<usize>,
    sizes: Vec<usize>,
    /// Between modules, and inside them.
    edges: [usize; 2],
    pairs_inside: f64,
    power: f64,
}

impl Partition {
    pub fn new(modules: &Modules, power: f64, graph: &Graph) -> Option<Self> {
        let labels = match modules {
            Modules::None => return None,
            Modules::Given(labels) => labels.clone(),
            Modules::Learned => propagate_labels(graph),
        };
        let mut sizes = vec![0; labels.len()];
        labels.iter().for_each(|&label| sizes[label] += 1);
        let mut partition = Self {
            pairs_inside: sizes.iter().map(|&size| pair_count(size)).sum(),
            labels,
            sizes,
            edges: [0, 0],
            power,
        };
        for (i, j) in graph.edges() {
            partition.record(i, j, true);
        }
        if matches!(modules, Modules::Learned) {
            (0..4).for_each(|_| partition.sweep(graph, None));
        }
        Some(partition)
    }

    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    #[inline]
    pub fn shares(&self, i: usize, j: usize) -> bool {
        self.labels[i] == self.labels[j]
    }

    pub fn record(&mut self, i: usize, j: usize, added: bool) {
        let count = &mut self.edges[usize::from(self.shares(i, j))];
        *count = if added { *count + 1 } else { *count - 1 };
    }

    /// Of an edge inside a module or not, which `present` (0 or 1) says is already counted.
    pub fn log_odds(&self, inside: bool, present: usize) -> f64 {
        let alike = self.edges[usize::from(inside)] - present;
        let all = self.edges[0] + self.edges[1] - present;
        let share = ((alike + 1) as f64 / (all + 2) as f64).ln();
        self.power * (share + self.enrichment(self.pairs_inside)[usize::from(inside)])
    }

    pub fn log_weight(&self, learned: bool) -> f64 {
        let factorials = log_factorials(self.labels.len().max(self.edges[0] + self.edges[1] + 1));
        let used = self.sizes.iter().filter(|&&size| learned && size > 0);
        let seating: f64 = used.map(|size| factorials[size - 1]).sum();
        seating + self.edge_weight(self.edges[1], self.pairs_inside, &factorials)
    }

    /// Moves each node in turn to a module drawn given the rest, or to its best.
    pub fn sweep(&mut self, graph: &Graph, mut random: Option<&mut Stream>) {
        let factorials = log_factorials(graph.edge_count() + 1);
        let mut links = vec![0; self.labels.len()];
        // By size, the node that last weighed a module without links, and that weight.
        let mut unlinked = vec![(usize::MAX, 0.0); self.labels.len() + 1];
        for node in 0..self.labels.len() {
            let neighbours = graph.neighbours(node);
            neighbours.iter().for_each(|&k| links[self.labels[k]] += 1);
            let old = self.labels[node];
            self.sizes[old] -= 1;
            let inside = self.edges[1] - links[old];
            let pairs = self.pairs_inside - self.sizes[old] as f64;

            let vacant = self.sizes.iter().position(|&size| size == 0);
            let used = (0..self.sizes.len()).filter(|&label| self.sizes[label] > 0);
            let options: Vec<usize> = used.chain(vacant).collect();
            let weight = |&label: &usize| {
                let size = self.sizes[label] as f64;
                size.max(1.0).ln()
                    + self.edge_weight(inside + links[label], pairs + size, &factorials)
            };
            let remembered = |label: &usize| {
                if links[*label] > 0 {
                    return weight(label);
                }
                let known = &mut unlinked[self.sizes[*label]];
                if known.0 != node {
                    *known = (node, weight(label));
                }
                known.1
            };
            let weights: Vec<f64> = options.iter().map(remembered).collect();
            let new = options[choose(&weights, random.as_deref_mut())];

            let inside = inside + links[new];
            self.edges = [graph.edge_count() - inside, inside];
            self.pairs_inside = pairs + self.sizes[new] as f64;
            self.sizes[new] += 1;
            self.labels[node] = new;
            neighbours.iter().for_each(|&k| links[self.labels[k]] = 0);
        }
    }

    fn edge_weight(&self, inside: usize, pairs_inside: f64, factorials: &[f64]) -> f64 {
        let all = self.edges[0] + self.edges[1];
        let [between, within] = self.enrichment(pairs_inside);
        let split = factorials[inside] + factorials[all - inside] - factorials[all + 1];
        self.power * (split + inside as f64 * within + (all - inside) as f64 * between)
    }

    fn enrichment(&self, pairs_inside: f64) -> [f64; 2] {
        let all = pair_count(self.labels.len()).max(1.0);
        let between = all - pairs_inside;
        let spare = (SPARE_PAIRS * self.labels.len() as f64).min(between / 8.0);
        [between, pairs_inside + spare].map(|pairs| (all / pairs.max(1.0)).ln())
    }
}

fn log_factorials(largest: usize) -> Vec<f64> {
    let sums = (0..=largest).scan(0.0, |sum, k| {
        *sum += (k.max(1) as f64).ln();
        Some(*sum)
    });
    sums.collect()
}

/// A first guess. Single moves merge small modules slowly, so nodes, and then whole modules, join
/// the neighbouring module that raises Newman's modularity most.
fn propagate_labels(graph: &Graph) -> Vec<usize> {
    let size = graph.size();
    let ends = (2 * graph.edge_count()).max(1) as f64;
    let mut labels: Vec<usize> = (0..size).collect();
    let mut volumes: Vec<f64> = (0..size).map(|node| graph.degree(node) as f64).collect();
    for _level in 0..4 {
        let mut groups = vec![Vec::new(); size];
        (0..size).for_each(|node| groups[labels[node]].push(node));
        groups.retain(|group| !group.is_empty());
        for group in groups.iter().cycle().take(4 * groups.len()) {
            let old = labels[group[0]];
            let volume: f64 = group.iter().map(|&node| graph.degree(node) as f64).sum();
            volumes[old] -= volume;
            let outside = group.iter().flat_map(|&node| graph.neighbours(node));
            let outside = outside.filter(|node| group.binary_search(node).is_err());
            let mut around: Vec<usize> = outside.map(|&node| labels[node]).collect();
            around.sort_unstable();
            let cost = |label: usize| volume * volumes[label] / ends;
            let runs = around.chunk_by(|a, b| a == b);
            let gains = runs.map(|run| (run.len() as f64 - cost(run[0]), run[0]));
            let best = gains.fold((-cost(old), old), |a, b| if b.0 > a.0 { b } else { a });
            volumes[best.1] += volume;
            group.iter().for_each(|&node| labels[node] = best.1);
        }
    }
    labels
}

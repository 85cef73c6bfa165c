//! An undirected edge set.

use crate::{Result, ensure};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    /// Each list is sorted.
    neighbours: Vec<Vec<usize>>,
    edge_count: usize,
}

impl Graph {
    pub fn empty(size: usize) -> Self {
        Self {
            neighbours: vec![Vec::new(); size],
            edge_count: 0,
        }
    }

    pub fn from_edges(
        size: usize,
        edges: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self> {
        let mut graph = Self::empty(size);
        for (i, j) in edges {
            ensure!(
                i != j && i.max(j) < size,
                "({i}, {j}) is not a pair of different nodes below {size}"
            );
            if !graph.contains(i, j) {
                graph.flip(i, j);
            }
        }
        Ok(graph)
    }

    pub fn size(&self) -> usize {
        self.neighbours.len()
    }

    pub fn edge_count(&self) -> usize {
        self.edge_count
    }

    pub fn neighbours(&self, node: usize) -> &[usize] {
        &self.neighbours[node]
    }

    pub fn degree(&self, node: usize) -> usize {
        self.neighbours[node].len()
    }

    pub fn contains(&self, i: usize, j: usize) -> bool {
        self.neighbours[i].binary_search(&j).is_ok()
    }

    /// Every edge once, the lower end first, in order.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let lists = self.neighbours.iter().enumerate();
        lists.flat_map(|(i, list)| list.iter().filter(move |&&j| i < j).map(move |&j| (i, j)))
    }

    /// Adds the edge or removes it. Returns whether it is now present.
    pub fn flip(&mut self, i: usize, j: usize) -> bool {
        let adding = !self.contains(i, j);
        for (list, node) in [(i, j), (j, i)] {
            let list = &mut self.neighbours[list];
            match list.binary_search(&node) {
                Ok(place) => drop(list.remove(place)),
                Err(place) => list.insert(place, node),
            }
        }
        if adding {
            self.edge_count += 1;
        } else {
            self.edge_count -= 1;
        }
        adding
    }

    pub fn common_neighbours(&self, i: usize, j: usize) -> impl Iterator<Item = usize> {
        let list = self.neighbours[i].iter().copied();
        list.filter(move |&k| self.contains(j, k))
    }

    /// The nodes that can be reached from `starts` without entering one already `seen`, depth first.
    pub fn reach(&self, starts: impl IntoIterator<Item = usize>, seen: &mut [bool]) -> Vec<usize> {
        let mut stack: Vec<usize> = starts.into_iter().collect();
        let mut reached = Vec::new();
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                reached.push(node);
                stack.extend(self.neighbours[node].iter().filter(|&&next| !seen[next]));
            }
        }
        reached
    }

    /// The connected components among the nodes that are not `excluded`.
    pub fn components(&self, mut excluded: Vec<bool>) -> Vec<Vec<usize>> {
        let all = (0..self.size()).map(|node| self.reach([node], &mut excluded));
        all.filter(|component| !component.is_empty()).collect()
    }

    /// Whether a path joins the two nodes, besides an edge between them.
    pub fn has_detour(&self, i: usize, j: usize) -> bool {
        let mut seen = vec![false; self.size()];
        seen[i] = true;
        let others = self.neighbours[i].iter().copied().filter(|&k| k != j);
        self.reach(others, &mut seen);
        seen[j]
    }
}

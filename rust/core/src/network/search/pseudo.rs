//! Greedy search on the pseudo-likelihood: half the sum of every node's regression on its
//! neighbours. A flip changes only two small regressions, so thousands of genes take a second.

use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::scores::{Conditional, absent_share, member_share};
use crate::network::algebra::Regression;
use crate::network::{Problem, Topology};
use crate::runtime::Job;
use crate::{Error, Result};

/// A flip must gain this much, so that rounding cannot make the search cycle.
const MARGIN: f64 = 1e-2;
const MAX_ROUNDS: usize = 200;
/// The prior's unknowns are learned from nothing for so many rounds, and from then on improved.
const FRESH_ROUNDS: usize = 6;

#[derive(Default)]
struct Node {
    regression: Regression,
    /// What each neighbour adds to the regression.
    gains: Vec<f32>,
    /// The nodes that would add most; `None` once the neighbours have changed.
    candidates: Option<Vec<usize>>,
}

struct Search<'a, 'b> {
    problem: &'a Problem<'a>,
    topology: &'a mut Topology<'b>,
    nodes: Vec<Node>,
}

/// The same problem with cheaper edges. Regressions see less of an edge than the likelihood does;
/// this makes the two select about as many.
pub fn lenient<'a>(problem: &Problem<'a>) -> Problem<'a> {
    Problem {
        edge_cost: problem.edge_cost - 0.6,
        ..*problem
    }
}

pub fn climb(problem: &Problem, topology: &mut Topology, job: &Job) -> Result<()> {
    let nodes = (0..problem.size).map(|node| Node::new(problem, topology, node));
    let nodes = nodes.collect::<Option<_>>().ok_or(Error::NoMaximum)?;
    let mut search = Search {
        problem,
        topology,
        nodes,
    };
    for round in 0..MAX_ROUNDS {
        search.find_candidates(job)?;
        let flips = search.add_edges(job)? + search.prune((0..problem.size).collect());
        if flips == 0 {
            break;
        }
        // Fresh modules differ a little each time, and would keep the last few edges flipping.
        if round < FRESH_ROUNDS {
            search.topology.learn_afresh();
        } else {
            search.topology.learn(None);
        }
    }
    Ok(())
}

impl Node {
    fn new(problem: &Problem, topology: &Topology, node: usize) -> Option<Self> {
        let members = topology.graph().neighbours(node);
        let regression = Regression::on(members, problem.correlation, problem.row(node))?;
        let share = |(w, c)| problem.gain(member_share(w, c, regression.residual()));
        Some(Self {
            gains: regression.leave_each_out().map(share).collect(),
            regression,
            candidates: None,
        })
    }
}

impl Search<'_, '_> {
    fn find_candidates(&mut self, job: &Job) -> Result<()> {
        let (problem, topology) = (self.problem, &*self.topology);
        // The odds of an edge rise as the graph fills, so look below the present bar.
        let room = problem.size as f64 / (topology.graph().edge_count() + 1) as f64;
        let bar = (problem.edge_cost - 2.0 - room.ln_1p()) as f32;
        let nodes = self.nodes.iter_mut().enumerate();
        let stale: Vec<_> = nodes
            .filter(|(_, node)| node.candidates.is_none())
            .collect();
        let zeros = vec![0.0; problem.size];
        stale.into_par_iter().with_min_len(32).try_for_each_init(
            || (Conditional::default(), zeros.clone(), zeros.clone()),
            |(conditional, gains, odds), (i, node)| {
                job.check()?;
                let members = topology.graph().neighbours(i);
                conditional.regression_gains(problem, i, members, gains)?;
                topology.log_odds_row(i, odds);
                members.iter().for_each(|&k| odds[k] = f32::NEG_INFINITY);
                let scores = gains.iter().zip(odds.iter()).map(|(a, b)| a + b).zip(0..);
                let mut best: Vec<(f32, usize)> = scores.filter(|entry| entry.0 > bar).collect();
                let wanted = 8 + 2 * members.len();
                if best.len() > wanted {
                    best.select_nth_unstable_by(wanted, |a, b| b.0.total_cmp(&a.0));
                    best.truncate(wanted);
                }
                node.candidates = Some(best.into_iter().map(|entry| entry.1).collect());
                Ok(())
            },
        )
    }

    /// Adds candidates, always the best that is left. Returns the number of flips.
    fn add_edges(&mut self, job: &Job) -> Result<usize> {
        // Positive floats order as their bits do.
        let entry = |search: &Self, i: usize, j: usize| {
            let absent = !search.topology.graph().contains(i, j);
            let score = absent.then(|| search.score(i, j))?;
            (score > MARGIN).then_some((score.to_bits(), i, j))
        };
        let search = &*self;
        let nodes = search.nodes.par_iter().enumerate().with_min_len(64);
        let entries = nodes.flat_map_iter(|(i, node)| {
            let candidates = node.candidates.iter().flatten();
            candidates.filter_map(move |&j| entry(search, i, j))
        });
        let mut queue = BinaryHeap::from(entries.collect::<Vec<_>>());
        let mut flips = 0;
        while let Some((_, i, j)) = queue.pop() {
            job.check()?;
            let Some(fresh) = entry(self, i, j) else {
                continue;
            };
            if queue.peek().is_some_and(|next| next.0 > fresh.0) {
                queue.push(fresh);
            } else if self.flip(i, j) {
                flips += 1 + self.prune(vec![i, j]);
            }
        }
        Ok(flips)
    }

    /// Removes the edges that no longer pay, starting at these nodes. Returns their number.
    fn prune(&mut self, mut waiting: Vec<usize>) -> usize {
        let mut flips = 0;
        while let Some(i) = waiting.pop() {
            let neighbours = self.topology.graph().neighbours(i).iter();
            let scores = neighbours.map(|&j| (self.score(i, j), j));
            if let Some((score, j)) = scores.min_by(|a, b| a.0.total_cmp(&b.0))
                && score < -MARGIN
                && self.flip(i, j)
            {
                flips += 1;
                waiting.extend([i, j]);
            }
        }
        flips
    }

    /// Refuses a flip that makes a regression singular.
    fn flip(&mut self, i: usize, j: usize) -> bool {
        self.topology.flip(i, j);
        let [Some(first), Some(second)] = [i, j].map(|k| Node::new(self.problem, self.topology, k))
        else {
            self.topology.flip(i, j);
            return false;
        };
        (self.nodes[i], self.nodes[j]) = (first, second);
        true
    }

    /// How much better the graph is with the edge than without.
    fn score(&self, i: usize, j: usize) -> f64 {
        let gain = f64::from(self.gain(i, j) + self.gain(j, i)) / 2.0;
        gain - self.problem.edge_cost + self.topology.log_odds(i, j)
    }

    fn gain(&self, i: usize, j: usize) -> f32 {
        let (node, members) = (&self.nodes[i], self.topology.graph().neighbours(i));
        if let Ok(place) = members.binary_search(&j) {
            return node.gains[place];
        }
        let (row, regression) = (self.problem.row(j), &node.regression);
        let (w, c) = regression.condition_one(members.iter().map(|&k| row[k]), row[i]);
        self.problem.gain(absent_share(w, c, regression.residual()))
    }
}

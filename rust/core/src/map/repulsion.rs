//! The push `Σⱼ (yᵢ − yⱼ)/s³` on every point, by a tree code (Barnes and Hut).
//!
//! The tree is a complete k-d tree over groups of eight points. Points that lie close together
//! share one list of sources, in which a distant node stands for all its points.

use rayon::prelude::*;

use crate::runtime::lanes::{
    Instructions, Lanes, Vector, WIDTH, accumulate, offsets, splat_point, store_point, unpack,
};
use crate::runtime::simd::with_simd;

/// Groups that share a list of sources.
const TEAM: usize = 4;
/// A node is one source if its radius is under this share of its distance.
const OPENING: f32 = 0.45;
/// The points are sorted anew once the groups have widened by this factor, unless they are still
/// small beside the softening. Until then the tree stays right, and only loses speed.
const STALE: f32 = 1.5;

#[derive(Clone, Copy)]
struct Node<const D: usize> {
    centre: [f32; D],
    mass: f32,
    /// The mean squared distance of its points from the centre.
    spread: f32,
}

pub struct Tree<const D: usize> {
    /// The point at each place.
    order: Vec<u32>,
    /// Node `k` has the children `2k` and `2k + 1`; the second half are the groups.
    nodes: Vec<Node<D>>,
    /// The groups' mean radius just after the last sorting.
    tidy_radius: f32,
    opening: f32,
}

impl<const D: usize> Tree<D> {
    pub fn new(n: usize) -> Self {
        let empty = Node {
            centre: [0.0; D],
            mass: 0.0,
            spread: 0.0,
        };
        let leaves = n.div_ceil(WIDTH).next_power_of_two();
        Self {
            order: (0..n as u32).collect(),
            nodes: vec![empty; 2 * leaves],
            tidy_radius: 0.0,
            opening: OPENING,
        }
    }

    fn sort(&mut self, y: &[[f32; D]]) {
        let mut points: Vec<_> = self.order.iter().map(|&i| (y[i as usize], i)).collect();
        split(&mut points, self.nodes.len() / 2 * WIDTH);
        self.order
            .iter_mut()
            .zip(points)
            .for_each(|(place, (_, i))| *place = i);
    }

    /// Subtracts each point's push from `gradient`.
    pub fn repel(&mut self, y: &[[f32; D]], softening: f32, gradient: &mut [[f32; D]]) {
        let mut sorted = self.weigh(y);
        if self.group_radius() > STALE * self.tidy_radius + 0.15 * softening {
            self.sort(y);
            sorted = self.weigh(y);
            self.tidy_radius = self.group_radius();
        }
        let floor = softening * softening;
        let pushes: Vec<[[Lanes; D]; TEAM]> = sorted
            .par_chunks(TEAM * WIDTH)
            .with_min_len(8)
            .map_init(Vec::new, |sources, team| {
                with_simd!(|simd| {
                    self.list_sources(team, &sorted, floor, sources);
                    push(simd.zero(), team, sources, floor)
                })
            })
            .collect();
        for (place, &point) in self.order.iter().enumerate() {
            let push = unpack(pushes.as_flattened(), place);
            for axis in 0..D {
                gradient[point as usize][axis] -= push[axis];
            }
        }
    }

    fn group_radius(&self) -> f32 {
        let groups = &self.nodes[self.nodes.len() / 2..][..self.order.len().div_ceil(WIDTH)];
        groups.iter().map(|node| node.spread.sqrt()).sum::<f32>() / groups.len() as f32
    }

    /// Brings the nodes up to date, and returns the points in the tree's order.
    fn weigh(&mut self, y: &[[f32; D]]) -> Vec<[f32; D]> {
        let order = self.order.par_iter().with_min_len(8192);
        let sorted: Vec<[f32; D]> = order.map(|&i| y[i as usize]).collect();
        let leaves = self.nodes.len() / 2;
        let groups = self.nodes[leaves..]
            .par_iter_mut()
            .zip(sorted.par_chunks(WIDTH));
        groups.with_min_len(1024).for_each(|(node, points)| {
            let mass = points.len() as f32;
            let centre =
                std::array::from_fn(|axis| points.iter().map(|p| p[axis]).sum::<f32>() / mass);
            let spread = points
                .iter()
                .map(|p| square_distance(p, &centre))
                .sum::<f32>()
                / mass;
            *node = Node {
                centre,
                mass,
                spread,
            };
        });
        for parent in (1..leaves).rev() {
            let (a, b) = (self.nodes[2 * parent], self.nodes[2 * parent + 1]);
            let mass = a.mass + b.mass;
            let share = b.mass / mass.max(1.0);
            let between = share * (1.0 - share) * square_distance(&a.centre, &b.centre);
            self.nodes[parent] = Node {
                centre: std::array::from_fn(|axis| {
                    a.centre[axis] + share * (b.centre[axis] - a.centre[axis])
                }),
                mass,
                spread: a.spread + share * (b.spread - a.spread) + between,
            };
        }
        sorted
    }

    #[inline(always)]
    fn list_sources(
        &self,
        team: &[[f32; D]],
        sorted: &[[f32; D]],
        floor: f32,
        sources: &mut Vec<([f32; D], f32)>,
    ) {
        let (mut low, mut high) = (team[0], team[0]);
        for point in team {
            for axis in 0..D {
                low[axis] = least(low[axis], point[axis]);
                high[axis] = most(high[axis], point[axis]);
            }
        }
        sources.clear();
        let leaves = self.nodes.len() / 2;
        let mut at = 1;
        loop {
            let node = &self.nodes[at];
            let mut gap = floor;
            for axis in 0..D {
                let outside = most(
                    most(
                        low[axis] - node.centre[axis],
                        node.centre[axis] - high[axis],
                    ),
                    0.0,
                );
                gap += outside * outside;
            }
            if node.spread <= self.opening * self.opening * gap {
                sources.push((node.centre, node.mass));
            } else if at < leaves {
                at *= 2;
                continue;
            } else {
                let first = (at - leaves) * WIDTH;
                sources.extend(
                    sorted[first..][..node.mass as usize]
                        .iter()
                        .map(|&p| (p, 1.0)),
                );
            }
            // On to the next sibling, of this node or of its nearest ancestor that has one.
            at = (at + 1) >> (at + 1).trailing_zeros();
            if at == 1 {
                return;
            }
        }
    }
}

#[inline(always)]
fn push<const D: usize>(
    zero: impl Vector,
    team: &[[f32; D]],
    sources: &[([f32; D], f32)],
    floor: f32,
) -> [[Lanes; D]; TEAM] {
    let mut targets = [[Lanes::ZERO; D]; TEAM];
    for (place, point) in team.iter().enumerate() {
        for axis in 0..D {
            targets[place / WIDTH][axis].0[place % WIDTH] = point[axis];
        }
    }
    let mut totals = [[zero; D]; TEAM];
    for (centre, mass) in sources {
        let (centre, mass) = (splat_point(zero, centre), zero.splat(-mass));
        for (target, total) in targets.iter().zip(&mut totals) {
            let (offset, square) = offsets(&centre, target, zero.splat(floor));
            accumulate(total, square.inverse_cubed_root() * mass, &offset);
        }
    }
    totals.each_ref().map(store_point)
}

/// Orders the points of a node that has room for `capacity`: the first half of the room is filled
/// first, with the points lowest on the widest axis.
fn split<const D: usize>(points: &mut [([f32; D], u32)], capacity: usize) {
    if points.len() <= WIDTH {
        return;
    }
    let half = capacity / 2;
    if points.len() <= half {
        return split(points, half);
    }
    let (mut low, mut high) = (points[0].0, points[0].0);
    for (point, _) in points.iter().step_by(1 + points.len() / 64) {
        for axis in 0..D {
            low[axis] = least(low[axis], point[axis]);
            high[axis] = most(high[axis], point[axis]);
        }
    }
    let width = |axis: usize| high[axis] - low[axis];
    let axis = (1..D).fold(0, |best, axis| {
        if width(axis) > width(best) {
            axis
        } else {
            best
        }
    });
    points.select_nth_unstable_by(half, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (left, right) = points.split_at_mut(half);
    if half >= 1024 {
        rayon::join(|| split(left, half), || split(right, half));
    } else {
        split(left, half);
        split(right, half);
    }
}

#[inline(always)]
fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn most(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

fn square_distance<const D: usize>(a: &[f32; D], b: &[f32; D]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random;

    #[test]
    fn the_tree_agrees_with_the_sum_over_all_pairs() {
        // Exact when every node is opened; the error then grows with the square of the opening.
        let cases =
            [0.0, OPENING / 2.0, OPENING].map(|opening| [1, 7, 100, 2100].map(|n| (opening, n)));
        for &(opening, n) in cases.as_flattened() {
            let mut random = random::stream(0, 0);
            let y: Vec<[f32; 2]> = (0..n)
                .map(|_| [random.random::<f32>().powi(2), random.random()])
                .collect();
            let (mut tree, mut gradient) = (Tree::new(n), vec![[0.0; 2]; n]);
            tree.opening = opening;
            tree.repel(&y, 0.01, &mut gradient);
            let (mut error, mut size) = (0.0, 0.0);
            for (point, found) in y.iter().zip(&gradient) {
                let term = |other: &[f32; 2], axis: usize| {
                    (other[axis] - point[axis]) * (square_distance(point, other) + 1e-4).powf(-1.5)
                };
                let exact = [0, 1].map(|axis| y.iter().map(|other| term(other, axis)).sum());
                error += square_distance(&exact, found);
                size += square_distance(&exact, &[0.0; 2]);
            }
            let allowed = 0.005 + opening * opening / 2.0;
            assert!(
                error <= allowed * allowed * size,
                "{n}, {opening}: {error} of {size}"
            );
        }
    }
}

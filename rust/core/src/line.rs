use crate::{Result, ensure};

/// The line through the points `(knots, heights)` at each `x`. Its first and last pieces run on.
pub fn extended_line(x: &[f64], knots: &[f64], heights: &[f64]) -> Result<Vec<f64>> {
    ensure!(
        knots.len() >= 2 && knots.len() == heights.len(),
        "a line needs two or more points"
    );
    let pieces = knots.array_windows().zip(heights.array_windows());
    let slopes: Vec<f64> = pieces
        .map(|([a, b], [low, high])| (high - low) / (b - a))
        .collect();
    let inner = &knots[1..knots.len() - 1];
    let height_at = |&x: &f64| {
        let piece = inner.partition_point(|&knot| knot <= x);
        heights[piece] + (x - knots[piece]) * slopes[piece]
    };
    Ok(x.iter().map(height_at).collect())
}

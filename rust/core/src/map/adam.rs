//! Descent by Adam (Kingma and Ba), with one second moment a point, so that no axis is favoured.

use rayon::prelude::*;

use crate::Result;
use crate::runtime::Job;

const MOMENTUM: f32 = 0.9;
const MEMORY: f32 = 0.95;
const CHUNK: usize = 16_384;

/// The settings of one step.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// About how far a point moves.
    pub rate: f32,
    pub softening: f32,
    /// The stiffness of a harmonic field that flattens the last axis, as a share of each point's.
    pub field: f32,
}

/// Moves `y` along `gradient(step's index, softening, y, out)`, with one `stiffness` a point.
pub fn descend(
    y: &mut [f32],
    stiffness: &[f32],
    schedule: &[Step],
    mut gradient: impl FnMut(usize, f32, &[f32], &mut [f32]) -> Result<()>,
    job: &Job,
) -> Result<()> {
    let dims = y.len() / stiffness.len();
    let mut slope = vec![0.0; y.len()];
    let mut velocity = vec![0.0; y.len()];
    let mut power = vec![0.0_f32; stiffness.len()];
    let (mut forgotten, mut faded) = (1.0, 1.0);
    job.expect(schedule.len());
    for (index, step) in schedule.iter().enumerate() {
        gradient(index, step.softening, y, &mut slope)?;
        (forgotten, faded) = (forgotten * MOMENTUM, faded * MEMORY);
        let rate = step.rate * (1.0_f32 - faded).sqrt() / (1.0 - forgotten);
        let wide = CHUNK * dims;
        let chunks = (
            y.par_chunks_mut(wide),
            slope.par_chunks_mut(wide),
            velocity.par_chunks_mut(wide),
            power.par_chunks_mut(CHUNK),
            stiffness.par_chunks(CHUNK),
        );
        chunks.into_par_iter().try_for_each(|(y, slope, velocity, power, stiffness)| {
            super::with_dims!(dims, [1, 2, 3, 4, 5], D => {
                let points = y.as_chunks_mut::<D>().0.iter_mut().zip(slope.as_chunks_mut::<D>().0);
                let moments = velocity.as_chunks_mut::<D>().0.iter_mut().zip(power);
                for (((y, slope), (velocity, power)), stiffness) in points.zip(moments).zip(stiffness) {
                    slope[D - 1] += step.field * stiffness * y[D - 1];
                    let square: f32 = slope.iter().map(|g| g * g).sum();
                    *power = MEMORY * *power + (1.0 - MEMORY) / D as f32 * square;
                    let length = rate / (power.sqrt() + 1e-12);
                    for axis in 0..D {
                        velocity[axis] = MOMENTUM * velocity[axis] + (1.0 - MOMENTUM) * slope[axis];
                        y[axis] -= length * velocity[axis];
                    }
                }
                Ok(())
            })
        })?;
        job.advance(1)?;
    }
    Ok(())
}

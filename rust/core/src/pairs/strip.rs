//! The attributes of consecutive pairs, column by column, in an order that suits the cache.

use std::ops::Range;

use super::Kernel;
use super::paths::Scratch;
use super::run::Run;
use crate::Result;
use crate::runtime::simd;

/// The attributes of one batch of pairs should stay in a core's own cache.
const CELLS_PER_BATCH: usize = 200_000;
/// So should the profiles of this many proteins, while each run of a strip meets them.
const TILE: u32 = 256;

/// The buffers of one thread.
#[derive(Default)]
pub(super) struct Strip {
    /// The whole strip's columns from the kernels that read profiles.
    from_profiles: Vec<f32>,
    of_batch: Vec<f32>,
    of_kernel: Vec<f32>,
    scratch: Scratch,
}

impl Strip {
    /// Calls `work` with the places of each batch of pairs, and with its columns end to end.
    pub fn for_each_batch(
        &mut self,
        kernels: &[Kernel],
        (first, second): (&[u32], &[u32]),
        mut work: impl FnMut(Range<usize>, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let (n_pairs, width) = (
            first.len(),
            kernels.iter().map(Kernel::width).sum::<usize>(),
        );
        self.compare_profiles(kernels, first, second);
        let size = (CELLS_PER_BATCH / width).max(TILE as usize);
        for start in (0..n_pairs).step_by(size) {
            let own = start..n_pairs.min(start + size);
            self.of_batch.resize(own.len() * width, 0.0);
            let (first, second) = (&first[own.clone()], &second[own.clone()]);
            let mut ready = self.from_profiles.chunks_exact(n_pairs);
            let mut others = Vec::new();
            let mut columns = self.of_batch.chunks_exact_mut(own.len());
            for kernel in kernels {
                for column in columns.by_ref().take(kernel.width()) {
                    if kernel.reads_profiles() {
                        column.copy_from_slice(&ready.next().expect("widths add up")[own.clone()]);
                    } else {
                        others.push((kernel, column));
                    }
                }
            }
            for run in runs(first, second) {
                let (a, partners) = (first[run.start], Run::new(&second[run.clone()]));
                for (kernel, column) in &mut others {
                    fill(
                        kernel,
                        a,
                        partners,
                        &mut self.scratch,
                        &mut column[run.clone()],
                    );
                }
            }
            work(own, &self.of_batch)?;
        }
        Ok(())
    }

    /// Long runs are cut into tiles of partners, and each tile is finished before the next.
    fn compare_profiles(&mut self, kernels: &[Kernel], first: &[u32], second: &[u32]) {
        let mut pieces = Vec::new();
        for run in runs(first, second) {
            let (mut start, is_short) = (run.start, run.len() < 2 * TILE as usize);
            for piece in second[run].chunk_by(|a, b| is_short || a / TILE == b / TILE) {
                pieces.push(start..start + piece.len());
                start += piece.len();
            }
        }
        pieces.sort_by_key(|piece| second[piece.start] / TILE);
        self.from_profiles.clear();
        for kernel in kernels.iter().filter(|kernel| kernel.reads_profiles()) {
            let start = self.from_profiles.len();
            (self.from_profiles).resize(start + kernel.width() * first.len(), 0.0);
            for piece in &pieces {
                let (a, partners) = (first[piece.start], Run::new(&second[piece.clone()]));
                self.of_kernel.resize(kernel.width() * piece.len(), 0.0);
                fill(kernel, a, partners, &mut self.scratch, &mut self.of_kernel);
                let columns = self.from_profiles[start..].chunks_exact_mut(first.len());
                for (column, own) in columns.zip(self.of_kernel.chunks_exact(piece.len())) {
                    column[piece.clone()].copy_from_slice(own);
                }
            }
        }
    }
}

#[inline(never)] // One copy for each kind of vector instructions is enough.
fn fill(kernel: &Kernel, a: u32, run: Run, scratch: &mut Scratch, out: &mut [f32]) {
    simd::dispatch(
        #[inline(always)]
        || kernel.fill(a, run, scratch, out),
    );
}

/// The stretches of pairs that share their first protein, and whose second ascends.
fn runs(first: &[u32], second: &[u32]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, &a) = (end, first.get(end)?);
        let breaks = |&at: &usize| first[at] != a || second[at] < second[at - 1];
        end = (start + 1..first.len()).find(breaks).unwrap_or(first.len());
        Some(start..end)
    })
}

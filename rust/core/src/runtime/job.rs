use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

/// The line between running work and whoever watches it: progress goes out, cancellation comes in.
#[derive(Debug, Default)]
pub struct Job {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Job {
    /// Announces `steps` more steps of work.
    pub fn expect(&self, steps: usize) {
        self.total.fetch_add(steps as u64, Relaxed);
    }

    /// Records finished steps, and fails if the job has been cancelled.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps as u64, Relaxed);
        self.check()
    }

    /// Fails if the job has been cancelled. Cheap; call it at least ten times a second.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Steps finished and steps announced.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}

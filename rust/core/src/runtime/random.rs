//! One portable random stream per unit of work, so that scheduling never changes a result.

use rand::{Rng, SeedableRng};

pub type Stream = rand_chacha::ChaCha8Rng;

/// The stream of one unit of work (a tree, a chain, a tile) under `seed`.
pub fn stream(seed: u64, unit: u64) -> Stream {
    let mut stream = Stream::seed_from_u64(seed);
    stream.set_stream(unit);
    stream
}

/// The first 32-bit words of [`stream`].
pub fn words(seed: u64, unit: u64, count: usize) -> Vec<u32> {
    let mut stream = stream(seed, unit);
    (0..count).map(|_| stream.next_u32()).collect()
}

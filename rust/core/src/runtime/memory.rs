//! Large arrays that are read at random.

/// Many arrays, end to end in a [`huge_vec`].
pub struct Packed<T> {
    items: Vec<T>,
    starts: Vec<usize>,
}

impl<T: Copy> Packed<T> {
    pub fn new(parts: Vec<Vec<T>>) -> Self {
        let mut items = huge_vec(parts.iter().map(Vec::len).sum());
        let mut starts = vec![0];
        for part in parts {
            items.extend(part);
            starts.push(items.len());
        }
        Self { items, starts }
    }

    pub fn part(&self, number: usize) -> &[T] {
        &self.items[self.starts[number]..self.starts[number + 1]]
    }
}

/// Room for `len` items, on huge pages where the system grants them: with small ones, most
/// reads would also miss the cache of addresses.
pub fn huge_vec<T>(len: usize) -> Vec<T> {
    let mut items = Vec::<T>::with_capacity(len);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 1 << 21;
        let start = items.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let n_bytes = (len * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if n_bytes > 0 {
            // SAFETY: the range lies within the allocation, and this advice changes no contents.
            unsafe { libc::madvise(start.add(skipped).cast(), n_bytes, libc::MADV_HUGEPAGE) };
        }
    }
    items
}

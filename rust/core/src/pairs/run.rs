/// The ascending partners of one protein, of which there is at least one.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub partners: &'a [u32],
    is_consecutive: bool,
}

impl<'a> Run<'a> {
    #[inline(always)]
    pub fn new(partners: &'a [u32]) -> Self {
        let steps = partners.array_windows().map(|[a, b]| b - a == 1);
        Self {
            partners,
            is_consecutive: steps.fold(true, |all, is_one| all & is_one),
        }
    }

    /// The first partner and the last.
    #[inline(always)]
    pub fn ends(self) -> (u32, u32) {
        (self.partners[0], self.partners[self.partners.len() - 1])
    }

    /// Updates each partner's cell from that protein's entry in `values`.
    #[inline(always)]
    pub fn update<T: Copy>(self, values: &[T], out: &mut [f32], update: impl Fn(f32, T) -> f32) {
        if self.is_consecutive {
            for (out, &value) in out.iter_mut().zip(&values[self.partners[0] as usize..]) {
                *out = update(*out, value);
            }
        } else {
            for (out, &b) in out.iter_mut().zip(self.partners) {
                *out = update(*out, values[b as usize]);
            }
        }
    }

    #[inline(always)]
    pub fn gather<T: Copy>(self, values: &[T], out: &mut [f32], map: impl Fn(T) -> f32) {
        self.update(values, out, |_, value| map(value));
    }
}

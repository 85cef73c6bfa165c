//! A borrowed table of floats.

use crate::{Result, ensure};

/// Row-major values. NaN is a gap; a categorical attribute holds its level's number.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    values: &'a [f32],
    width: usize,
}

impl<'a> Rows<'a> {
    pub fn new(values: &'a [f32], width: usize) -> Result<Self> {
        ensure!(
            width > 0 && values.len().is_multiple_of(width),
            "{} values do not make rows of {width}",
            values.len()
        );
        Ok(Self { values, width })
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn values(&self) -> &'a [f32] {
        self.values
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [f32] {
        &self.values[row * self.width..][..self.width]
    }
}

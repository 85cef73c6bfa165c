//! Tables of attributes as the forest sees them.

use crate::{Result, Rows, ensure};

const MAX_ROWS: usize = 1 << 28;

/// Rows to learn from.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    pub rows: Rows<'a>,
    pub categorical: &'a [bool],
    pub classes: &'a [u32],
    pub n_classes: usize,
    /// Positive; `None` weighs all rows alike.
    pub weights: Option<&'a [f64]>,
}

impl Training<'_> {
    pub(super) fn check(&self) -> Result<()> {
        let n_rows = self.rows.len();
        ensure!(
            (1..=MAX_ROWS).contains(&n_rows),
            "a forest learns from 1 to {MAX_ROWS} rows, not {n_rows}"
        );
        ensure!(
            self.categorical.len() == self.rows.width(),
            "each attribute is categorical or not"
        );
        ensure!(
            self.classes.len() == n_rows
                && self
                    .classes
                    .iter()
                    .all(|&class| (class as usize) < self.n_classes),
            "each row needs a class below {}",
            self.n_classes
        );
        let is_usable = |weight: &f64| (1e-30..=1e30).contains(weight);
        ensure!(
            self.weights
                .is_none_or(|all| all.len() == n_rows && all.iter().all(is_usable)),
            "each row needs a weight between 1e-30 and 1e30"
        );
        Ok(())
    }
}

/// Rows to send down the trees.
#[derive(Clone, Copy)]
pub struct Queries<'a> {
    pub rows: Rows<'a>,
    /// Row by row, one byte for each tree: the row does not use a tree whose byte is not zero.
    /// Passing the bootstrap draws gives out-of-bag results.
    pub barred: Option<&'a [u8]>,
    /// The row of each query, if not the rows in their own order.
    pub order: Option<&'a [usize]>,
}

impl Queries<'_> {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl<'a> From<Rows<'a>> for Queries<'a> {
    fn from(rows: Rows<'a>) -> Self {
        Self {
            rows,
            barred: None,
            order: None,
        }
    }
}

/// A table that is stored row by row, or column by column.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub values: &'a [f32],
    pub row_step: usize,
    pub column_step: usize,
}

impl<'a> From<Rows<'a>> for Strided<'a> {
    fn from(rows: Rows<'a>) -> Self {
        Self {
            values: rows.values(),
            row_step: rows.width(),
            column_step: 1,
        }
    }
}

/// An integer that sorts as `value` does, strictly between 0 and `u32::MAX` unless it is NaN.
#[inline(always)]
pub(super) fn sort_key(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits(); // adding zero turns -0 into 0
    bits ^ (((bits as i32 >> 31) as u32) | (1 << 31))
}

//! Each attribute coded by rank, once for the whole forest, so that splits need no sorting and
//! stay exact.

use rayon::prelude::*;

use crate::forest::rows::sort_key;
use crate::runtime::Job;
use crate::runtime::simd::GATHER_PADDING;
use crate::{Result, Rows, ensure};

/// The code of a missing value. The distinct present values are 1, 2, ... in rising order.
pub const MISSING: u32 = 0;

/// For each row, `code << shift | class`: the very cell of a tally that the row adds to.
pub enum Cells {
    Narrow(Vec<u8>),
    Medium(Vec<u16>),
    Wide(Vec<u32>),
}

/// Runs `$body` with `$cells` bound to a slice of whichever width a column has.
macro_rules! with_cells {
    ($column:expr, |$cells:ident| $body:expr) => {
        match &$column.cells {
            $crate::forest::grow::columns::Cells::Narrow($cells) => $body,
            $crate::forest::grow::columns::Cells::Medium($cells) => $body,
            $crate::forest::grow::columns::Cells::Wide($cells) => $body,
        }
    };
}
pub(super) use with_cells;

pub struct Column {
    pub cells: Cells,
    /// The value of each code.
    pub values: Vec<f32>,
    pub is_categorical: bool,
}

/// Columns are copied out of the rows this many at a time: one cache line of each row.
const GROUP: usize = 16;

pub fn encode(
    rows: Rows,
    classes: &[u32],
    categorical: &[bool],
    shift: u32,
    job: &Job,
) -> Result<Vec<Column>> {
    let groups = categorical
        .par_chunks(GROUP)
        .enumerate()
        .map(|(group, categorical)| {
            let mut values = vec![Vec::new(); categorical.len()];
            values
                .iter_mut()
                .for_each(|column| column.reserve_exact(rows.len()));
            for row in 0..rows.len() {
                job.check()?;
                for (column, &value) in values.iter_mut().zip(&rows.row(row)[group * GROUP..]) {
                    column.push(value);
                }
            }
            let encode = |(values, &is_categorical): (Vec<f32>, _)| {
                job.check()?;
                Column::new(&values, classes, is_categorical, shift)
            };
            values
                .into_par_iter()
                .zip(categorical)
                .map(encode)
                .collect::<Result<Vec<_>>>()
        });
    Ok(groups
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

impl Column {
    fn new(by_row: &[f32], classes: &[u32], is_categorical: bool, shift: u32) -> Result<Self> {
        let present = by_row
            .iter()
            .zip(0u32..)
            .filter(|(value, _)| !value.is_nan());
        let mut order: Vec<(u32, u32)> = present
            .map(|(&value, row)| (sort_key(value), row))
            .collect();
        radsort::sort_by_key(&mut order, |&(key, _)| key);

        let mut values = vec![f32::NAN];
        let mut cells = classes.to_vec();
        for equal in order.chunk_by(|a, b| a.0 == b.0) {
            let value = by_row[equal[0].1 as usize] + 0.0;
            ensure!(value.is_finite(), "an attribute holds {value}");
            ensure!(
                !is_categorical || value == (value as u32) as f32,
                "a categorical attribute holds {value}, which is not a level's number"
            );
            for &(_, row) in equal {
                cells[row as usize] |= (values.len() as u32) << shift;
            }
            values.push(value);
        }
        cells.extend([0; GATHER_PADDING]);
        let n_cells = (values.len() as u64) << shift;
        ensure!(
            n_cells <= 1 << 32,
            "too many distinct values for so many classes"
        );
        let cells = match n_cells {
            ..=0x100 => Cells::Narrow(cells.iter().map(|&cell| cell as u8).collect()),
            0x101..=0x1_0000 => Cells::Medium(cells.iter().map(|&cell| cell as u16).collect()),
            _ => Cells::Wide(cells),
        };
        Ok(Self {
            cells,
            values,
            is_categorical,
        })
    }
}

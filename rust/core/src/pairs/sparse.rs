use crate::{Result, ensure};

/// A matrix in compressed sparse rows, with each row's columns ascending.
#[derive(Debug)]
pub struct Sparse {
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f32>,
    width: usize,
}

impl Sparse {
    pub fn new(starts: &[i64], columns: &[u32], values: &[f32], width: usize) -> Result<Self> {
        ensure!(
            starts.first() == Some(&0)
                && starts.is_sorted()
                && starts.last() == Some(&(columns.len() as i64))
                && columns.len() == values.len(),
            "the rows of a sparse matrix do not add up to its {} entries",
            columns.len()
        );
        let matrix = Self {
            starts: starts.iter().map(|&start| start as usize).collect(),
            columns: columns.to_vec(),
            values: values.to_vec(),
            width,
        };
        for row in 0..matrix.height() {
            let (columns, _) = matrix.row(row);
            ensure!(
                columns.is_sorted_by(|a, b| a < b)
                    && columns.last().is_none_or(|&last| (last as usize) < width),
                "the columns of sparse row {row} must ascend and stay below {width}"
            );
        }
        Ok(matrix)
    }

    pub fn height(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> (&[u32], &[f32]) {
        let range = self.starts[row]..self.starts[row + 1];
        (&self.columns[range.clone()], &self.values[range])
    }

    /// The entries of a row in the columns `low..=high`.
    #[inline(always)]
    pub fn row_within(&self, row: usize, low: u32, high: u32) -> impl Iterator<Item = (u32, f32)> {
        let (columns, values) = self.row(row);
        let start = columns.partition_point(|&column| column < low);
        let end = start + columns[start..].partition_point(|&column| column <= high);
        let values = values[start..end].iter().copied();
        columns[start..end].iter().copied().zip(values)
    }
}

use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
};
use pyo3::prelude::*;
use vicinal_core::similarity::{self as core, Keep, Measure, Voters};

use crate::arrays::{matrix, optional, row_major, rows_of};
use crate::control::{Control, choose};
use crate::forest::{Forest, queries};

#[pymodule(submodule)]
pub mod similarity {
    #[pymodule_export]
    use super::{Donors, LeafIndex};
}

/// The values, columns and row offsets of a compressed sparse row matrix.
type Csr<'py> = (
    Bound<'py, PyArray1<f64>>,
    Bound<'py, PyArray1<i64>>,
    Bound<'py, PyArray1<i64>>,
);

#[pyclass(frozen, module = "vicinal._core.similarity")]
pub struct LeafIndex {
    index: core::LeafIndex,
    voters: Voters,
}

#[pymethods]
impl LeafIndex {
    #[new]
    #[pyo3(signature = (control, forest, x, classes, weights=None, barred=None))]
    fn new(
        control: Control,
        forest: &Forest,
        x: PyReadonlyArray2<f32>,
        classes: PyReadonlyArray1<u32>,
        weights: Option<PyReadonlyArray1<f64>>,
        barred: Option<PyReadonlyArray2<u8>>,
    ) -> PyResult<Self> {
        let rows = queries(&x, &barred)?;
        let (classes, weights) = (row_major(&classes)?, optional(&weights)?);
        control.run(|job| {
            let index = core::LeafIndex::new(forest.0.clone(), rows, job)?;
            let voters = Voters::new(&index, classes, weights)?;
            Ok(Self { index, voters })
        })
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.index.n_rows()
    }

    #[pyo3(signature = (control, x, ks, barred=None, own=None))]
    fn class_sums<'py>(
        &self,
        control: Control<'py>,
        x: PyReadonlyArray2<f32>,
        ks: Vec<usize>,
        barred: Option<PyReadonlyArray2<u8>>,
        own: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (queries, own) = (queries(&x, &barred)?, optional(&own)?);
        let sums =
            control.run(|job| self.index.class_sums(queries, own, &self.voters, &ks, job))?;
        sums.into_pyarray(control.py()).reshape([
            queries.len(),
            ks.len(),
            self.index.forest().n_classes(),
        ])
    }

    #[pyo3(signature = (control, x, *, barred=None, measure=None))]
    fn dense<'py>(
        &self,
        control: Control<'py>,
        x: PyReadonlyArray2<f32>,
        barred: Option<PyReadonlyArray2<u8>>,
        measure: Option<MeasureArguments>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (queries, measure) = (queries(&x, &barred)?, measure_of(&measure)?);
        let similarity = PyArray2::zeros(control.py(), [queries.len(), self.index.n_rows()], false);
        let mut writable = similarity.readwrite();
        let out = writable.as_slice_mut()?;
        control.run(|job| self.index.dense(queries, measure, out, job))?;
        Ok(similarity)
    }

    #[pyo3(signature = (control, x, at_least, highest, *, own=None, barred=None, measure=None))]
    #[expect(clippy::too_many_arguments)]
    fn sparse<'py>(
        &self,
        control: Control<'py>,
        x: PyReadonlyArray2<f32>,
        at_least: f64,
        highest: usize,
        own: Option<PyReadonlyArray1<u32>>,
        barred: Option<PyReadonlyArray2<u8>>,
        measure: Option<MeasureArguments>,
    ) -> PyResult<Csr<'py>> {
        let (queries, measure) = (queries(&x, &barred)?, measure_of(&measure)?);
        let (own, keep) = (optional(&own)?, Keep { at_least, highest });
        let (values, columns, offsets) = control.run(|job| {
            let rows = self.index.sparse(queries, own, measure, keep, job)?;
            let total = rows.iter().map(Vec::len).sum();
            let (mut values, mut columns) = (Vec::with_capacity(total), Vec::with_capacity(total));
            let mut offsets = vec![0];
            for row in rows {
                job.check()?;
                values.extend(row.iter().map(|&(_, value)| value));
                columns.extend(row.iter().map(|&(column, _)| i64::from(column)));
                offsets.push(values.len() as i64);
            }
            Ok((values, columns, offsets))
        })?;
        Ok((
            values.into_pyarray(control.py()),
            columns.into_pyarray(control.py()),
            offsets.into_pyarray(control.py()),
        ))
    }
}

#[pyclass(frozen, module = "vicinal._core.similarity")]
pub struct Donors(core::Donors);

#[pymethods]
impl Donors {
    #[new]
    fn new(
        control: Control,
        forest: &Forest,
        filled: PyReadonlyArray2<f32>,
        observed: PyReadonlyArray2<f32>,
    ) -> PyResult<Self> {
        let (filled, observed) = (rows_of(&filled)?, rows_of(&observed)?);
        control.run(|job| core::Donors::new(forest.0.clone(), filled, observed, job).map(Self))
    }

    #[pyo3(signature = (control, start, observed, max_rounds, barred=None))]
    fn settle<'py>(
        &self,
        control: Control<'py>,
        start: PyReadonlyArray2<f32>,
        observed: PyReadonlyArray2<f32>,
        max_rounds: usize,
        barred: Option<PyReadonlyArray2<u8>>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (start, observed) = (queries(&start, &barred)?, rows_of(&observed)?);
        let filled = control.run(|job| self.0.settle(start, observed, max_rounds, job))?;
        Ok(matrix(
            control.py(),
            filled,
            observed.len(),
            observed.width(),
        ))
    }
}

/// "oob" or "gap", each row's draws and its weight. Without it, the measure is Eq. 2.
type MeasureArguments<'py> = (
    String,
    PyReadonlyArray2<'py, u8>,
    Option<PyReadonlyArray1<'py, f64>>,
);

fn measure_of<'a>(arguments: &'a Option<MeasureArguments>) -> PyResult<Measure<'a>> {
    let Some((kind, draws, weights)) = arguments else {
        return Ok(Measure::Plain);
    };
    let (draws, weights) = (row_major(draws)?, optional(weights)?);
    let gap = Measure::Gap { draws, weights };
    choose(kind, [("oob", Measure::OutOfBag { draws }), ("gap", gap)])
}

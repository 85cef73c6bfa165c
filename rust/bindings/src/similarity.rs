use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
};
use pyo3::prelude::*;
use vicinal_core::similarity::{self as core, Keep, Measure, Voters};

use crate::arrays::{matrix, optional, row_major};
use crate::control::{Control, InputError};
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
        py: Python<'_>,
        control: &Control,
        forest: &Forest,
        x: PyReadonlyArray2<f32>,
        classes: PyReadonlyArray1<u32>,
        weights: Option<PyReadonlyArray1<f64>>,
        barred: Option<PyReadonlyArray2<u8>>,
    ) -> PyResult<Self> {
        let (rows, classes, weights) = (
            queries(&x, &barred)?,
            row_major(&classes)?,
            optional(&weights)?,
        );
        control.run(py, |job| {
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
        py: Python<'py>,
        control: &Control,
        x: PyReadonlyArray2<f32>,
        ks: Vec<usize>,
        barred: Option<PyReadonlyArray2<u8>>,
        own: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (queries, own) = (queries(&x, &barred)?, optional(&own)?);
        let sums = control.run(py, |job| {
            self.index.class_sums(queries, own, &self.voters, &ks, job)
        })?;
        sums.into_pyarray(py)
            .reshape([queries.len(), ks.len(), self.index.forest().n_classes()])
    }

    #[pyo3(signature = (control, x, *, barred=None, kind="plain", draws=None, weights=None))]
    #[allow(clippy::too_many_arguments)]
    fn dense<'py>(
        &self,
        py: Python<'py>,
        control: &Control,
        x: PyReadonlyArray2<f32>,
        barred: Option<PyReadonlyArray2<u8>>,
        kind: &str,
        draws: Option<PyReadonlyArray2<u8>>,
        weights: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (queries, measure) = (queries(&x, &barred)?, measure(kind, &draws, &weights)?);
        let similarity = PyArray2::zeros(py, [queries.len(), self.index.n_rows()], false);
        let mut writable = similarity.readwrite();
        let out = writable.as_slice_mut()?;
        control.run(py, |job| self.index.dense(queries, measure, out, job))?;
        Ok(similarity)
    }

    #[pyo3(signature = (
        control, x, at_least, highest, *, own=None, barred=None, kind="plain", draws=None,
        weights=None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn sparse<'py>(
        &self,
        py: Python<'py>,
        control: &Control,
        x: PyReadonlyArray2<f32>,
        at_least: f64,
        highest: usize,
        own: Option<PyReadonlyArray1<u32>>,
        barred: Option<PyReadonlyArray2<u8>>,
        kind: &str,
        draws: Option<PyReadonlyArray2<u8>>,
        weights: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Csr<'py>> {
        let (queries, measure) = (queries(&x, &barred)?, measure(kind, &draws, &weights)?);
        let (own, keep) = (optional(&own)?, Keep { at_least, highest });
        let (values, columns, offsets) = control.run(py, |job| {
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
            values.into_pyarray(py),
            columns.into_pyarray(py),
            offsets.into_pyarray(py),
        ))
    }
}

#[pyclass(frozen, module = "vicinal._core.similarity")]
pub struct Donors(core::Donors);

#[pymethods]
impl Donors {
    #[new]
    fn new(
        py: Python<'_>,
        control: &Control,
        forest: &Forest,
        filled: PyReadonlyArray2<f32>,
        observed: PyReadonlyArray2<f32>,
    ) -> PyResult<Self> {
        let (filled, observed) = (
            queries(&filled, &None)?.rows,
            queries(&observed, &None)?.rows,
        );
        control.run(py, |job| {
            core::Donors::new(forest.0.clone(), filled, observed, job).map(Self)
        })
    }

    #[pyo3(signature = (control, start, observed, max_rounds, barred=None))]
    fn settle<'py>(
        &self,
        py: Python<'py>,
        control: &Control,
        start: PyReadonlyArray2<f32>,
        observed: PyReadonlyArray2<f32>,
        max_rounds: usize,
        barred: Option<PyReadonlyArray2<u8>>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (start, observed) = (queries(&start, &barred)?, queries(&observed, &None)?.rows);
        let filled = control.run(py, |job| self.0.settle(start, observed, max_rounds, job))?;
        Ok(matrix(py, filled, observed.len(), observed.width()))
    }
}

fn measure<'a>(
    kind: &str,
    draws: &'a Option<PyReadonlyArray2<u8>>,
    weights: &'a Option<PyReadonlyArray1<f64>>,
) -> PyResult<Measure<'a>> {
    match (kind, optional(draws)?) {
        ("plain", _) => Ok(Measure::Plain),
        ("oob", Some(draws)) => Ok(Measure::OutOfBag { draws }),
        ("gap", Some(draws)) => Ok(Measure::Gap {
            draws,
            weights: optional(weights)?,
        }),
        _ => Err(InputError::new_err(
            "kind is 'plain', or 'oob' or 'gap' with the draws",
        )),
    }
}

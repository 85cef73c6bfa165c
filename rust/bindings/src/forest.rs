use std::sync::Arc;

use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use vicinal_core::forest::Criterion::{Entropy, Gini};
use vicinal_core::forest::{self as core, Queries, Settings, Stored, Training};

use crate::arrays::{matrix, optional, row_major, rows_of};
use crate::control::{Control, InputError, choose};

#[pymodule(submodule)]
pub mod forest {
    #[pymodule_export]
    use super::{Forest, bootstrap_draws};
}

pub fn queries<'a>(
    x: &'a PyReadonlyArray2<f32>,
    barred: &'a Option<PyReadonlyArray2<u8>>,
) -> PyResult<Queries<'a>> {
    Ok(Queries {
        rows: rows_of(x)?,
        barred: optional(barred)?,
        order: None,
    })
}

#[pyfunction]
fn bootstrap_draws<'py>(
    control: Control<'py>,
    seed: u64,
    n_rows: usize,
    n_trees: usize,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    let draws = control.run(|job| core::bootstrap_draws(seed, n_rows, n_trees, job))?;
    Ok(matrix(control.py(), draws, n_rows, n_trees))
}

#[derive(FromPyObject)]
enum Targets<'py> {
    /// Each row's class, the number of classes, and each row's weight.
    Classes(
        PyReadonlyArray1<'py, u32>,
        usize,
        Option<PyReadonlyArray1<'py, f64>>,
    ),
    /// Numbers between 0 and 1 to regress on, and each row's weight.
    Shares(
        PyReadonlyArray1<'py, f64>,
        Option<PyReadonlyArray1<'py, f64>>,
    ),
}

/// Read from the attributes of `vicinal.forest.trees.Growth`.
#[derive(FromPyObject)]
struct Growth {
    n_trees: usize,
    max_features: usize,
    features_per_tree: usize,
    criterion: String,
    max_depth: Option<usize>,
    max_leaves: Option<usize>,
    min_leaf_rows: usize,
}

#[pyclass(frozen, module = "vicinal._core.forest")]
pub struct Forest(pub Arc<core::Forest>);

#[pymethods]
impl Forest {
    #[staticmethod]
    #[pyo3(signature = (control, x, categorical, targets, growth, seed, groups=None))]
    fn grow(
        control: Control,
        x: PyReadonlyArray2<f32>,
        categorical: Vec<bool>,
        targets: Targets,
        growth: Growth,
        seed: u64,
        groups: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Self> {
        let (rows, categorical) = (rows_of(&x)?, &categorical[..]);
        let settings = Settings {
            n_trees: growth.n_trees,
            max_features: growth.max_features,
            features_per_tree: growth.features_per_tree,
            criterion: choose(&growth.criterion, [("gini", Gini), ("entropy", Entropy)])?,
            max_depth: growth.max_depth,
            max_leaves: growth.max_leaves,
            min_leaf_rows: growth.min_leaf_rows,
            groups: optional(&groups)?.map(<[u32]>::to_vec),
            seed,
        };
        let forest = match &targets {
            Targets::Classes(classes, n_classes, weights) => {
                let training = Training {
                    rows,
                    categorical,
                    classes: row_major(classes)?,
                    n_classes: *n_classes,
                    weights: optional(weights)?,
                };
                control.run(|job| core::Forest::grow(training, &settings, job))?
            }
            Targets::Shares(shares, weights) => {
                let (shares, weights) = (row_major(shares)?, optional(weights)?);
                control.run(|job| {
                    core::Forest::grow_regression(
                        rows,
                        categorical,
                        shares,
                        weights,
                        &settings,
                        job,
                    )
                })?
            }
        };
        Ok(Self(Arc::new(forest)))
    }

    #[staticmethod]
    fn from_arrays(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        let weights = entry(arrays, "leaf_weights")?;
        let weights: PyReadonlyArray2<f32> = weights.extract()?;
        let stored = Stored {
            categorical: flags(arrays, "categorical")?,
            tree_sizes: vector(arrays, "tree_sizes")?,
            feature: vector(arrays, "feature")?,
            child: vector(arrays, "child")?,
            threshold: vector(arrays, "threshold")?,
            missing_left: flags(arrays, "missing_left")?,
            gain: vector(arrays, "gain")?,
            level_counts: vector(arrays, "level_counts")?,
            levels: vector(arrays, "levels")?,
            weights: core::LeafWeights {
                n_classes: weights.shape()[1],
                table: row_major(&weights)?.to_vec(),
                kinds: (arrays.contains("leaf_kinds")?)
                    .then(|| vector(arrays, "leaf_kinds"))
                    .transpose()?,
            },
        };
        // Outside a `Control` this would start rayon's global pool, which hangs after a fork.
        let control = Control::one_thread(arrays.py())?;
        control.run(|_| core::Forest::from_stored(stored).map(Arc::new).map(Self))
    }

    fn to_arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let stored = py.detach(|| self.0.to_stored());
        let bytes = |flags: Vec<bool>| PyArray1::from_iter(py, flags.into_iter().map(u8::from));
        let arrays = PyDict::new(py);
        arrays.set_item("categorical", bytes(stored.categorical))?;
        arrays.set_item("tree_sizes", stored.tree_sizes.into_pyarray(py))?;
        arrays.set_item("feature", stored.feature.into_pyarray(py))?;
        arrays.set_item("child", stored.child.into_pyarray(py))?;
        arrays.set_item("threshold", stored.threshold.into_pyarray(py))?;
        arrays.set_item("missing_left", bytes(stored.missing_left))?;
        arrays.set_item("gain", stored.gain.into_pyarray(py))?;
        arrays.set_item("level_counts", stored.level_counts.into_pyarray(py))?;
        arrays.set_item("levels", stored.levels.into_pyarray(py))?;
        let (n_kinds, weights) = (stored.weights.n_kinds(), stored.weights);
        arrays.set_item(
            "leaf_weights",
            matrix(py, weights.table, n_kinds, weights.n_classes),
        )?;
        if let Some(kinds) = weights.kinds {
            arrays.set_item("leaf_kinds", kinds.into_pyarray(py))?;
        }
        Ok(arrays)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyDict>,))> {
        Ok((
            py.get_type::<Self>().getattr("from_arrays")?,
            (self.to_arrays(py)?,),
        ))
    }

    #[getter]
    fn n_trees(&self) -> usize {
        self.0.n_trees()
    }

    #[getter]
    fn n_features(&self) -> usize {
        self.0.n_features()
    }

    #[getter]
    fn n_classes(&self) -> usize {
        self.0.n_classes()
    }

    #[getter]
    fn leaf_starts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_iter(py, self.0.leaf_starts().iter().map(|&start| start as i64))
    }

    #[getter]
    fn n_kinds(&self) -> usize {
        self.0.weights().n_kinds()
    }

    #[getter]
    fn leaf_weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f32>> {
        let weights = self.0.weights();
        matrix(
            py,
            weights.table.clone(),
            weights.n_kinds(),
            weights.n_classes,
        )
    }

    fn learn_leaf_values<'py>(
        &self,
        control: Control<'py>,
        x: PyReadonlyArray2<f32>,
        classes: PyReadonlyArray1<u32>,
        weights: Option<PyReadonlyArray1<f64>>,
        targets: Vec<u32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let training = Training {
            rows: rows_of(&x)?,
            categorical: self.0.categorical(),
            classes: row_major(&classes)?,
            n_classes: self.0.n_classes(),
            weights: optional(&weights)?,
        };
        let values = control.run(|job| self.0.learn_leaf_values(training, &targets, job))?;
        Ok(matrix(
            control.py(),
            values,
            self.0.n_leaves(),
            targets.len(),
        ))
    }

    fn apply<'py>(
        &self,
        control: Control<'py>,
        x: PyReadonlyArray2<f32>,
    ) -> PyResult<Bound<'py, PyArray2<i32>>> {
        let queries = Queries::from(rows_of(&x)?);
        // NumPy asks for huge pages, which saves most of the page faults.
        let leaves = PyArray2::<i32>::zeros(control.py(), [queries.len(), self.0.n_trees()], false);
        let mut writable = leaves.readwrite();
        let out = bytemuck::cast_slice_mut(writable.as_slice_mut()?);
        control.run(|job| self.0.apply(queries, out, job))?;
        Ok(leaves)
    }

    #[pyo3(signature = (control, x, values, barred=None))]
    fn leaf_means<'py>(
        &self,
        control: Control<'py>,
        x: PyReadonlyArray2<f32>,
        values: PyReadonlyArray2<f32>,
        barred: Option<PyReadonlyArray2<u8>>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let queries = queries(&x, &barred)?;
        let (width, values) = (values.shape()[1], row_major(&values)?);
        let means = control.run(|job| self.0.leaf_means(queries, values, width, job))?;
        Ok(matrix(control.py(), means, queries.len(), width))
    }
}

fn entry<'py>(arrays: &Bound<'py, PyDict>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    arrays
        .get_item(name)?
        .ok_or_else(|| InputError::new_err(format!("the array {name} is absent")))
}

fn vector<T: Element + Copy>(arrays: &Bound<'_, PyDict>, name: &str) -> PyResult<Vec<T>> {
    let array: PyReadonlyArray1<T> = entry(arrays, name)?.extract()?;
    Ok(row_major(&array)?.to_vec())
}

/// Stored as bytes: a damaged file could put any value in a NumPy bool, which Rust's may not hold.
fn flags(arrays: &Bound<'_, PyDict>, name: &str) -> PyResult<Vec<bool>> {
    Ok(vector::<u8>(arrays, name)?
        .into_iter()
        .map(|byte| byte != 0)
        .collect())
}

//! NumPy arrays in and out, without copies.

use numpy::ndarray::{Array2, Dimension, Ix2};
use numpy::{Element, IntoPyArray, PyArray2, PyReadonlyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use vicinal_core::Rows;

use crate::control::{InputError, python_error};

/// The values of an array in row-major order.
pub fn row_major<'a, T: Element, D: Dimension>(
    array: &'a PyReadonlyArray<'_, T, D>,
) -> PyResult<&'a [T]> {
    // `as_slice` alone would also accept Fortran order, and silently transpose it.
    if !array.is_c_contiguous() {
        return Err(InputError::new_err("the array must be C-contiguous"));
    }
    Ok(array.as_slice()?)
}

pub fn rows_of<'a>(x: &'a PyReadonlyArray<f32, Ix2>) -> PyResult<Rows<'a>> {
    Rows::new(row_major(x)?, x.shape()[1]).map_err(python_error)
}

/// Hands row-major values to NumPy as a matrix.
pub fn matrix<T: Element>(
    py: Python<'_>,
    values: Vec<T>,
    rows: usize,
    columns: usize,
) -> Bound<'_, PyArray2<T>> {
    Array2::from_shape_vec((rows, columns), values)
        .expect("the core returns one value for each cell")
        .into_pyarray(py)
}

/// As [`row_major`], for an argument that may be `None`.
pub fn optional<'a, T: Element, D: Dimension>(
    array: &'a Option<PyReadonlyArray<'_, T, D>>,
) -> PyResult<Option<&'a [T]>> {
    array.as_ref().map(row_major).transpose()
}

use pyo3::prelude::*;

#[pymodule(submodule)]
pub mod runtime {
    use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
    use pyo3::prelude::*;
    use vicinal_core::runtime::simd;

    use crate::arrays::row_major;
    use crate::control::python_error;

    #[pymodule_export]
    use crate::control::Settings;

    /// The start of a random stream, so that the plain-Python oracle can make the same choices.
    #[pyfunction]
    fn random_words(seed: u64, unit: u64, count: usize) -> Vec<u32> {
        vicinal_core::runtime::random::words(seed, unit, count)
    }

    #[pyfunction]
    fn extended_line<'py>(
        py: Python<'py>,
        x: PyReadonlyArray1<'py, f64>,
        knots: Vec<f64>,
        heights: Vec<f64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let x = row_major(&x)?;
        let found = py.detach(|| vicinal_core::line::extended_line(x, &knots, &heights));
        Ok(found.map_err(python_error)?.into_pyarray(py))
    }

    #[pyfunction]
    fn simd_paths() -> Vec<&'static str> {
        simd::paths()
    }

    #[pyfunction]
    fn simd_path() -> &'static str {
        simd::path()
    }

    #[pyfunction]
    fn use_simd_path(name: &str) -> PyResult<()> {
        simd::use_path(name).map_err(python_error)
    }
}

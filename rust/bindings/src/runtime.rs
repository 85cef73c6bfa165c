use pyo3::prelude::*;

#[pymodule(submodule)]
pub mod runtime {
    use pyo3::prelude::*;
    use vicinal_core::runtime::simd;

    use crate::control::python_error;

    #[pymodule_export]
    use crate::control::Control;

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

//! `vicinal._core`: one thin module for each module of the core.

use pyo3::prelude::*;

mod arrays;
mod control;
mod forest;
mod runtime;
mod similarity;

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::forest::forest;
    #[pymodule_export]
    use crate::runtime::runtime;
    #[pymodule_export]
    use crate::similarity::similarity;
}

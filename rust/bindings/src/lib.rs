//! `vicinal._core`: one thin module for each module of the core.

use pyo3::prelude::*;

mod arrays;
mod control;
mod runtime;

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::runtime::runtime;
}

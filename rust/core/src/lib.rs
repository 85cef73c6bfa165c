//! The numerical loops of vicinal. Nothing here knows of Python.
//!
//! Long-running functions take a [`runtime::Job`] and run on the rayon pool that calls them. Their
//! results depend on neither the number of threads nor the vector instructions in use.

pub mod error;
pub mod forest;
mod lbfgs;
pub mod line;
pub mod map;
pub mod network;
pub mod pairs;
mod real;
mod rows;
pub mod runtime;
pub mod similarity;

pub use error::{Error, Result};
pub use rows::Rows;

//! `vicinal._core`: one thin module for each module of the core.

use pyo3::prelude::*;

mod arrays;
mod control;
mod forest;
mod map;
mod network;
mod pairs;
mod runtime;
mod similarity;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    /// Lets `import` find the submodules, as it would a package's.
    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let loaded = module.py().import("sys")?.getattr("modules")?;
        for (name, member) in module.dict() {
            if member.is_instance_of::<PyModule>() {
                loaded.set_item(format!("vicinal._core.{name}"), member)?;
            }
        }
        Ok(())
    }

    #[pymodule_export]
    use crate::forest::forest;
    #[pymodule_export]
    use crate::map::map;
    #[pymodule_export]
    use crate::network::network;
    #[pymodule_export]
    use crate::pairs::pairs;
    #[pymodule_export]
    use crate::runtime::runtime;
    #[pymodule_export]
    use crate::similarity::similarity;
}

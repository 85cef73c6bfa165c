use pyo3::prelude::*;

#[pymodule(submodule)]
pub mod pairs {
    use numpy::{
        IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2,
        PyUntypedArrayMethods,
    };
    use pyo3::prelude::*;
    use vicinal_core::pairs::{
        self, Combine, Elutions, Kernel, Paths, Profiles, RankKnots, Reduction, Sparse,
    };

    use crate::arrays::{matrix, row_major};
    use crate::control::{Control, choose, python_error};
    use crate::forest::Forest;

    /// Row starts, columns, values and the number of columns.
    type Csr<'py> = (
        PyReadonlyArray1<'py, i64>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f32>,
        usize,
    );

    /// Profiles, the fractions of each experiment, and each protein's crowding.
    type Eluted<'py> = (
        PyReadonlyArray2<'py, f32>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f32>,
    );
    type Scored<'py> = (Bound<'py, PyArray1<f64>>, Bound<'py, PyArray2<f32>>);
    type Closest<'py> = (Bound<'py, PyArray2<u32>>, Bound<'py, PyArray2<f32>>);

    fn elutions((values, sizes, crowding): &Eluted<'_>) -> PyResult<Elutions> {
        let (sizes, crowding) = (row_major(sizes)?, row_major(crowding)?);
        Elutions::new(row_major(values)?, sizes, crowding).map_err(python_error)
    }

    fn sparse((starts, columns, values, width): &Csr<'_>) -> PyResult<Sparse> {
        let (starts, columns) = (row_major(starts)?, row_major(columns)?);
        Sparse::new(starts, columns, row_major(values)?, *width).map_err(python_error)
    }

    fn profiles(values: &PyReadonlyArray2<'_, f32>, min_overlap: usize) -> PyResult<Profiles> {
        Profiles::new(row_major(values)?, values.shape()[1], min_overlap).map_err(python_error)
    }

    #[pyclass(module = "vicinal._core.pairs")]
    struct AttributeTable(pairs::AttributeTable);

    impl AttributeTable {
        fn push(&mut self, kernel: Kernel) -> PyResult<()> {
            self.0.push(kernel).map_err(python_error)
        }
    }

    #[pymethods]
    impl AttributeTable {
        #[new]
        fn new(n_proteins: usize) -> Self {
            Self(pairs::AttributeTable::new(n_proteins))
        }

        fn add_listed(
            &mut self,
            entries: Csr<'_>,
            roles: PyReadonlyArray1<'_, u8>,
        ) -> PyResult<()> {
            let (entries, roles) = (sparse(&entries)?, row_major(&roles)?.to_vec());
            self.push(Kernel::Listed { entries, roles })
        }

        fn add_paths(
            &mut self,
            steps: Vec<Csr<'_>>,
            combine: &str,
            scales: PyReadonlyArray1<'_, f32>,
        ) -> PyResult<()> {
            let combine = choose(combine, [("sum", Combine::Sum), ("max", Combine::Max)])?;
            let steps = steps.iter().map(sparse).collect::<PyResult<_>>()?;
            let paths = Paths::new(steps, combine).map_err(python_error)?;
            let scales = row_major(&scales)?.to_vec();
            self.push(Kernel::Paths { paths, scales })
        }

        fn add_property(
            &mut self,
            values: PyReadonlyArray1<'_, f32>,
            reduction: &str,
        ) -> PyResult<()> {
            let reductions = [
                ("smaller", Reduction::Smaller),
                ("larger", Reduction::Larger),
                ("sum", Reduction::Sum),
                ("difference", Reduction::Difference),
                ("same", Reduction::Same),
            ];
            let reduction = choose(reduction, reductions)?;
            let values = row_major(&values)?.to_vec();
            self.push(Kernel::Property { values, reduction })
        }

        fn add_correlation(
            &mut self,
            values: PyReadonlyArray2<'_, f32>,
            min_overlap: usize,
            knots: Option<(PyReadonlyArray1<'_, u32>, PyReadonlyArray2<'_, f32>)>,
        ) -> PyResult<()> {
            let profiles = profiles(&values, min_overlap)?;
            let knots = knots.map(|(ranks, levels)| {
                RankKnots::new(row_major(&ranks)?, row_major(&levels)?).map_err(python_error)
            });
            let knots = knots.transpose()?;
            self.push(Kernel::Correlation { profiles, knots })
        }

        fn add_coelution(&mut self, eluted: Eluted<'_>) -> PyResult<()> {
            self.push(Kernel::Coelution(elutions(&eluted)?))
        }

        fn fill(
            &self,
            control: Control,
            first: PyReadonlyArray1<'_, u32>,
            second: PyReadonlyArray1<'_, u32>,
            mut out: PyReadwriteArray2<'_, f32>,
        ) -> PyResult<()> {
            row_major(&out)?;
            let (first, second, out) =
                (row_major(&first)?, row_major(&second)?, out.as_slice_mut()?);
            control.run(|job| self.0.fill(first, second, out, job))
        }

        fn leaf_means<'py>(
            &self,
            control: Control<'py>,
            pairs: [PyReadonlyArray1<'py, u32>; 3],
            forests: Vec<Option<(PyRef<'py, Forest>, PyReadonlyArray2<'py, f32>)>>,
            kept: Vec<usize>,
        ) -> PyResult<Scored<'py>> {
            let [first, second, folds] = &pairs;
            let pairs = (row_major(first)?, row_major(second)?, row_major(folds)?);
            let mut rules = Vec::new();
            for own in &forests {
                rules.push(match own {
                    Some((forest, values)) => Some((&*forest.0, row_major(values)?)),
                    None => None,
                });
            }
            let (scores, rows) = control.run(|job| self.0.leaf_means(pairs, &rules, &kept, job))?;
            let rows = matrix(control.py(), rows, scores.len(), kept.len());
            Ok((scores.into_pyarray(control.py()), rows))
        }
    }

    #[pyfunction]
    fn correlations(
        control: Control,
        rows: PyReadonlyArray2<'_, f32>,
        columns: PyReadonlyArray2<'_, f32>,
        min_overlap: usize,
        mut out: PyReadwriteArray2<'_, f32>,
    ) -> PyResult<()> {
        row_major(&out)?;
        let (columns, rows) = (profiles(&columns, min_overlap)?, row_major(&rows)?);
        let out = out.as_slice_mut()?;
        control.run(|job| columns.with_all(rows, out, job))
    }

    #[pyfunction]
    fn paired_correlations<'py>(
        control: Control<'py>,
        rows: PyReadonlyArray2<'py, f32>,
        columns: PyReadonlyArray2<'py, f32>,
        min_overlap: usize,
        first: PyReadonlyArray1<'py, u32>,
        second: PyReadonlyArray1<'py, u32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let (columns, rows) = (profiles(&columns, min_overlap)?, row_major(&rows)?);
        let pairs = (row_major(&first)?, row_major(&second)?);
        let found = control.run(|job| columns.with_each(rows, pairs, job))?;
        Ok(found.into_pyarray(control.py()))
    }

    #[pyfunction]
    fn correlations_at_ranks<'py>(
        control: Control<'py>,
        values: PyReadonlyArray2<'py, f32>,
        min_overlap: usize,
        ranks: PyReadonlyArray1<'py, u32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (profiles, ranks) = (profiles(&values, min_overlap)?, row_major(&ranks)?);
        let levels = control.run(|job| profiles.at_ranks(ranks, job))?;
        Ok(matrix(control.py(), levels, values.shape()[0], ranks.len()))
    }

    #[pyfunction]
    fn closest_eluting<'py>(
        control: Control<'py>,
        eluted: Eluted<'py>,
        k: usize,
        n: usize,
    ) -> PyResult<Closest<'py>> {
        let (elutions, py) = (elutions(&eluted)?, control.py());
        let (partners, scores) = control.run(|job| elutions.closest(k, n, job))?;
        Ok((matrix(py, partners, n, k), matrix(py, scores, n, k)))
    }

    #[pyfunction]
    fn best_partners<'py>(
        py: Python<'py>,
        first: PyReadonlyArray1<'py, u32>,
        second: PyReadonlyArray1<'py, u32>,
        scores: PyReadonlyArray1<'py, f64>,
        n_proteins: usize,
        k: usize,
    ) -> PyResult<Bound<'py, PyArray1<bool>>> {
        let (first, second, scores) =
            (row_major(&first)?, row_major(&second)?, row_major(&scores)?);
        py.detach(|| pairs::best_partners(first, second, scores, n_proteins, k))
            .map(|kept| kept.into_pyarray(py))
            .map_err(python_error)
    }
}

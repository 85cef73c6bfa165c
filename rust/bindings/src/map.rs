use pyo3::prelude::*;

#[pymodule(submodule)]
pub mod map {
    use numpy::{
        PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
        PyUntypedArrayMethods,
    };
    use pyo3::prelude::*;
    use vicinal_core::map::adam::{self, Step};
    use vicinal_core::map::loss::Loss;
    use vicinal_core::map::neighbors::{self, Neighbors};
    use vicinal_core::map::points::{self, Points};
    use vicinal_core::map::sampling::Sampler;
    use vicinal_core::map::sparse::{self, Landmarks, NearPairs};
    use vicinal_core::map::{cells, minimize::minimize, place as placing, ranks, tiles};
    use vicinal_core::runtime::Job;

    use crate::arrays::{matrix, row_major};
    use crate::control::{Control, InputError, python_error};

    type Given<'py> = PyReadonlyArray2<'py, f32>;
    type Floats<'py> = Bound<'py, PyArray2<f32>>;
    type Found<'py> = (Bound<'py, PyArray2<u32>>, Floats<'py>);

    fn rows_of<'a>(array: &'a Given) -> PyResult<Points<'a>> {
        Points::new(row_major(array)?, array.shape()[1]).map_err(python_error)
    }

    fn loss(relative: bool) -> Loss {
        if relative {
            Loss::Relative
        } else {
            Loss::Absolute
        }
    }

    /// Rows of rate, softening and field.
    fn steps(schedule: &Given) -> PyResult<Vec<Step>> {
        let rows = row_major(schedule)?.as_chunks().0.iter();
        Ok(rows
            .map(|&[rate, softening, field]| Step {
                rate,
                softening,
                field,
            })
            .collect())
    }

    /// A matrix that `work` fills. NumPy allocates it, since it asks for huge pages.
    fn filled<'py>(
        py: Python<'py>,
        control: &Control,
        shape: [usize; 2],
        work: impl FnOnce(&mut [f32], &Job) -> vicinal_core::Result<()> + Send,
    ) -> PyResult<Floats<'py>> {
        let array: Floats = py
            .import("numpy")?
            .call_method1("empty", (shape, "float32"))?
            .cast_into()?;
        let mut guard = array.readwrite();
        let out = guard.as_slice_mut()?;
        control.run(py, |job| work(out, job))?;
        Ok(array)
    }

    fn found(
        py: Python<'_>,
        Neighbors {
            k,
            indices,
            distances,
        }: Neighbors,
    ) -> Found<'_> {
        let rows = indices.len() / k;
        (matrix(py, indices, rows, k), matrix(py, distances, rows, k))
    }

    #[pyfunction]
    #[pyo3(signature = (control, rows, columns=None))]
    fn distances<'py>(
        py: Python<'py>,
        control: &Control,
        rows: Given,
        columns: Option<Given>,
    ) -> PyResult<Floats<'py>> {
        let (rows, columns) = (rows_of(&rows)?, columns.as_ref().map(rows_of).transpose()?);
        let shape = [rows.count(), columns.unwrap_or(rows).count()];
        filled(py, control, shape, |out, job| {
            points::distances(rows, columns, out, job)
        })
    }

    #[pyfunction]
    fn paired_distances<'py>(
        py: Python<'py>,
        control: &Control,
        rows: Given,
        columns: Given,
        first: PyReadonlyArray1<u32>,
        second: PyReadonlyArray1<u32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let first = (rows_of(&rows)?, row_major(&first)?);
        let second = (rows_of(&columns)?, row_major(&second)?);
        let found = control.run(py, |job| points::paired_distances(first, second, job))?;
        Ok(PyArray1::from_vec(py, found))
    }

    #[pyfunction]
    #[pyo3(signature = (control, distances, *, skip_diagonal))]
    fn row_ranks<'py>(
        py: Python<'py>,
        control: &Control,
        distances: Given,
        skip_diagonal: bool,
    ) -> PyResult<Floats<'py>> {
        let rows = rows_of(&distances)?;
        filled(py, control, [rows.count(), rows.dims()], |out, job| {
            ranks::by_row(rows, skip_diagonal, out, job)
        })
    }

    #[pyfunction]
    fn look_up_quantiles<'py>(
        py: Python<'py>,
        control: &Control,
        distances: Given,
        pool: PyReadonlyArray1<f32>,
        pooling: f32,
        table: PyReadonlyArray1<u8>,
    ) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let (rows, pool, table) = (rows_of(&distances)?, row_major(&pool)?, row_major(&table)?);
        let entries = control.run(py, |job| ranks::look_up(rows, (pool, pooling), table, job))?;
        Ok(matrix(py, entries, rows.count(), rows.dims()))
    }

    #[pyfunction]
    #[pyo3(signature = (control, points, k, queries=None))]
    fn nearest<'py>(
        py: Python<'py>,
        control: &Control,
        points: Given,
        k: usize,
        queries: Option<Given>,
    ) -> PyResult<Found<'py>> {
        let (points, queries) = (
            rows_of(&points)?,
            queries.as_ref().map(rows_of).transpose()?,
        );
        Ok(found(
            py,
            control.run(py, |job| neighbors::exact(points, queries, k, job))?,
        ))
    }

    #[pyfunction]
    #[pyo3(signature = (control, points, k, *, n_cells, probes, seed))]
    fn nearest_in_cells<'py>(
        py: Python<'py>,
        control: &Control,
        points: Given,
        k: usize,
        n_cells: usize,
        probes: usize,
        seed: u64,
    ) -> PyResult<Found<'py>> {
        let points = rows_of(&points)?;
        Ok(found(
            py,
            control.run(py, |job| {
                cells::search(points, k, (n_cells, probes), seed, job)
            })?,
        ))
    }

    #[pyfunction]
    #[pyo3(signature = (control, distances, k, *, skip_diagonal))]
    fn least_in_rows<'py>(
        py: Python<'py>,
        control: &Control,
        distances: Given,
        k: usize,
        skip_diagonal: bool,
    ) -> PyResult<Found<'py>> {
        let rows = rows_of(&distances)?;
        Ok(found(
            py,
            control.run(py, |job| neighbors::among(rows, k, skip_diagonal, job))?,
        ))
    }

    #[pyfunction]
    fn descend_sparse<'py>(
        py: Python<'py>,
        control: &Control,
        start: Given,
        schedule: Given,
        near: (
            PyReadonlyArray1<i64>,
            PyReadonlyArray1<u32>,
            PyReadonlyArray1<f32>,
            f32,
        ),
        far: (PyReadonlyArray1<u32>, PyReadonlyArray2<u8>, f32, f32),
    ) -> PyResult<Floats<'py>> {
        let near = NearPairs {
            starts: row_major(&near.0)?,
            others: row_major(&near.1)?,
            weights: row_major(&near.2)?,
            softening: near.3,
        };
        let landmarks = Landmarks {
            points: row_major(&far.0)?,
            weights: row_major(&far.1)?,
            unit: far.2,
            softening: far.3,
        };
        let (mut y, schedule) = (
            map_of(&start, near.starts.len().saturating_sub(1))?,
            steps(&schedule)?,
        );
        control.run(py, |job| {
            sparse::descend(&mut y, near, landmarks, &schedule, job)
        })?;
        Ok(like(py, y, &start))
    }

    #[pyfunction]
    #[pyo3(signature = (control, embedding, anchors, targets, weights, *, relative, softening, starts))]
    #[expect(clippy::too_many_arguments)]
    fn place<'py>(
        py: Python<'py>,
        control: &Control,
        embedding: Given,
        anchors: Option<PyReadonlyArray2<u32>>,
        targets: Given,
        weights: Option<Given>,
        relative: bool,
        softening: f32,
        starts: usize,
    ) -> PyResult<Floats<'py>> {
        let map = rows_of(&embedding)?;
        let ties = placing::Ties {
            anchors: anchors.as_ref().map(row_major).transpose()?,
            targets: rows_of(&targets)?,
            weights: weights.as_ref().map(row_major).transpose()?,
            loss: loss(relative),
            softening,
        };
        let y = control.run(py, |job| placing::place(map, ties, starts, job))?;
        Ok(like(py, y, &embedding))
    }

    fn map_of(array: &Given, n: usize) -> PyResult<Vec<f32>> {
        if rows_of(array)?.count() != n {
            return Err(InputError::new_err(format!("the map must have {n} rows")));
        }
        Ok(row_major(array)?.to_vec())
    }

    /// `values` in rows as wide as those of `model`.
    fn like<'py>(py: Python<'py>, values: Vec<f32>, model: &Given) -> Floats<'py> {
        let (size, dims) = (values.len(), model.shape()[1]);
        matrix(py, values, size / dims, dims)
    }

    /// Q over all pairs, and the ways of lowering or sampling it.
    #[pyclass(frozen, module = "vicinal._core.map")]
    struct Energy(tiles::Tiles);

    #[pymethods]
    impl Energy {
        #[new]
        #[pyo3(signature = (control, targets, weights, *, relative, seed))]
        fn new(
            py: Python,
            control: &Control,
            targets: Given,
            weights: Option<Given>,
            relative: bool,
            seed: u64,
        ) -> PyResult<Self> {
            let (n, targets) = (targets.shape()[0], row_major(&targets)?);
            let weights = weights.as_ref().map(row_major).transpose()?;
            let pack =
                |job: &Job| tiles::Tiles::new(n, targets, weights, loss(relative), seed, job);
            control.run(py, pack).map(Self)
        }

        fn evaluate<'py>(
            &self,
            py: Python<'py>,
            control: &Control,
            at: Given,
            softening: f32,
        ) -> PyResult<(f64, Floats<'py>)> {
            let y = map_of(&at, self.0.len())?;
            let mut gradient = vec![0.0; y.len()];
            let value = control.run(py, |_| self.0.evaluate(&y, softening, &mut gradient))?;
            Ok((value, like(py, gradient, &at)))
        }

        #[pyo3(signature = (control, start, schedule, *, rounds))]
        fn descend<'py>(
            &self,
            py: Python<'py>,
            control: &Control,
            start: Given,
            schedule: Given,
            rounds: usize,
        ) -> PyResult<Floats<'py>> {
            let (mut y, schedule) = (map_of(&start, self.0.len())?, steps(&schedule)?);
            control.run(py, |job| {
                let stiffness = match schedule.iter().rfind(|step| step.field > 0.0) {
                    Some(step) => self.0.stiffness(&y, step.softening),
                    None => vec![0.0; self.0.len()],
                };
                let gradient = |step, softening, y: &[f32], out: &mut [f32]| {
                    self.0.estimate(y, softening, (step, rounds), out)
                };
                adam::descend(&mut y, &stiffness, &schedule, gradient, job)
            })?;
            Ok(like(py, y, &start))
        }

        #[pyo3(signature = (control, start, softening, *, passes, tolerance))]
        fn minimize<'py>(
            &self,
            py: Python<'py>,
            control: &Control,
            start: Given,
            softening: f32,
            passes: usize,
            tolerance: f64,
        ) -> PyResult<(f64, Floats<'py>)> {
            let mut y = map_of(&start, self.0.len())?;
            let value = control.run(py, |job| {
                let stiffness = self.0.stiffness(&y, softening);
                let energy = |y: &[f32], out: &mut [f32]| self.0.evaluate(y, softening, out);
                minimize(&mut y, &stiffness, (passes, tolerance), energy, job)
            })?;
            Ok((value, like(py, y, &start)))
        }

        /// The last map, the kept maps one below the other, and the acceptance rate.
        #[pyo3(signature = (control, start, softening, temperatures, *, leaps, draws, spacing, seed))]
        #[expect(clippy::too_many_arguments)]
        fn sample<'py>(
            &self,
            py: Python<'py>,
            control: &Control,
            start: Given,
            softening: f32,
            temperatures: PyReadonlyArray1<f64>,
            leaps: usize,
            draws: usize,
            spacing: usize,
            seed: u64,
        ) -> PyResult<(Floats<'py>, Floats<'py>, f64)> {
            let mut y = map_of(&start, self.0.len())?;
            let sampler = Sampler {
                leaps,
                temperatures: row_major(&temperatures)?,
                draws,
                spacing,
                seed,
            };
            let chain = control.run(py, |job| {
                let masses = self.0.stiffness(&y, softening);
                sampler.run(
                    &mut y,
                    &masses,
                    |y, out| self.0.evaluate(y, softening, out),
                    job,
                )
            })?;
            Ok((
                like(py, y, &start),
                like(py, chain.draws, &start),
                chain.acceptance,
            ))
        }
    }
}

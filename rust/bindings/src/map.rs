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
    use vicinal_core::map::points;
    use vicinal_core::map::sampling::Sampler;
    use vicinal_core::map::sparse::{self, Landmarks, NearPairs};
    use vicinal_core::map::{cells, minimize::minimize, place as placing, ranks, tiles};
    use vicinal_core::runtime::Job;

    use crate::arrays::{matrix, optional, row_major, rows_of};
    use crate::control::{Control, InputError};

    type Given<'py> = PyReadonlyArray2<'py, f32>;
    type Floats<'py> = Bound<'py, PyArray2<f32>>;
    type Found<'py> = (Bound<'py, PyArray2<u32>>, Floats<'py>);

    /// The rows of a matrix that has some: the map's loops take that for granted.
    fn points_of<'a>(array: &'a Given) -> PyResult<vicinal_core::Rows<'a>> {
        if array.is_empty() {
            return Err(InputError::new_err("the matrix holds no values"));
        }
        rows_of(array)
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
        control: &Control<'py>,
        shape: [usize; 2],
        work: impl FnOnce(&mut [f32], &Job) -> vicinal_core::Result<()> + Send,
    ) -> PyResult<Floats<'py>> {
        let array: Floats = control
            .py()
            .import("numpy")?
            .call_method1("empty", (shape, "float32"))?
            .cast_into()?;
        let mut guard = array.readwrite();
        let out = guard.as_slice_mut()?;
        control.run(|job| work(out, job))?;
        Ok(array)
    }

    /// The indices and distances that `search` finds.
    fn found<'py>(
        control: &Control<'py>,
        search: impl FnOnce(&Job) -> vicinal_core::Result<Neighbors> + Send,
    ) -> PyResult<Found<'py>> {
        let (py, all) = (control.py(), control.run(search)?);
        let rows = all.indices.len() / all.k;
        let indices = matrix(py, all.indices, rows, all.k);
        Ok((indices, matrix(py, all.distances, rows, all.k)))
    }

    #[pyfunction]
    #[pyo3(signature = (control, rows, columns=None))]
    fn distances<'py>(
        control: Control<'py>,
        rows: Given,
        columns: Option<Given>,
    ) -> PyResult<Floats<'py>> {
        let (rows, columns) = (
            points_of(&rows)?,
            columns.as_ref().map(points_of).transpose()?,
        );
        let shape = [rows.len(), columns.unwrap_or(rows).len()];
        filled(&control, shape, |out, job| {
            points::distances(rows, columns, out, job)
        })
    }

    #[pyfunction]
    fn paired_distances<'py>(
        control: Control<'py>,
        rows: Given,
        columns: Given,
        first: PyReadonlyArray1<u32>,
        second: PyReadonlyArray1<u32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let first = (points_of(&rows)?, row_major(&first)?);
        let second = (points_of(&columns)?, row_major(&second)?);
        let found = control.run(|job| points::paired_distances(first, second, job))?;
        Ok(PyArray1::from_vec(control.py(), found))
    }

    #[pyfunction]
    #[pyo3(signature = (control, distances, *, skip_diagonal))]
    fn row_ranks<'py>(
        control: Control<'py>,
        distances: Given,
        skip_diagonal: bool,
    ) -> PyResult<Floats<'py>> {
        let rows = points_of(&distances)?;
        filled(&control, [rows.len(), rows.width()], |out, job| {
            ranks::by_row(rows, skip_diagonal, out, job)
        })
    }

    #[pyfunction]
    fn look_up_quantiles<'py>(
        control: Control<'py>,
        distances: Given,
        pool: PyReadonlyArray1<f32>,
        pooling: f32,
        table: PyReadonlyArray1<u8>,
    ) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let (rows, pool, table) = (
            points_of(&distances)?,
            row_major(&pool)?,
            row_major(&table)?,
        );
        let entries = control.run(|job| ranks::look_up(rows, (pool, pooling), table, job))?;
        Ok(matrix(control.py(), entries, rows.len(), rows.width()))
    }

    #[pyfunction]
    #[pyo3(signature = (control, points, k, queries=None))]
    fn nearest<'py>(
        control: Control<'py>,
        points: Given,
        k: usize,
        queries: Option<Given>,
    ) -> PyResult<Found<'py>> {
        let points = points_of(&points)?;
        let queries = queries.as_ref().map(points_of).transpose()?;
        found(&control, |job| neighbors::exact(points, queries, k, job))
    }

    #[pyfunction]
    #[pyo3(signature = (control, points, k, *, n_cells, probes, seed))]
    fn nearest_in_cells<'py>(
        control: Control<'py>,
        points: Given,
        k: usize,
        n_cells: usize,
        probes: usize,
        seed: u64,
    ) -> PyResult<Found<'py>> {
        let points = points_of(&points)?;
        found(&control, |job| {
            cells::search(points, k, (n_cells, probes), seed, job)
        })
    }

    #[pyfunction]
    #[pyo3(signature = (control, distances, k, *, skip_diagonal))]
    fn least_in_rows<'py>(
        control: Control<'py>,
        distances: Given,
        k: usize,
        skip_diagonal: bool,
    ) -> PyResult<Found<'py>> {
        let rows = points_of(&distances)?;
        found(&control, |job| {
            neighbors::among(rows, k, skip_diagonal, job)
        })
    }

    #[pyfunction]
    fn descend_sparse<'py>(
        control: Control<'py>,
        start: Given<'py>,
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
        let mut y = map_of(&start, near.starts.len().saturating_sub(1))?;
        let schedule = steps(&schedule)?;
        control.run(|job| sparse::descend(&mut y, near, landmarks, &schedule, job))?;
        Ok(like(y, &start))
    }

    #[pyfunction]
    #[pyo3(signature = (control, embedding, anchors, targets, weights, *, relative, softening, starts))]
    #[expect(clippy::too_many_arguments)]
    fn place<'py>(
        control: Control<'py>,
        embedding: Given<'py>,
        anchors: Option<PyReadonlyArray2<u32>>,
        targets: Given,
        weights: Option<Given>,
        relative: bool,
        softening: f32,
        starts: usize,
    ) -> PyResult<Floats<'py>> {
        let map = points_of(&embedding)?;
        let ties = placing::Ties {
            anchors: optional(&anchors)?,
            targets: points_of(&targets)?,
            weights: optional(&weights)?,
            loss: loss(relative),
            softening,
        };
        let y = control.run(|job| placing::place(map, ties, starts, job))?;
        Ok(like(y, &embedding))
    }

    fn map_of(array: &Given, n: usize) -> PyResult<Vec<f32>> {
        if points_of(array)?.len() != n {
            return Err(InputError::new_err(format!("the map must have {n} rows")));
        }
        Ok(row_major(array)?.to_vec())
    }

    /// `values` in rows as wide as those of `model`.
    fn like<'py>(values: Vec<f32>, model: &Given<'py>) -> Floats<'py> {
        let (size, dims) = (values.len(), model.shape()[1]);
        matrix(model.py(), values, size / dims, dims)
    }

    /// Q over all pairs, and the ways of lowering or sampling it.
    #[pyclass(frozen, module = "vicinal._core.map")]
    struct Energy(tiles::Tiles);

    #[pymethods]
    impl Energy {
        #[new]
        #[pyo3(signature = (control, targets, weights, *, relative, seed))]
        fn new(
            control: Control,
            targets: Given,
            weights: Option<Given>,
            relative: bool,
            seed: u64,
        ) -> PyResult<Self> {
            let (n, targets) = (targets.shape()[0], row_major(&targets)?);
            let weights = optional(&weights)?;
            let pack =
                |job: &Job| tiles::Tiles::new(n, targets, weights, loss(relative), seed, job);
            control.run(pack).map(Self)
        }

        fn evaluate<'py>(
            &self,
            control: Control<'py>,
            at: Given<'py>,
            softening: f32,
        ) -> PyResult<(f64, Floats<'py>)> {
            let y = map_of(&at, self.0.len())?;
            let mut gradient = vec![0.0; y.len()];
            let value = control.run(|_| self.0.evaluate(&y, softening, &mut gradient))?;
            Ok((value, like(gradient, &at)))
        }

        #[pyo3(signature = (control, start, schedule, *, rounds))]
        fn descend<'py>(
            &self,
            control: Control<'py>,
            start: Given<'py>,
            schedule: Given,
            rounds: usize,
        ) -> PyResult<Floats<'py>> {
            let (mut y, schedule) = (map_of(&start, self.0.len())?, steps(&schedule)?);
            control.run(|job| {
                let stiffness = match schedule.iter().rfind(|step| step.field > 0.0) {
                    Some(step) => self.0.stiffness(&y, step.softening),
                    None => vec![0.0; self.0.len()],
                };
                let gradient = |step, softening, y: &[f32], out: &mut [f32]| {
                    self.0.estimate(y, softening, (step, rounds), out)
                };
                adam::descend(&mut y, &stiffness, &schedule, gradient, job)
            })?;
            Ok(like(y, &start))
        }

        #[pyo3(signature = (control, start, softening, *, passes, tolerance))]
        fn minimize<'py>(
            &self,
            control: Control<'py>,
            start: Given<'py>,
            softening: f32,
            passes: usize,
            tolerance: f64,
        ) -> PyResult<(f64, Floats<'py>)> {
            let mut y = map_of(&start, self.0.len())?;
            let value = control.run(|job| {
                let stiffness = self.0.stiffness(&y, softening);
                let energy = |y: &[f32], out: &mut [f32]| self.0.evaluate(y, softening, out);
                minimize(&mut y, &stiffness, (passes, tolerance), energy, job)
            })?;
            Ok((value, like(y, &start)))
        }

        /// The last map, the kept maps one below the other, and the acceptance rate.
        #[pyo3(signature = (control, start, softening, temperatures, *, leaps, draws, spacing, seed))]
        #[expect(clippy::too_many_arguments)]
        fn sample<'py>(
            &self,
            control: Control<'py>,
            start: Given<'py>,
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
            let chain = control.run(|job| {
                let masses = self.0.stiffness(&y, softening);
                sampler.run(
                    &mut y,
                    &masses,
                    |y, out| self.0.evaluate(y, softening, out),
                    job,
                )
            })?;
            Ok((like(y, &start), like(chain.draws, &start), chain.acceptance))
        }
    }
}

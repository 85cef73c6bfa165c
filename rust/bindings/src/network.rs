use pyo3::prelude::*;

#[pymodule(submodule)]
pub mod network {
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
    use pyo3::prelude::*;
    use pyo3::types::PyDict;
    use vicinal_core::network::fit::{Fit, Request};
    use vicinal_core::network::sample::{Method, Schedule};
    use vicinal_core::network::search::Found;
    use vicinal_core::network::{
        self as core, Graph, Hubs, Inverse, Modules, Precision, Prior, Problem, Topology,
    };

    use crate::arrays::{matrix, row_major};
    use crate::control::{Control, InputError, python_error};

    type Edges<'py> = PyReadonlyArray2<'py, i64>;
    type Dict<'py> = Bound<'py, PyDict>;

    /// Read from the attributes of `vicinal.network.problem.Problem`.
    #[derive(FromPyObject)]
    struct ProblemArguments<'py> {
        correlation: PyReadonlyArray2<'py, f64>,
        n_samples: f64,
        edge_cost: f64,
        inverse: String,
        tol: f64,
        prior: PriorArguments<'py>,
    }

    /// Read from the attributes of `vicinal.network.prior.PriorTerms`.
    #[derive(FromPyObject)]
    struct PriorArguments<'py> {
        density: Option<f64>,
        learn_hubs: bool,
        concentration: Option<f64>,
        degree_penalty: f64,
        max_degree: usize,
        triangles: f64,
        trees: f64,
        learn_modules: bool,
        modules: Option<Vec<usize>>,
        pairs: Edges<'py>,
        log_odds: PyReadonlyArray1<'py, f64>,
    }

    #[derive(FromPyObject)]
    #[pyo3(from_item_all)]
    struct SamplerArguments {
        method: String,
        chains: usize,
        warm_up: usize,
        sweeps: usize,
        max_sweeps: usize,
        target_r_hat: f64,
        seed: u64,
        steps: usize,
        relax: bool,
        slab: Option<f64>,
    }

    impl ProblemArguments<'_> {
        fn read(&self) -> PyResult<(Problem<'_>, Prior)> {
            let size = side(&self.correlation)?;
            let problem = Problem {
                correlation: row_major(&self.correlation)?,
                size,
                samples: self.n_samples,
                edge_cost: self.edge_cost,
                inverse: match self.inverse.as_str() {
                    "jacobi" => Inverse::Jacobi,
                    _ => Inverse::LowRank,
                },
                tolerance: self.tol,
            };
            Ok((problem, self.prior.read(size)?))
        }
    }

    impl PriorArguments<'_> {
        fn read(&self, size: usize) -> PyResult<Prior> {
            let mut pairs = vec![Vec::new(); size];
            for ((i, j), &odds) in ends(&self.pairs, size)?.zip(row_major(&self.log_odds)?) {
                pairs[i].push((j, odds));
                pairs[j].push((i, odds));
            }
            for row in &mut pairs {
                row.sort_by_key(|entry| entry.0);
            }
            Ok(Prior {
                density: self.density,
                hubs: match self.concentration {
                    Some(concentration) => Hubs::Concentration(concentration),
                    None if self.learn_hubs => Hubs::Learned,
                    None => Hubs::None,
                },
                degree_penalty: self.degree_penalty,
                max_degree: self.max_degree,
                triangles: self.triangles,
                trees: self.trees,
                modules: match &self.modules {
                    Some(labels) => Modules::Given(labels.clone()),
                    None if self.learn_modules => Modules::Learned,
                    None => Modules::None,
                },
                pairs,
            })
        }
    }

    fn side(square: &PyReadonlyArray2<f64>) -> PyResult<usize> {
        match *square.shape() {
            [rows, columns] if rows == columns && rows > 0 => Ok(rows),
            _ => Err(InputError::new_err("the matrix must be square")),
        }
    }

    fn ends<'a>(edges: &'a Edges, size: usize) -> PyResult<impl Iterator<Item = (usize, usize)>> {
        let ends: &'a [i64] = row_major(edges)?;
        if ends.iter().any(|end| !(0..size as i64).contains(end)) {
            return Err(InputError::new_err("an edge's end is out of range"));
        }
        let pairs = ends.as_chunks().0.iter();
        Ok(pairs.map(|&[i, j]| (i as usize, j as usize)))
    }

    fn graph(edges: &Edges, size: usize) -> PyResult<Graph> {
        Graph::from_edges(size, ends(edges, size)?).map_err(python_error)
    }

    fn fit_dict<'py>(
        py: Python<'py>,
        problem: &Problem,
        topology: &Topology,
        fit: Fit,
    ) -> PyResult<Dict<'py>> {
        let graph = topology.graph();
        let ends = graph.edges().flat_map(|(i, j)| [i as i64, j as i64]);
        let couplings = graph.edges().map(|(i, j)| fit.precision.get(i, j));
        let result = PyDict::new(py);
        result.set_item(
            "inner_edges",
            matrix(py, ends.collect(), graph.edge_count(), 2),
        )?;
        result.set_item("couplings", Vec::from_iter(couplings).into_pyarray(py))?;
        result.set_item("diagonal", fit.precision.diagonal.into_pyarray(py))?;
        result.set_item("misfit", fit.misfit)?;
        result.set_item("energy", problem.energy(fit.misfit, topology))?;
        result.set_item("modules", topology.modules())?;
        result.set_item("n_iter", fit.iterations)?;
        result.set_item("converged", fit.converged)?;
        Ok(result)
    }

    fn found_pair<'py>(
        py: Python<'py>,
        problem: &Problem,
        found: Found,
    ) -> PyResult<(Dict<'py>, Bound<'py, PyAny>)> {
        let scores = matrix(py, found.scores, problem.size, problem.size);
        let fit = fit_dict(py, problem, &found.topology, found.fit)?;
        Ok((fit, scores.into_any()))
    }

    #[pyfunction]
    fn fit<'py>(
        control: Control<'py>,
        problem: ProblemArguments,
        edges: Edges,
    ) -> PyResult<Dict<'py>> {
        let (problem, prior) = problem.read()?;
        let topology = Topology::new(&prior, graph(&edges, problem.size)?);
        let request = Request::new(None, problem.tolerance).precision_only();
        let fit = control.run(|job| core::fit::fit(&problem, topology.graph(), request, job))?;
        fit_dict(control.py(), &problem, &topology, fit)
    }

    #[pyfunction]
    fn greedy<'py>(
        control: Control<'py>,
        problem: ProblemArguments,
        start: Edges,
        full_limit: Option<usize>,
    ) -> PyResult<(Dict<'py>, Bound<'py, PyAny>)> {
        let (problem, prior) = problem.read()?;
        let start = Topology::starting(&prior, graph(&start, problem.size)?.edges());
        let found = control.run(|job| core::search::greedy(&problem, start, full_limit, job))?;
        found_pair(control.py(), &problem, found)
    }

    #[pyfunction]
    fn anneal<'py>(
        control: Control<'py>,
        problem: ProblemArguments,
        start: Edges,
        chains: usize,
        sweeps: usize,
        seed: u64,
    ) -> PyResult<(Dict<'py>, Bound<'py, PyAny>, Vec<f64>)> {
        let (problem, prior) = problem.read()?;
        let start = Topology::starting(&prior, graph(&start, problem.size)?.edges());
        let (found, acceptance) =
            control.run(|job| core::search::anneal(&problem, start, chains, sweeps, seed, job))?;
        let (fit, scores) = found_pair(control.py(), &problem, found)?;
        Ok((fit, scores, acceptance))
    }

    #[pyfunction]
    fn sample<'py>(
        control: Control<'py>,
        problem: ProblemArguments,
        start: Edges,
        sampler: SamplerArguments,
    ) -> PyResult<(Vec<Dict<'py>>, f64)> {
        let (problem, prior) = problem.read()?;
        let (size, start) = (problem.size, graph(&start, problem.size)?);
        let method = match sampler.method.as_str() {
            "metropolis" => Method::Metropolis,
            "hybrid" => Method::Hybrid {
                steps: sampler.steps,
                relax: sampler.relax,
            },
            _ => Method::Gibbs { slab: sampler.slab },
        };
        let schedule = Schedule {
            chains: sampler.chains,
            warm_up: sampler.warm_up,
            sweeps: sampler.sweeps,
            max_sweeps: sampler.max_sweeps,
            target_r_hat: sampler.target_r_hat,
            seed: sampler.seed,
        };
        let (traces, r_hat) = control
            .run(|job| core::sample::run(&problem, &prior, &start, method, schedule, job))?;
        let chains = traces.into_iter().map(|trace| {
            let chain = PyDict::new(control.py());
            let probabilities = trace
                .probabilities
                .map(|p| matrix(control.py(), p, size, size));
            chain.set_item("edge_counts", trace.edge_counts.into_pyarray(control.py()))?;
            chain.set_item("edges", trace.edges.into_pyarray(control.py()))?;
            chain.set_item("probabilities", probabilities)?;
            chain.set_item("acceptance", trace.acceptance)?;
            Ok(chain)
        });
        Ok((chains.collect::<PyResult<_>>()?, r_hat))
    }

    #[pyfunction]
    fn jacobi<'py>(
        control: Control<'py>,
        precision: PyReadonlyArray2<f64>,
        start: PyReadonlyArray2<f64>,
        tolerance: f64,
    ) -> PyResult<(Bound<'py, PyAny>, usize)> {
        let size = side(&precision)?;
        if side(&start)? != size {
            return Err(InputError::new_err("the start has another shape"));
        }
        let (dense, mut covariance) = (row_major(&precision)?, row_major(&start)?.to_vec());
        let steps = control.run(|job| {
            let mut sparse = Precision::from_diagonal(vec![0.0; size]);
            for (i, row) in dense.chunks(size).enumerate() {
                for j in (i..size).filter(|&j| row[j] != 0.0) {
                    sparse.add(i, j, row[j]);
                }
            }
            core::jacobi::refine(&sparse, &mut covariance, tolerance, job)
        })?;
        Ok((
            matrix(control.py(), covariance, size, size).into_any(),
            steps,
        ))
    }
}

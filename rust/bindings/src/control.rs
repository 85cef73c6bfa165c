//! Runs core work on a private pool, without the GIL, while Python's signals are watched.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use vicinal_core::Error;
use vicinal_core::runtime::Job;

pyo3::import_exception!(vicinal.errors, InputError);
pyo3::import_exception!(vicinal.errors, NoMaximumError);

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How to run one call: on how many threads, and whom to tell of its progress.
#[pyclass(frozen, name = "Control", module = "vicinal._core.runtime")]
pub struct Settings {
    #[pyo3(get)]
    threads: usize,
    on_progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Settings {
    #[new]
    #[pyo3(signature = (threads, on_progress=None))]
    pub fn new(threads: usize, on_progress: Option<Py<PyAny>>) -> Self {
        Self {
            threads: threads.max(1),
            on_progress,
        }
    }
}

/// The first argument of every long call. It also stands for the caller's hold on Python.
#[derive(FromPyObject)]
pub struct Control<'py>(pub Bound<'py, Settings>);

impl<'py> Control<'py> {
    pub fn one_thread(py: Python<'py>) -> PyResult<Self> {
        Bound::new(py, Settings::new(1, None)).map(Self)
    }

    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    /// Runs `work` to its end, or until a signal handler or the progress callback raises.
    pub fn run<T: Send>(
        &self,
        work: impl FnOnce(&Job) -> vicinal_core::Result<T> + Send,
    ) -> PyResult<T> {
        let (py, settings) = (self.py(), self.0.get());
        let pool = pool(py, settings.threads)?;
        let job = &Job::default();
        let outcome = py.detach(|| {
            pool.in_place_scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                scope.spawn(move |_| drop(sender.send(work(job))));
                loop {
                    match receiver.recv_timeout(POLL_INTERVAL) {
                        Ok(result) => return result.map_err(python_error),
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(|py| settings.poll(py, job))
                                .inspect_err(|_| job.cancel())?
                        }
                        // The work panicked; the scope passes that panic on as it closes.
                        Err(RecvTimeoutError::Disconnected) => {
                            return Err(python_error(Error::Cancelled));
                        }
                    }
                }
            })
        })?;
        settings.poll(py, job)?;
        Ok(outcome)
    }
}

impl Settings {
    fn poll(&self, py: Python<'_>, job: &Job) -> PyResult<()> {
        py.check_signals()?;
        if let Some(on_progress) = &self.on_progress {
            on_progress.call1(py, job.progress())?;
        }
        Ok(())
    }
}

pub fn python_error(error: Error) -> PyErr {
    match error {
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        Error::NoMaximum => NoMaximumError::new_err(error.to_string()),
        Error::Invalid(_) | Error::NoInverse => InputError::new_err(error.to_string()),
    }
}

/// The variant that Python means by `name`.
pub fn choose<T, const N: usize>(name: &str, choices: [(&str, T); N]) -> PyResult<T> {
    let chosen = choices.into_iter().find(|(own, _)| *own == name);
    let unknown = || InputError::new_err(format!("{name:?} is not among the choices"));
    Ok(chosen.ok_or_else(unknown)?.1)
}

/// Starting threads would double the cost of a small call, so the pools last used are kept.
const KEPT_POOLS: usize = 3;

struct KeptPool {
    process: u32,
    pool: Arc<ThreadPool>,
}

/// Holding the GIL keeps a fork from finding the lock taken.
fn pool(_gil: Python<'_>, threads: usize) -> PyResult<Arc<ThreadPool>> {
    static KEPT: Mutex<Vec<KeptPool>> = Mutex::new(Vec::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if kept.iter().any(|kept| kept.process != process) {
        // A forked child has none of its parent's threads: even dropping their pool could block.
        std::mem::forget(std::mem::take(&mut *kept));
    }
    if let Some(kept) = kept
        .iter()
        .find(|kept| kept.pool.current_num_threads() == threads)
    {
        return Ok(kept.pool.clone());
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .map(Arc::new)
        .map_err(|error| PyOSError::new_err(format!("cannot start {threads} threads: {error}")))?;
    kept.insert(
        0,
        KeptPool {
            process,
            pool: pool.clone(),
        },
    );
    kept.truncate(KEPT_POOLS);
    Ok(pool)
}

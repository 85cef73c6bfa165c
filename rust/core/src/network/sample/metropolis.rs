//! Metropolis-Hastings on edge sets, with the target exp(-H(E) / temperature).

use super::proposal::Proposal;
use super::{Chain, State, Tally};
use crate::network::algebra::{Deferred, Mark};
use crate::network::fit::scaling::{Fitted, Scaling};
use crate::network::fit::{Request, fit};
use crate::network::{Inverse, Precision, Problem, Topology};
use crate::runtime::{Job, random::Stream};
use crate::{Error, Result};

const REFIT_TOLERANCE: f64 = 2e-5;

pub struct Metropolis<'a> {
    pub temperature: f64,
    state: State<'a>,
    misfit: f64,
    fitted: Fitted,
    proposal: Proposal,
    /// M before the flip on trial.
    previous: Precision,
}

impl<'a> Metropolis<'a> {
    pub fn new(
        problem: &'a Problem,
        topology: Topology<'a>,
        random: Stream,
        job: &Job,
    ) -> Result<Self> {
        let (mut state, misfit) = State::new(problem, topology, random, job)?;
        Ok(Self {
            temperature: 1.0,
            fitted: on_edges(&state.precision, &state.covariance.flatten()),
            state,
            misfit,
            proposal: Proposal::default(),
            previous: Precision::default(),
        })
    }

    pub fn into_topology(self) -> Topology<'a> {
        self.state.topology
    }

    fn visit(&mut self, i: usize, job: &Job) -> Result<()> {
        let (problem, state) = (self.state.problem, &mut self.state);
        state.covariance.settle();
        self.proposal.weigh(state, i, self.temperature)?;
        let Some(j) = self.proposal.draw(&mut state.random) else {
            return Ok(());
        };
        let forward = self.proposal.log_probability(j);
        let edge_weight = state.topology.log_odds(i, j) - problem.edge_cost;
        let adding = state.topology.flip(i, j);

        self.previous.copy_from(&state.precision);
        let (mark, mut fitted) = (state.covariance.mark(), self.fitted.clone());
        let mut scaling = Scaling {
            problem,
            precision: &mut state.precision,
            covariance: &mut state.covariance,
            fitted: &mut fitted,
        };
        let quick = problem.inverse == Inverse::LowRank;
        let (misfit, undo) = match quick.then(|| scaling.flip(i, j, adding)).flatten() {
            Some(change) => (self.misfit + change, Undo::RollBack(mark)),
            None => {
                state.covariance.roll_back(mark);
                let covariance = state.covariance.flatten();
                let request = Request {
                    warm: Some((&self.previous, &covariance)),
                    ..Request::new(None, REFIT_TOLERANCE)
                };
                let refit = fit(problem, state.topology.graph(), request, job)?;
                fitted = on_edges(&refit.precision, &refit.covariance);
                state.precision = refit.precision;
                let new = Deferred::from_dense(problem.size, &refit.covariance);
                let old = std::mem::replace(&mut state.covariance, new);
                (refit.misfit, Undo::Restore(old))
            }
        };

        let fall = problem.samples / 2.0 * (self.misfit - misfit)
            + if adding { edge_weight } else { -edge_weight };
        self.proposal.weigh(state, i, self.temperature)?;
        let hastings = self.proposal.log_probability(j) - forward;
        let accepted = state.accepts(fall / self.temperature + hastings);
        if state.tally.record(accepted) {
            (self.misfit, self.fitted) = (misfit, fitted);
            return Ok(());
        }
        state.topology.flip(i, j);
        std::mem::swap(&mut state.precision, &mut self.previous);
        match undo {
            Undo::RollBack(mark) => state.covariance.roll_back(mark),
            Undo::Restore(old) => state.covariance = old,
        }
        Ok(())
    }
}

enum Undo {
    RollBack(Mark),
    Restore(Deferred),
}

fn on_edges(precision: &Precision, covariance: &[f64]) -> Fitted {
    let entry = |(i, j, _)| (i, j, covariance[i * precision.size() + j]);
    precision.couplings().map(entry).collect()
}

impl Chain for Metropolis<'_> {
    fn sweep(&mut self, job: &Job) -> Result<()> {
        for node in 0..self.state.problem.size {
            job.check()?;
            self.visit(node, job)?;
        }
        let state = &mut self.state;
        if state.finish_sweep(job)? {
            let misfit = state.precision.misfit(state.problem, job)?;
            self.misfit = misfit.ok_or(Error::NoMaximum)?;
            self.fitted = on_edges(&state.precision, &state.covariance.flatten());
        }
        Ok(())
    }

    fn parts(&mut self) -> (&Topology<'_>, &mut Tally) {
        (&self.state.topology, &mut self.state.tally)
    }
}

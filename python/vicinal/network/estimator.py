"""The estimator."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from vicinal.arrays import Floats, Indices, Mask, Singles
from vicinal.errors import InputError, Span, check_choice, checking
from vicinal.network import inference, regulation, stability
from vicinal.network.observations import Observations, from_correlation, from_samples
from vicinal.network.parameters import EDGE_COST, LARGEST, SAMPLERS, check_settings, checked_data
from vicinal.network.prior import NetworkPrior
from vicinal.network.problem import Network
from vicinal.network.samples import MIN_SAMPLES, Switch, independent_samples
from vicinal.preparation import Kind, Prepared, prepare
from vicinal.preparation.covariates import batches_in
from vicinal.runtime import RandomState, blas_threads, draw_seed

_NEVER = -1e9


@dataclass(repr=False, eq=False)
class GaussianNetwork(BaseEstimator):
    """Find the direct couplings among genes: a sparse Gaussian graphical model.

    Counts and intensities are prepared first, and genes are standardised. NaN marks a gap. Genes
    that are constant, barely measured or duplicates get no edges, and a warning names them.

    Parameters
    ----------
    method : {"greedy", "anneal", "metropolis", "hybrid", "gibbs"}
        The first two seek the most probable network. The others sample networks and give each edge
        a probability; Gibbs ranks edges best and is the fastest of them.
    prior : NetworkPrior, str or list of str
        The kind of network to expect. Presets, which combine: "sparse", "hubs", "low-degree",
        "triangles", "trees", "modules". Each learns how sparse the network is.
    inverse : {"low-rank", "jacobi"}
        With "jacobi", fits use the poster's gradient descent on warm-started Jacobi inverses.
        That is slower, and gives the same network.
    treat_as : {"auto", "counts", "log-counts", "intensities", "log-intensities", "prepared"}
        What the data hold, as for `vicinal.preparation.prepare`.
    correlated_samples : bool or "auto"
        Whether to take out what the samples share, as replicates, batches and time courses do.
        "auto" does so in a search, if the data show it.
    regulators : list of genes, optional
        By name or position. Their likely targets are then ranked, in ``regulation_scores_``.
    rank_transform : bool or "auto"
        Replace each gene's values by the normal scores of their ranks, against outliers and skew.
        "auto" does so in a search, if some values lie far enough out to make edges on their own
        or if the samples are correlated. It leaves counts to the count model.
    edge_cost : float or "auto"
        What each edge takes off a network's log-probability, besides the prior. Higher is sparser.
    likelihood : {"auto", "full", "pseudo"}
        Whether the greedy search ends on the full likelihood, or on the cheaper
        pseudo-likelihood that it starts with. "auto" takes the latter for large networks and for
        correlated samples.
    n_chains : int
        For annealing and the samplers; at least 2.
    n_sweeps : int or "auto"
        Visits to every gene by each chain, after a warm-up of a third as many. With "auto" the
        chains run on, within a limit, until they agree.
    slab_scale : float or "auto"
        For Gibbs, the scale of the prior on an edge's entry of the precision; "auto" learns it.
    tol : float
        The accuracy of the fitted partial correlations.
    n_jobs : int
        Threads; -1 is every core. The result does not depend on it.
    random_state : int, Generator or None
        The greedy search does not need one.

    Attributes
    ----------
    network_ : Network
        The selected network, with its log-probability and deviance.
    edges_ : array of shape (n_edges, 2)
    adjacency_ : boolean array of shape (p, p)
    precision_ : array of shape (p, p)
        Of the standardised genes. Always positive definite.
    partial_correlations_ : array of shape (p, p)
    edge_scores_ : array of shape (p, p)
        Higher is likelier. For a sampler, the edge's probability; otherwise its log-odds given
        the rest of the network. Among correlated samples, an edge's log-odds also weigh it against
        the edges that could take its place.
    score_name_ : {"probability", "log_odds", None}
        Which of those it is. For a given graph it is neither, but the size of the partial
        correlation.
    association_scores_ : array of shape (p, p)
        Signed; a row ranks a gene's partners, whether or not the link is direct.
    regulation_scores_ : array of shape (n_regulators, p), or None
        How likely each regulator, in the given order, is to control each gene. It only ranks.
    effective_samples_ : float
        How many independent samples the data are worth. Every method counts that many.
    preparation_ : list of str
        What was done to the data, a sentence each.
    edge_probabilities_ : array of shape (p, p), or None
    diagnostics_ : Diagnostics or None
        A sampler's acceptance and convergence.
    acceptance_ : array of shape (n_chains,), or None
    modules_ : array of shape (p,), or None
        Each gene's module under a prior with modules; -1 for a gene set aside.
    ranked_ : bool
        Whether the values were replaced by their ranks.
    constant_ : array of int
        The genes that are constant or have too few values or reads.
    duplicates_ : dict
        From each duplicate gene to the one that stands for it.
    n_samples_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> chain = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=1)
    >>> GaussianNetwork().fit(chain).edges_.tolist()
    [[0, 1], [1, 2], [2, 3]]
    """

    method: str = "greedy"
    prior: NetworkPrior | str | Sequence[str] = "hubs"
    inverse: str = "low-rank"
    _: KW_ONLY
    treat_as: Kind = "auto"
    correlated_samples: Switch = "auto"
    regulators: Sequence[Any] | None = None
    rank_transform: Switch = "auto"
    edge_cost: float | Literal["auto"] = "auto"
    likelihood: str = "auto"
    n_chains: int = 4
    n_sweeps: int | Literal["auto"] = "auto"
    slab_scale: float | Literal["auto"] = "auto"
    tol: float = 1e-6
    n_jobs: int | None = -1
    random_state: RandomState = None

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        edges: Any = None,
        names: Sequence[str] | None = None,
        covariates: Any = None,
    ) -> Self:
        """Infer the network.

        Parameters
        ----------
        X : array, data frame or AnnData of shape (n_samples, p)
            Or the result of `vicinal.preparation.prepare`.
        y : ignored
        edges : pairs of genes or adjacency matrix, optional
            Fit this graph by maximum likelihood, and search for no other.
        names : list of str, optional
            The genes' names, where ``X`` has none.
        covariates : data frame, mapping or array, with a row for each sample
            Batches and other nuisances to remove. By default, the batches in an AnnData's ``obs``.

        Examples
        --------
        >>> chain = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
        >>> GaussianNetwork().fit(chain, names=["a", "b", "c"]).edges_.tolist()
        [[0, 1], [1, 2]]
        """
        check_settings(self)
        prepared = self._prepare(X, names, covariates, reset=True)
        ranks, correlated = self.rank_transform, self.correlated_samples
        if ranks == "auto" and (edges is not None or prepared.is_counted):
            ranks = False
        if correlated == "auto" and edges is not None:
            correlated = False
        with self._blas_threads(prepared.values.T):
            samples = independent_samples(prepared, ranks=ranks, correlated=correlated)
            self.regulation_scores_ = None
            if self.regulators is not None:
                self.regulation_scores_ = regulation.scores(
                    prepared.values, self.regulators, self._names(), samples
                )
            self.preparation_ = [*prepared.steps, *samples.steps()]
            self.ranked_, self.n_samples_ = samples.is_ranked, prepared.values.shape[1]
            return self._fit(from_samples(samples), edges)

    def fit_correlation(
        self,
        correlation: ArrayLike,
        n_samples: int,
        *,
        edges: Any = None,
        names: Sequence[str] | None = None,
    ) -> Self:
        """Like `fit`, from a correlation or covariance matrix and the number of its samples.

        Parameters
        ----------
        correlation, n_samples
            The matrix, and the number of samples that it comes from.
        edges, names
            As for `fit`.

        Examples
        --------
        >>> chain = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
        >>> GaussianNetwork().fit_correlation(np.corrcoef(chain.T), 200).edges_.tolist()
        [[0, 1], [1, 2]]
        """
        check_settings(self)
        check_choice("n_samples", n_samples, [Span(MIN_SAMPLES, LARGEST, whole=True)])
        for what, is_asked in (
            ("a rank transform", self.rank_transform is True),
            ("a list of regulators", self.regulators is not None),
            ("a model of correlated samples", self.correlated_samples is True),
        ):
            if is_asked:
                raise InputError(f"{what} needs the samples, not their correlations")
        matrix = checked_data(self, correlation, names, reset=True, least_rows=2)
        if matrix.shape != matrix.T.shape:
            raise InputError(f"a correlation matrix must be square, not of shape {matrix.shape}")
        self.regulation_scores_, self.preparation_, self.ranked_ = None, [], False
        self.n_samples_ = int(n_samples)
        with self._blas_threads(matrix):
            return self._fit(from_correlation(matrix, int(n_samples), self._names()), edges)

    def evaluate(self, edges: Any) -> Network:
        """Fit another graph (pairs of genes, or an adjacency matrix) to the same data.

        Parameters
        ----------
        edges
            The graph.

        Examples
        --------
        >>> chain = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
        >>> GaussianNetwork().fit(chain).evaluate([(0, 1)]).edges.tolist()
        [[0, 1]]
        """
        check_is_fitted(self)
        problem = self.network_.problem
        return problem.fit(problem.genes.required(edges, "the edges"))

    def log_probability(self, edges: Any = None) -> float:
        """-H(E) of a graph, by default the selected one: its log posterior, up to a constant.

        Parameters
        ----------
        edges
            Pairs of genes, or an adjacency matrix.

        Examples
        --------
        >>> chain = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
        >>> model = GaussianNetwork().fit(chain)
        >>> model.log_probability() > model.log_probability([(0, 1)])
        True
        """
        check_is_fitted(self)
        return (self.network_ if edges is None else self.evaluate(edges)).log_probability

    def path(self, edge_costs: Iterable[float] | None = None) -> list[Network]:
        """The greedy network at each cost of an edge; by default nine, from sparse to dense.

        Parameters
        ----------
        edge_costs
            The log-odds charged for each edge, one network for each.

        Examples
        --------
        >>> chain = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
        >>> [len(own.edges) for own in GaussianNetwork().fit(chain).path([1000, 5])]
        [0, 2]
        """
        check_is_fitted(self)
        problem = self.network_.problem
        usual = problem.edge_cost + np.array([32, 16, 8, 4, 2, 1, 0, -0.5, -1])
        with checking("edge_costs"):
            costs = list(usual if edge_costs is None else edge_costs)
        for cost in costs:
            check_choice("an edge cost", cost, [EDGE_COST])
        return stability.path(problem, costs)

    def stability(self, X: Any, n_resamples: int = 100, *, covariates: Any = None) -> Singles:
        """For each pair, the share of bootstrap resamples of ``X`` whose greedy network has it.

        Parameters
        ----------
        X, covariates
            As for `fit`.
        n_resamples
            How many resamples to draw.

        Examples
        --------
        >>> chain = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
        >>> float(GaussianNetwork().fit(chain).stability(chain, 10)[0, 1])
        1.0
        """
        check_is_fitted(self)
        check_choice("n_resamples", n_resamples, [Span(1, LARGEST, whole=True)])
        problem, seed = self.network_.problem, draw_seed(self.random_state)
        prepared = self._prepare(X, None, covariates, reset=False)
        with self._blas_threads(prepared.values.T):
            samples = independent_samples(
                prepared, ranks=self.ranked_, correlated=self.correlated_samples
            )
            shares = stability.bootstrap(problem, samples.values, n_resamples, seed)
        return problem.spread(shares, 0)

    def sampled_networks(self) -> list[Indices]:
        """The edges after each sweep of a sampler, chain after chain.

        Examples
        --------
        >>> chain = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
        >>> draws = GaussianNetwork("gibbs", random_state=0).fit(chain).sampled_networks()
        """
        check_is_fitted(self)
        if self._posterior is None:
            raise InputError(f"only the samplers ({', '.join(SAMPLERS)}) draw networks")
        return [self.network_.problem.genes.usable[edges] for edges in self._posterior.graphs()]

    @property
    def edges_(self) -> Indices:
        return self.network_.edges

    @property
    def adjacency_(self) -> Mask:
        return self.network_.adjacency

    @property
    def precision_(self) -> Floats:
        return self.network_.precision

    @property
    def partial_correlations_(self) -> Floats:
        return self.network_.partial_correlations

    @property
    def association_scores_(self) -> Singles:
        return self.network_.problem.association_scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _prepare(
        self, X: Any, names: Sequence[str] | None, covariates: Any, *, reset: bool
    ) -> Prepared:
        """With a row for every gene, which is all gaps if the gene was set aside."""
        if isinstance(X, Prepared):
            if covariates is not None:
                raise InputError("these data are already prepared; give the covariates to prepare")
            checked_data(self, X.values.T, names, reset=reset)
            return X
        if covariates is None and hasattr(X, "obs"):
            covariates = batches_in({name: X.obs[name].tolist() for name in X.obs})
        X = checked_data(self, X, names, reset=reset)
        prepared = prepare(X.T, self.treat_as, covariates=covariates)
        return replace(prepared, values=prepared.whole(X.shape[1]))

    def _fit(self, observations: Observations, edges: Any) -> Self:
        self._note_genes(observations)
        problem = inference.pose(self, observations, self._names())
        found = inference.infer(self, problem) if edges is None else inference.given(problem, edges)
        network, chains = found.network, found.posterior
        self.network_, self._posterior = network, chains
        self.score_name_, self.acceptance_ = found.score_name, found.acceptance
        unscored = _NEVER if found.score_name == "log_odds" else 0
        self.edge_scores_ = problem.spread(found.scores, unscored)
        self.diagnostics_ = chains.diagnostics if chains else None
        self.edge_probabilities_ = problem.spread(chains.probabilities, 0) if chains else None
        self.modules_: Indices | None = None
        if network.modules is not None:
            self.modules_ = np.full(self.n_features_in_, -1)
            self.modules_[observations.usable] = np.unique(network.modules, return_inverse=True)[1]
        for message in found.doubts():
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _note_genes(self, observations: Observations) -> None:
        names = self._names()
        self.effective_samples_ = float(observations.effective_samples)
        self.duplicates_ = observations.duplicates
        self.constant_ = np.setdiff1d(range(len(names)), [*observations.usable, *self.duplicates_])
        copies = [f"{names[copy]} (of {names[first]})" for copy, first in self.duplicates_.items()]
        constant = [str(names[gene]) for gene in self.constant_.tolist()]
        _warn_of(constant, "constant or almost unmeasured")
        _warn_of(copies, "duplicates")

    def _blas_threads(self, X: Floats) -> AbstractContextManager[object]:
        """After a small product, idle BLAS threads would spin for longer than they saved."""
        return blas_threads(self.n_jobs if X.size * X.shape[1] > 1e9 else 1)

    def _names(self) -> Sequence[Any]:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_.tolist()
        return range(self.n_features_in_)


def _warn_of(genes: list[str], fault: str) -> None:
    if genes:
        more = f" and {len(genes) - 10:,} more" if len(genes) > 10 else ""
        message = f"these genes are {fault}, and get no edges: {', '.join(genes[:10])}{more}"
        warnings.warn(message, stacklevel=5)

"""The preparation, step by step: depth, barely measured genes, covariates, and the top genes."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from vicinal.arrays import Floats, Indices, Mask
from vicinal.errors import InputError, Span, check_choice, checking
from vicinal.preparation import counts as count_model
from vicinal.preparation.covariates import Covariates
from vicinal.preparation.kinds import KINDS, Kind, Scale, find_scale

_CELLS_AT_ONCE = 500_000
_LEAST_QUANTIFIED = 3


@dataclass(frozen=True, eq=False)
class Prepared:
    """The result of `prepare`.

    Attributes
    ----------
    values : array of shape (n_kept, n_samples)
        Counts and intensities are now logarithms to base 2, free of depth. A gap is NaN.
    kept : array of int
        The row of the input for each row of ``values``.
    scarce : array of int
        The rows that were set aside for having too few reads or values.
    kind : str
        What the input was taken for.
    n_removed : int
        The degrees of freedom that went with the covariates.
    steps : list of str
        What was done, a sentence each.
    """

    values: Floats
    kept: Indices
    scarce: Indices
    kind: Kind
    n_removed: int
    steps: list[str]

    @property
    def is_counted(self) -> bool:
        return self.kind in ("counts", "log-counts")

    def whole(self, n_genes: int) -> Floats:
        """The values in the rows of the input; a gene that was not kept is all gaps."""
        if len(self.kept) == n_genes:
            return self.values
        values = np.full((n_genes, self.values.shape[1]), np.nan)
        values[self.kept] = self.values
        return values


def prepare(
    matrix: Any,
    treat_as: Kind = "auto",
    *,
    covariates: Any = None,
    top_genes: int | None = None,
    keep: Collection[int] = (),
) -> Prepared:
    """Make the genes of an expression matrix comparable across its samples.

    Parameters
    ----------
    matrix : array, sparse matrix or data frame of shape (n_genes, n_samples)
    treat_as : {"auto", "counts", "log-counts", "intensities", "log-intensities", "prepared"}
        What the matrix holds. By default its values tell; "prepared" leaves them as they are.
    covariates : data frame, mapping or array, with a row for each sample
        What to remove from every gene. Text is a category, such as a batch.
    top_genes : int, optional
        Keep this many genes: those that vary most, beyond the noise of counting.
    keep : rows
        Genes that stay besides the top ones.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> reads = random.poisson(np.outer(random.lognormal(4, 1, 500), [1, 2, 4, 8]))
    >>> prepare(reads, top_genes=100).values.shape
    (100, 4)
    """
    check_choice("treat_as", treat_as, KINDS)
    check_choice("top_genes", top_genes, [Span(2, whole=True), None])
    with checking("the matrix"):
        matrix = np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)
    if matrix.ndim != 2 or not matrix.size or np.isinf(matrix).any():
        raise InputError("the matrix must hold finite numbers or NaN, as genes by samples")
    nuisance = Covariates.of(covariates, matrix.shape[1])
    # NumPy warns of each gene or sample that is all gaps, and rightly gives it NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        scale = find_scale(matrix, treat_as)
        treatment = _TREATMENTS[scale.kind](matrix, scale)
        rows, steps = np.flatnonzero(treatment.is_usable), treatment.steps
        if nuisance.names:
            steps.append(f"Removed the effect of {', '.join(nuisance.names)}.")
        if top_genes is not None and top_genes < len(rows):
            variances = _by_blocks(lambda own: treatment.variances(own, nuisance), matrix, rows)
            best = rows[np.argsort(-np.nan_to_num(variances, nan=-np.inf), kind="stable")]
            rows = np.union1d(best[:top_genes], rows[np.isin(rows, list(keep))])
            beyond = ", beyond the noise of counting" * isinstance(treatment, _Counts)
            more = f", and {len(rows) - top_genes:,} that were asked for" * (len(rows) > top_genes)
            steps.append(f"Kept the {top_genes:,} that vary most{beyond}{more}.")
        if scale.kind != "prepared" or nuisance.names or len(rows) < len(matrix):
            matrix = _by_blocks(lambda own: nuisance.removed_from(treatment(own)), matrix, rows)
    scarce = np.flatnonzero(~treatment.is_usable)
    return Prepared(matrix, rows, scarce, scale.kind, nuisance.basis.shape[1], steps)


def _by_blocks(work: Callable[[Floats], Any], matrix: Floats, rows: Indices | None = None) -> Any:
    """A result for each of these genes, with only a few of them in work at a time."""
    rows = np.arange(len(matrix)) if rows is None else rows
    blocks = np.array_split(rows, 1 + len(rows) * matrix.shape[1] // _CELLS_AT_ONCE)
    return np.concatenate([work(matrix[block]) for block in blocks])


class _Untouched:
    """Each treatment learns what it needs from the whole matrix, and is then called on genes."""

    def __init__(self, matrix: Floats, scale: Scale) -> None:
        self.scale = scale
        self.is_usable: Mask = np.ones(len(matrix), dtype=bool)
        self.steps: list[str] = []

    def __call__(self, genes: Floats) -> Floats:
        return genes

    def variances(self, genes: Floats, nuisance: Covariates) -> Floats:
        return np.nanvar(nuisance.removed_from(self(genes)), axis=1)

    def _set_aside(self, is_usable: Mask, lack: str) -> None:
        self.is_usable = is_usable
        if is_usable.sum() < 2:
            raise InputError(
                f"taken as {self.scale.kind}, {np.sum(~is_usable):,} of the {len(is_usable):,} "
                f"genes have {lack}; to take the values as they are, treat them as 'prepared'"
            )
        if count := int(np.sum(~is_usable)):
            self.steps.append(f"Set aside {count:,} gene{'s' * (count > 1)} with {lack}.")


class _Counts(_Untouched):
    def __init__(self, matrix: Floats, scale: Scale) -> None:
        super().__init__(matrix, scale)
        supports = _by_blocks(lambda own: count_model.support(scale.counts(own)), matrix)
        self._set_aside(count_model.has_enough_reads(supports, matrix.shape[1]), "too few reads")
        totals = _by_blocks(lambda own: np.nansum(scale.counts(own), axis=1), matrix)
        abundant = np.argsort(-totals * self.is_usable, kind="stable")
        abundant = abundant[: min(count_model.DEPTH_GENES, self.is_usable.sum())]
        self.depths = count_model.find_depths(scale.counts(matrix[abundant]))
        what = (
            "logged " * bool(scale.base) + "counts" + " per library" * (scale.per_read is not None)
        )
        span = np.nanmax(self.depths) / np.nanmin(self.depths)
        self.steps[:0] = [
            f"Took the values for {what}, and removed the samples' depth, which varies "
            f"{span:,.1f}-fold."
        ]
        if empty := int(np.isnan(self.depths).sum()):
            self.steps.append(f"Samples without reads, taken as missing: {empty:,}.")

    def __call__(self, genes: Floats) -> Floats:
        """The count model's residuals, at the level and spread of the gene's logarithms."""
        counts = self.scale.counts(genes)
        logs = count_model.logged(counts, self.depths)
        found = count_model.residuals(counts, self.depths)
        found -= np.nanmean(found, axis=1, keepdims=True)
        spread = np.nanstd(found, axis=1, keepdims=True).clip(1e-12)
        found *= np.nanstd(logs, axis=1, keepdims=True) / spread
        return found + np.nanmean(logs, axis=1, keepdims=True)

    def variances(self, genes: Floats, nuisance: Covariates) -> Floats:
        counts = self.scale.counts(genes)
        logs = nuisance.removed_from(count_model.logged(counts, self.depths))
        noise = count_model.counting_variance(np.nanmean(counts / self.depths, axis=1), self.depths)
        # Two standard errors more, or genes with few reads would fill the top by chance.
        return np.nanvar(logs, axis=1) - noise * (1 + 2 * np.sqrt(2 / genes.shape[1]))


class _Intensities(_Untouched):
    def __init__(self, matrix: Floats, scale: Scale) -> None:
        super().__init__(matrix, scale)
        is_logged, has_zeros = scale.kind == "log-intensities", bool((matrix == 0).any())
        # Where zero is an amount, such as TPM, the logarithm needs something added.
        self.added = float(has_zeros and not scale.zeros_are_gaps)
        quantified = np.isfinite(matrix) & (
            (matrix != 0) | (is_logged and not scale.zeros_are_gaps)
        )
        least = min(_LEAST_QUANTIFIED, (matrix.shape[1] + 1) // 2)
        self._set_aside(quantified.sum(axis=1) >= least, "too few values")

        # The genes that are nearly always seen: the others are missed where a sample is faint.
        seen = quantified.sum(axis=1)
        steady = np.flatnonzero(seen >= np.median(seen[self.is_usable]))
        logs = np.where(quantified[steady], matrix[steady], np.nan)
        logs = logs if is_logged else np.log2(logs)
        changes = logs - np.nanmean(logs, axis=1, keepdims=True)
        loading = np.nan_to_num(np.nanmedian(changes, axis=0))
        noise = np.nanmedian(np.nanvar(changes - loading, axis=1)) / len(changes)
        self.loading = count_model.tempered(loading, noise)
        done = "levelled the samples" if is_logged else "took logarithms and levelled the samples"
        self.steps[:0] = [f"Took the values for {'logged ' * is_logged}intensities, and {done}."]
        if has_zeros and scale.zeros_are_gaps:
            share = np.mean(matrix == 0)
            self.steps.insert(1, f"Zeros ({share:.1%} of the values) are taken as not quantified.")

    def __call__(self, genes: Floats) -> Floats:
        if self.scale.zeros_are_gaps:
            genes = np.where(genes == 0, np.nan, genes)
        if self.scale.kind == "log-intensities":
            return genes - self.loading
        return np.log2(genes / 2**self.loading + self.added)


_TREATMENTS: dict[str, type[_Untouched]] = {
    "prepared": _Untouched,
    "counts": _Counts,
    "log-counts": _Counts,
    "intensities": _Intensities,
    "log-intensities": _Intensities,
}

"""Columns of numbers that plainly are no measurements, by their headings or by their values."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from vicinal.arrays import Floats, Mask
from vicinal.io.matrix_layouts import named

# None of these is a gene's symbol, as GC, MAX and SET are.
_ANNOTATIONS = "|".join(
    [
        r"(\w+ )?(length|width)( \W?(bp|kb|aa|nt)\W?)?|(gene |eff |tx )?len|(gene |protein )size",
        r"(\w+ )?(chr|chrom|chromosome|strand)( name)?|seqnames?|(\w+ )?(position|coordinate)",
        r"(gene |tx |transcript |cds |chrom )?(start|end|stop)( pos| site| \W?bp\W?)?|pos|tss",
        r"(gene )?gc (content|percent|pct)\W*|(percent|percentage|pct)( gene)? gc( content)?",
        r"(row |grand )?(totals?|sums?|means?|median|average|avg|variance|std|stdev|sd)",
        r"(total|sum|summed|mean|median|average|avg|ave|max) "
        r"(counts?|reads|spectra|spectral counts?|psms?|intensity|abundance|expr|expression|tpm)",
        r"base mean|lfc se|log cpm|log\d* (fc|fold change).*|fold change.*|stat|t statistic",
        r"(.+ )?(log\d* )?(adj |adjusted )?[pqe] val(ue)?s?([\W_].*)?|p adj(ust(ed)?)?|fdr",
        r"(.* )?(peptides|peptide counts?|psms|coverage)\W*|\W*aas|number of .+|calc pi",
        r"mol(ecular)? (weight|mass).*|(mw|mass)( \W?k?da\W?)?|(\w+ )?probability",
        r"score|(sum pep|protein|mascot) score|score sequest.*",
        r"(\w+[\W_])?ids?|(gene|locus link|protein|probe|tax|taxon) id|entrez.*|taxon",
        r"index|row( number)?|cluster|module|replicate|rep|batch|group|class|label",
    ]
)
_TRAITS = "id|age|sex|gender|time( point)?|day|hours?|dose|condition|treatment|fraction"
_MOST_ROWS, _FEWEST_ROWS = 1000, 20


def by_heading(names: Sequence[str], *, are_genes: bool) -> list[str]:
    """Where the columns are genes, what describes a sample is none either."""
    if not are_genes:
        return named(names, _ANNOTATIONS)
    # A few capitals, such as LEN or TSS, are more likely a symbol.
    words = [name for name in names if len(name) > 3 or not name.isupper()]
    found = {*named(words, _ANNOTATIONS), *named(names, _TRAITS)}
    return [name for name in names if name in found]


def by_values(values: Floats, names: Sequence[str]) -> dict[str, str]:
    """What sets each such column of a matrix of genes by samples apart from the samples."""
    if len(values) < _FEWEST_ROWS or len(names) < 4:
        return {}
    n_rows = max(_FEWEST_ROWS, min(_MOST_ROWS, 200_000 // len(names)))
    rows = values[:: max(1, len(values) // n_rows)]
    # A constant column, such as the first of a time course, misleads nobody.
    varies = np.fmax.reduce(rows) > np.fmin.reduce(rows)
    findings = {
        "numbers the rows": (np.diff(values[:_FEWEST_ROWS], axis=0) == 1).all(axis=0),
        "sums up the others": _sum_up(rows) & varies,
        "has whole numbers beside decimals": _at_an_end(_are_whole(rows)) & varies,
        "is on another scale than the rest": _at_an_end(_are_larger(rows)),
    }
    return {name: why for why, found in findings.items() for name in compress(names, found)}


def _sum_up(rows: Floats) -> Mask:
    """Which are the sum or the mean of the other columns, but for rounding."""
    filled, counts = np.nan_to_num(rows), np.isfinite(rows).sum(axis=1, keepdims=True)
    spread = (np.fmax.reduce(rows, axis=1) - np.fmin.reduce(rows, axis=1))[:, None]
    telling = (spread[:, 0] > 0) & (counts[:, 0] > 3)
    if telling.sum() < _FEWEST_ROWS:
        return np.zeros(rows.shape[1], dtype=bool)
    rows, filled, counts, spread = rows[telling], filled[telling], counts[telling], spread[telling]
    total = filled.sum(axis=1, keepdims=True)
    # The mean of all the columns, its own among them, is the mean of the others.
    is_near = [np.abs(rows - own) < 0.005 * spread for own in (total / 2, total / counts)]
    usual = np.median(is_near[1].mean(axis=0))  # high in sparse rows, whose mean is about zero
    return (is_near[0].mean(axis=0) > 0.95) | ((is_near[1].mean(axis=0) > 0.95) & (usual < 0.5))


def _are_whole(rows: Floats) -> Mask:
    n_values = (np.abs(rows) > 0).sum(axis=0)
    n_decimals = (rows > np.floor(rows)).sum(axis=0)
    is_whole = (n_decimals == 0) & (n_values >= _FEWEST_ROWS)
    return is_whole & ((2 * n_decimals > n_values).sum() > 2 * is_whole.sum())


def _are_larger(rows: Floats) -> Mask:
    """A few columns far above all the rest: a hundred times, or five if they alone disagree."""
    sizes = np.ma.median(np.ma.masked_where(~(np.abs(rows) > 0), np.abs(rows)), axis=0).filled(0)
    highest = np.sort(sizes)[::-1][: len(sizes) // 3 + 1]
    steps = highest[:-1] / np.where(highest[1:] > 0, highest[1:], np.inf)
    if not (steps > 5).any():
        return np.zeros(len(sizes), dtype=bool)
    larger = sizes >= highest[np.flatnonzero(steps > 5)[-1]]
    logs = np.log1p(np.abs(np.nan_to_num(rows)))
    logs -= logs.mean(axis=0)
    level = logs[:, ~larger].mean(axis=1)
    agreement = level @ logs / (np.linalg.norm(logs, axis=0) * np.linalg.norm(level) + 1e-300)
    disagrees = (agreement < 0.4) & (np.median(agreement[~larger]) > 0.8)
    return larger & (disagrees | ((sizes > 100 * sizes[~larger].max()) & (agreement < 0.8)))


def _at_an_end(found: Mask) -> Mask:
    """Annotations stand before or after the samples."""
    return np.logical_and.accumulate(found) | np.logical_and.accumulate(found[::-1])[::-1]

"""Similarity matrices and nearest neighbours."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from vicinal._core.similarity import LeafIndex
from vicinal.arrays import Bytes, Floats, Indices, Matrix
from vicinal.errors import InputError, Span, check_choice
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, IndexedRows
from vicinal.runtime import control, report_progress, require_memory

type Similarity = Floats | csr_array
type Measure = tuple[str, Bytes, Floats | None] | None
"""The kind, the draws and the weights; ``None`` is Eq. 2."""

KINDS = ("oob", "gap", "plain")
_SPARSE_BYTES_PER_ENTRY = 48  # the pieces, and the matrix that they are joined into
_CHUNK_ENTRIES = 20_000_000


def between(
    forest: Forest,
    x: Matrix,
    y: Matrix,
    threshold: float | None,
    top_k: int | None,
    n_jobs: int | None,
) -> Similarity:
    """Eq. 2 for each row of ``x`` against each row of ``y``."""
    rows = forest.rows
    columns = TrainingRows(y, rows.categorical, np.zeros(len(y), np.uint32), rows.n_classes)
    return _matrix(IndexedRows(forest.trees, columns), {"x": x}, None, threshold, top_k, n_jobs)


def among_training_rows(
    forest: Forest, kind: str, threshold: float | None, top_k: int | None, n_jobs: int | None
) -> Similarity:
    """Out-of-bag, GAP or plain similarity of each training row to each other one."""
    rows = forest.rows
    if kind == "plain":
        return between(forest, rows.x, rows.x, threshold, top_k, n_jobs)
    draws = forest.draws(n_jobs)
    # Out-of-bag similarity meets rows where they were not drawn, and GAP where they were.
    columns = IndexedRows(
        forest.trees, rows, draws if kind == "oob" else (draws == 0).view(np.uint8)
    )
    measure = kind, draws, rows.weights
    queries = {"x": rows.x, "barred": draws}
    similarity = _matrix(columns, queries, measure, threshold, top_k, n_jobs)
    never_out = np.flatnonzero(draws.all(axis=1))
    if kind == "oob" and len(never_out):  # such a row is still identical to itself
        ones = csr_array((np.ones(len(never_out)), (never_out, never_out)), shape=similarity.shape)
        if isinstance(similarity, csr_array):
            return _with_wide_offsets(similarity + ones)
        similarity[never_out, never_out] = 1
    return similarity


def gap_weights(
    forest: Forest, x: Matrix, threshold: float | None, top_k: int | None, n_jobs: int | None
) -> Similarity:
    """Each training row's weight in the vote, or the mean, that a new row gets from all trees."""
    draws = forest.draws(n_jobs)
    columns = IndexedRows(forest.trees, forest.rows, (draws == 0).view(np.uint8))
    return _matrix(columns, {"x": x}, ("gap", draws, forest.rows.weights), threshold, top_k, n_jobs)


def nearest(
    forest: Forest, x: Matrix | None, k: int, n_jobs: int | None, barred: Bytes | None = None
) -> tuple[Floats, Indices]:
    """Similarities and numbers, among the reference rows, of the ``k`` nearest to each query.

    Without ``x`` the queries are the reference rows themselves, held out.
    """
    queries = forest.reference_queries(n_jobs) if x is None else {"x": x, "barred": barred}
    n_queries, n_rows = len(forest.neighbors.rows if x is None else x), int(forest.indexed.sum())
    if k > n_rows - (x is None):
        raise InputError(f"{k} neighbours were asked for, of {n_rows - (x is None)} reference rows")
    require_memory(n_queries * k * 64, f"{k:,} neighbours of {n_queries:,} rows", "ask for fewer")
    found = _sparse(forest.neighbors.index(n_jobs), queries, None, 0.0, k, n_jobs)

    filled = np.arange(k) < np.diff(found.indptr)[:, None]
    values, rows = np.zeros((n_queries, k)), np.zeros((n_queries, k), dtype=np.int64)
    values[filled], rows[filled] = found.data, found.indices
    # Rows that share no leaf fill the places that are left, lowest first.
    short = np.flatnonzero(~filled[:, -1])
    free = np.ones((len(short), k + 2), dtype=bool)
    capped = np.minimum(rows[short], k + 1)
    taken = np.where(filled[short], capped, k + 1)
    np.put_along_axis(free, taken, False, axis=1)
    if x is None:
        free[np.arange(len(short)), np.minimum(short, k + 1)] = False
    rows[~filled] = np.nonzero(
        free & (free.cumsum(axis=1) <= (~filled[short]).sum(axis=1)[:, None])
    )[1]

    order = np.argsort(-values, axis=1, kind="stable")
    return np.take_along_axis(values, order, axis=1), np.take_along_axis(rows, order, axis=1)


def _matrix(
    columns: IndexedRows,
    queries: dict[str, Any],
    measure: Measure,
    threshold: float | None,
    top_k: int | None,
    n_jobs: int | None,
) -> Similarity:
    check_choice("threshold", threshold, [Span(0, 1), None])
    check_choice("top_k", top_k, [Span(1, whole=True), None])
    n_columns = len(columns.rows)
    if threshold is not None or top_k is not None:
        return _sparse(
            columns.index(n_jobs), queries, measure, threshold or 0.0, top_k or n_columns, n_jobs
        )
    n_queries = len(queries["x"])
    require_memory(
        8 * n_queries * n_columns,
        f"a dense {n_queries:,} x {n_columns:,} similarity matrix",
        "pass top_k or threshold for a sparse one",
    )
    return columns.index(n_jobs).dense(
        control(n_jobs, "Measuring similarity"), **queries, measure=measure
    )


def _sparse(
    index: LeafIndex,
    queries: dict[str, Any],
    measure: Measure,
    at_least: float,
    highest: int,
    n_jobs: int | None,
) -> csr_array:
    """In chunks, so that a result too large for memory shows in the first of them."""
    n_queries = len(queries["x"])
    size = max(1, _CHUNK_ENTRIES // min(highest, index.n_rows))
    lengths: list[Indices] = []
    values, columns, n_entries, start = [], [], 0, 0
    while start < n_queries or not lengths:
        chunk = {name: a[start : start + size] for name, a in queries.items() if a is not None}
        found = index.sparse(
            control(n_jobs), at_least=at_least, highest=highest, **chunk, measure=measure
        )
        values.append(found[0])
        columns.append(found[1])
        lengths.append(np.diff(found[2]))
        start, n_entries = start + len(chunk["x"]), n_entries + len(found[0])
        if start < n_queries:
            expected = n_entries * n_queries // start
            require_memory(
                (expected - n_entries) * _SPARSE_BYTES_PER_ENTRY,
                f"a sparse similarity matrix of about {expected:,} entries",
                "raise threshold or pass top_k",
            )
            size = max(size, min(4 * size, _CHUNK_ENTRIES * start // max(n_entries, 1)))
        report_progress("Measuring similarity", start, n_queries)
    offsets = np.concatenate([[0], *lengths]).cumsum()
    matrix = (np.concatenate(values), np.concatenate(columns), offsets)
    return _with_wide_offsets(csr_array(matrix, shape=(n_queries, index.n_rows)))


def _with_wide_offsets(matrix: csr_array) -> csr_array:
    matrix.indptr = matrix.indptr.astype(np.int64, copy=False)
    matrix.indices = matrix.indices.astype(np.int64, copy=False)
    return matrix

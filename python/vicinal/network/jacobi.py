"""The poster's Jacobi iteration for the inverse, on its own."""

import numpy as np
from numpy.typing import ArrayLike

from vicinal._core import network as _core
from vicinal.arrays import Floats
from vicinal.errors import InputError, checking
from vicinal.runtime import control


def jacobi_inverse(
    precision: ArrayLike, start: ArrayLike | None = None, *, tol: float = 1e-10, n_jobs: int = -1
) -> tuple[Floats, int]:
    """Invert a sparse positive-definite matrix by accelerated Jacobi iteration.

    Parameters
    ----------
    precision : array of shape (p, p)
        Symmetric and positive definite. A step costs p times its number of non-zero entries.
    start : array of shape (p, p), optional
        A guess, such as the inverse before a small change. The closer, the fewer steps.
    tol : float
        The largest defect left in a column, on the scale on which the diagonal is one.
    n_jobs : int
        Threads; -1 is every core.

    Returns
    -------
    inverse : array of shape (p, p)
    n_steps : int

    Examples
    --------
    >>> inverse, n_steps = jacobi_inverse([[2, -1], [-1, 2]])
    >>> inverse.round(3).tolist()
    [[0.667, 0.333], [0.333, 0.667]]
    """
    with checking("the matrix and the start"):
        matrix = np.ascontiguousarray(precision, np.float64)
        guess = np.ascontiguousarray(np.zeros_like(matrix) if start is None else start, np.float64)
    if guess.shape != matrix.shape or not (np.isfinite(matrix) & np.isfinite(guess)).all():
        raise InputError("the matrix and the start must be finite, and of one shape")
    if matrix.ndim != 2 or matrix.shape != matrix.T.shape or not np.allclose(matrix, matrix.T):
        raise InputError("the matrix must be square and symmetric")
    return _core.jacobi(control(n_jobs), matrix, guess, tol)

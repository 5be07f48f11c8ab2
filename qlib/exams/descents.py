"""Subgradient descent on the pinball loss, compiled: a key needs many runs of it for each paper."""

import numpy as np
from numpy.typing import ArrayLike

from qlib._jit import REORDERED, kernel
from qlib.textbook.arrays import Floats


def pinball_descent(
    X: ArrayLike, y: ArrayLike, tau: float, start: ArrayLike, steps: ArrayLike
) -> Floats:
    """The coefficients after one step against the mean loss's subgradient for each of `steps`.

    Parameters
    ----------
    X : array of shape (n, p)
        With its column of ones, if there is to be an intercept.
    y : array of shape (n,)
    tau : float
        The level. At a residual of zero, the slope of the loss is taken to be ``-tau``.
    start : array of shape (p,)
    steps : array
        The size of each step.

    Examples
    --------
    >>> from qlib.exams import pinball_descent
    >>> pinball_descent([[1], [1]], [3, 5], tau=0.5, start=[0], steps=[2, 1])
    array([1.5])
    """
    # Copies, so that there is one type to compile for, and the caller's start stays as it is.
    X, y, beta, steps = (np.array(values, float, order="C") for values in (X, y, start, steps))
    if (y.ndim, beta.ndim, steps.ndim) != (1, 1, 1) or X.shape != (len(y), len(beta)):
        raise ValueError("X needs a row for each y and a column for each start, and steps a list.")
    # The slope of the loss in ŷ is 1[y < ŷ] − τ, so Xᵀs / n falls into two terms.
    # Columns of zeros change nothing, and let the loop take four at a time.
    columns = np.pad(X.T, [(0, -len(beta) % 4), (0, 0)]).copy(order="C")
    padded = np.pad(beta, (0, -len(beta) % 4))
    _descend(columns, y, tau * columns.mean(axis=1), padded, steps)
    return padded[: len(beta)]


@kernel(fastmath=REORDERED)
def _descend(columns: Floats, y: Floats, offsets: Floats, beta: Floats, steps: Floats) -> None:
    p, n = columns.shape
    # Numba aligns its own arrays for vector instructions, and NumPy does not.
    columns, y, fitted = columns.copy(), y.copy(), np.empty(n)
    for step in steps:
        for j in range(0, p, 4):
            x0, x1, x2, x3 = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
            b0, b1, b2, b3 = beta[j], beta[j + 1], beta[j + 2], beta[j + 3]
            for i in range(n):
                so_far = fitted[i] if j else 0.0
                fitted[i] = so_far + b0 * x0[i] + b1 * x1[i] + b2 * x2[i] + b3 * x3[i]
        for j in range(0, p, 4):
            x0, x1, x2, x3 = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
            g0 = g1 = g2 = g3 = 0.0
            for i in range(n):
                too_high = 1.0 if y[i] < fitted[i] else 0.0
                g0, g1 = g0 + too_high * x0[i], g1 + too_high * x1[i]
                g2, g3 = g2 + too_high * x2[i], g3 + too_high * x3[i]
            for k, total in enumerate((g0, g1, g2, g3)):
                beta[j + k] -= step * (total / n - offsets[j + k])

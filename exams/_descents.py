"""The exam's descent, from several starts and after each usual mistake."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qlib.exams import pinball_descent
from qlib.textbook.arrays import Floats

GAMMA, STEPS = 1e-4, 10_000


class Run(NamedTuple):
    """`pace` multiplies the subgradient: a student who sums over the rows has n for it."""

    tau: float
    start: ArrayLike
    pace: float = 1


def descend(X: Floats, y: Floats, eta0: float, runs: list[Run]) -> Floats:
    """The last coefficients of each run, one row each. `X` has its column of ones."""
    steps = eta0 / (1 + GAMMA * np.arange(STEPS))
    return np.array([pinball_descent(X, y, tau, start, pace * steps) for tau, start, pace in runs])

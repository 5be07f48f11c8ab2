"""The exact quantile regression on one feature, for a small sample."""

import numpy as np

from qlib.exams import require
from qlib.textbook.arrays import Floats


def quantile_line(x: Floats, y: Floats, tau: float) -> tuple[float, float]:
    """The intercept and slope. The line turns about one of its rows until no turn helps."""
    pivot, least, line = int(np.argsort(y)[len(y) // 2]), np.inf, (0.0, 0.0)
    while True:
        dx, dy = x - x[pivot], y - y[pivot]
        others = np.flatnonzero(dx)
        others = others[np.argsort(dy[others] / dx[others], kind="stable")]
        # The loss falls as the slope rises, until the weight passed reaches this much.
        enough = np.sum(np.where(dx > 0, tau, tau - 1) * dx)
        passed = np.cumsum(np.abs(dx[others]))
        require(np.abs(passed - enough).min() > 1e-9 * enough, "the best line is not unique")
        row = others[np.searchsorted(passed, enough)]
        slope = dy[row] / dx[row]
        e = dy - slope * dx
        loss = np.maximum(tau * e, (tau - 1) * e).sum()
        if loss >= least * (1 - 1e-12):
            # With more rows on the line, a turn about another of them might still help.
            on_line = np.abs(y - line[0] - line[1] * x) <= 1e-9 * y.std()
            require(len(set(x[on_line])) == 2, "more than two rows lie on the line")
            return line
        pivot, least, line = row, loss, (y[row] - slope * x[row], slope)

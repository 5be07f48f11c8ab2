"""The compiled descent behind a key, against the textbook's subgradient."""

import numpy as np
import pytest

from qlib.exams import pinball_descent
from qlib.textbook.quantile_regression import pinball_grad


@pytest.mark.parametrize("columns", [1, 3, 4, 5, 9])
def test_it_takes_the_textbooks_steps(columns):
    rng = np.random.default_rng(columns)
    X, y, start = rng.normal(size=(37, columns)), rng.normal(size=37), rng.normal(size=columns)
    steps = 0.5 / (1 + 0.01 * np.arange(300))
    found, beta = pinball_descent(X, y, 0.8, start, steps), start
    for step in steps:
        beta = beta - step * pinball_grad(X, beta, y, 0.8)
    np.testing.assert_allclose(found, beta, atol=1e-12)


@pytest.mark.parametrize(("y", "start"), [([1, 2, 3], [0]), ([1, 2], [0, 0]), ([[1], [2]], [0])])
def test_shapes_that_do_not_fit_are_refused(y, start):
    with pytest.raises(ValueError, match="a row for each y"):
        pinball_descent([[1], [1]], y, 0.5, start, [1])

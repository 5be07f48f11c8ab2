"""Rounding, reading a sample and Student's distribution, for any question."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qlib.exams import Sample, show
from qlib.textbook.arrays import Floats

# A little over twice the default tolerance, which is how far a mistake must be from the answer.
NOTICEABLE = 0.012


def noticeable(value: float, mistakes: Mapping[str, Any]) -> dict[str, Any]:
    """The mistakes that change the answer. On some tables a mistake does no harm in any sample."""
    least = NOTICEABLE * abs(value)
    return {why: wrong for why, wrong in mistakes.items() if abs(wrong - value) > least}


def rounded(value: Any, figures: int = 4) -> float:
    """To significant figures."""
    return float(f"{value:.{figures}g}")


def arrays(sample: Sample) -> tuple[Floats, Floats]:
    return sample.X.to_numpy(np.float64), sample.y.to_numpy(np.float64)


def reading(sample: Sample, *, one_feature: bool = False) -> str:
    """Code that makes `y`, and either `X` or its first column `x`, in a notebook."""
    features = "x = table.iloc[:, 0]" if one_feature else "X = table.iloc[:, :-1]"
    return f"""
        import numpy as np
        import pandas as pd

        table = pd.read_csv("{sample.file}")
        {features}.to_numpy(float)
        y = table.iloc[:, -1].to_numpy(float)
        """


def exactly(values: Sequence[float]) -> list[float]:
    """The numbers as the sheet prints them, so that the key is of what the student reads."""
    return [float(show(value)) for value in values]


def t_quantile(level: float, df: int) -> float:
    """A quantile of Student's distribution, above its median."""
    t, probability = _t_distribution(df)
    return float(np.interp(level, probability, t))


def t_p_values(statistics: Floats, df: int) -> Floats:
    t, probability = _t_distribution(df)
    return np.maximum(2 * (1 - np.interp(np.abs(statistics), t, probability)), 0)


def _t_distribution(df: int) -> tuple[Floats, Floats]:
    """By the midpoint rule, to five decimals: a stored question cannot count on SciPy."""
    t, step = np.linspace(0, 20, 4001, retstep=True)
    height = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(df * math.pi)
    density = height * (1 + (t[1:] - step / 2) ** 2 / df) ** (-(df + 1) / 2)
    return t, 0.5 + step * np.append(0, density.cumsum())

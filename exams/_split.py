"""The training and test rows of a question on data."""

from typing import NamedTuple

import numpy as np

from qlib.exams import Sample, tr
from qlib.textbook.arrays import Floats


class Split(NamedTuple):
    """`text` is for the sheet, and `setup` makes the same four arrays in a notebook."""

    X_train: Floats
    y_train: Floats
    X_test: Floats
    y_test: Floats
    text: str
    setup: str


def split(sample: Sample) -> Split:
    X, y = sample.X.to_numpy(np.float64), sample.y.to_numpy(np.float64)
    n = len(y) * 4 // 5
    text = tr(
        "The first {n} rows are the training set, and the other {rest} the test set.",
        n=n,
        rest=len(y) - n,
    )
    comment = tr("The response is the last column.")
    setup = f"""
        import numpy as np
        import pandas as pd

        table = pd.read_csv("{sample.file}").to_numpy(float)  # {comment}
        X_train, y_train = table[:{n}, :-1], table[:{n}, -1]
        X_test, y_test = table[{n}:, :-1], table[{n}:, -1]
        """
    return Split(X[:n], y[:n], X[n:], y[n:], f"{sample.described} {text}", setup)

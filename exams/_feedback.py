"""Feedback that several questions share. It is also written to text files, so it has no LaTeX."""

from qlib.exams import tr

SWAPPED = tr("τ and 1 − τ are swapped: a prediction that is too low costs τ per unit.")
SUMMED = tr("That is the sum over the rows, and the loss is their mean.")
INTERPOLATED = tr("That is NumPy's interpolated quantile; ours is one of the values.")
NO_ONES = tr("The column of ones is missing, so the intercept was left out.")

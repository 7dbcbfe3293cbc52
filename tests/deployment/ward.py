"""One synthetic cohort with every kind of column, for the tests of the final model. R reads the same file."""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import decision_eval as de

ORACLE = Path(__file__).parent / "oracle"
PREDICTORS = ["age", "crp", "nodes", "stage", "smoker"]
FORMULA = "spline(age, 4) + log(crp)*smoker + stage + poly(min(nodes, 6), 2)"
SURVIVAL = {"outcome": "status", "event": "relapse", "follow_up": "years", "horizon": 3}


def ward():
    """`crp` and `stage` have real gaps."""
    return pd.read_csv(ORACLE / "synthetic_ward.csv")


def study(frame=None, **changes):
    settings = {"outcome": "dead", "formula": FORMULA, "numeric": ["nodes"], "methods": ["mode", "expected"]}
    return de.compare(ward() if frame is None else frame, **settings | {"replicates": 1, "jobs": 1} | changes)


@cache
def shrunk():
    return study()


def complete():
    return ward().dropna()[PREDICTORS].head(40)


def every_pattern(frame):
    """A patient for each set of gaps."""
    gaps = np.array(list(product([False, True], repeat=frame.shape[1])))
    return frame.head(len(gaps)).mask(gaps)

"""A synthetic cohort with follow-up, whose true risks are known."""

import numpy as np
import pandas as pd

from decision_eval.outcomes import TimeToEvent

HORIZON = 5.0
SETTINGS = {"outcome": "status", "event": "relapse", "follow_up": "years", "horizon": HORIZON}
KINDS = {"cox": {}, "competing": {"competing": "death"}}
LOSS = {"cox": 0.15, "competing": 0.18}
"""Rates of loss that censor 40% of the patients before the horizon."""
NAMES = ["intercept", "age", "marker", "late"]


def followed(n=300, seed=0, kind="cox", loss=0.15):
    """Hazards are constant. `loss` is that of being censored."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=n)
    frame = pd.DataFrame({"age": (65 + 10 * age).round(), "marker": (0.6 * age + 0.8 * rng.normal(size=n)).round(3)})
    frame["stage"] = rng.choice(["early", "late"], n)
    times = rng.exponential(size=(3, n)) / np.maximum([np.full(n, loss), *hazards(frame, kind)], 1e-9)
    return frame.assign(
        years=times.min(axis=0), status=np.array(["censored", "relapse", "death"])[times.argmin(axis=0)]
    )


def hazards(frame, kind):
    age = (frame["age"].to_numpy() - 65) / 10
    relapse = 0.08 * np.exp(0.3 * age + 0.7 * frame["marker"].to_numpy() + 0.5 * (frame["stage"] == "late").to_numpy())
    return relapse, 0.05 * np.exp(0.8 * age) * (kind == "competing")


def true_risk(frame, kind):
    relapse, death = hazards(frame, kind)
    return relapse / (relapse + death) * -np.expm1(-HORIZON * (relapse + death))


def encoded(frame, kind="cox"):
    """The outcome, a design matrix and `y`."""
    outcome = TimeToEvent("status", "relapse", "years", HORIZON, ("death",) * (kind == "competing"))
    x = np.column_stack([np.ones(len(frame)), (frame["age"] - 65) / 10, frame["marker"], frame["stage"] == "late"])
    return outcome, x, outcome.pack(frame["years"], (frame["status"] == "relapse") + 2 * (frame["status"] == "death"))

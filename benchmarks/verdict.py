"""What a user loses by following the verdict, and how often its intervals hold, on patients whom the study never saw.

    python -m benchmarks.verdict [--draws 4] [--jobs 2] [--cache FOLDER] [--half seen|unseen] [--only NAME ...]

A small cohort is drawn from a large population and studied with the default methods. The recommended pipeline then
predicts up to 8,000 other patients. Regret is its Brier score there minus that of the best of RIVALS in hindsight, in
margins of 1% of p(1-p).

verdict_frozen.csv holds the Brier scores, in margins, that release 0.2.0 gave on the same cohorts, so that the
yardstick does not move with the code. It also has those of that release's verdict, of scikit-learn's IterativeImputer
with a cross-validated ridge, and for most cohorts of a first, untuned sketch of `integrated`.

With `--cache`, the studies are kept, so that a changed rule is judged again quickly. Empty that folder after any change
to a method or to the shrinkage.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from decision_eval import metrics
from decision_eval.numerics.threads import one_thread
from decision_eval.outcomes import Observed
from decision_eval.store.records import REFERENCE, Scenario

from .verdict_populations import POPULATIONS, Population
from .verdict_truth import StudiedCohort

FROZEN = pd.read_csv(Path(__file__).with_name("verdict_frozen.csv"), index_col=[0, 1, 2, 3]).sort_index()
RIVALS = ["drop", "mode", "expected", "lr", "knn", "mice", "mice-no-outcome", "rf", "nn"]
OTHERS = ["with a factor", "sketch", "released verdict", "mode", "expected", "mice", "sklearn"]
BLANKED = ["worst one", "half", "all"]
Row = dict[str, Any]


def judged(population: Population, size: int, draw: int, cache: Path, **settings: Any) -> tuple[Row, list[Row]]:
    """One cohort's regrets, and a row for each interval that should cover a metric's true value."""
    cohort = StudiedCohort(population, size, draw, cache, **settings)
    plan, method = cohort.stored.plan, cohort.results.verdict().method
    assert method, "every cohort should get an answer"
    scenarios = {str(scenario): scenario for scenario in plan.scenarios}
    losses = FROZEN.loc[population.name, size, draw].copy()
    for label, name in {"verdict": method, "integrated": "integrated"}.items():
        losses[label] = [cohort.loss(scenarios[scenario], name) for scenario in losses.index]
    losses["with a factor"] = [cohort.loss_with_uniform_factor(scenarios[scenario]) for scenario in losses.index]
    regrets = losses.sub(losses[RIVALS].min(axis=1), axis=0)

    first = plan.scenarios[0]
    gaps = "real" if first.rate is None else "by outcome" if plan.on_outcome(first) else "deleted"
    about: Row = {"population": population.name, "patients": size, "gaps": gaps}
    row = about | {"real": population.real, "unseen": population.unseen, "method": method}
    row |= {"within margin": regrets["verdict"].max() <= 1, **regrets[["verdict", "integrated", *OTHERS]].mean()}
    if draw == 0:
        row |= cohort.with_blanks(first, method)
    intervals = () if plan.study.horizon else _intervals(cohort, method)
    return row, [about | interval for interval in intervals]


def _intervals(cohort: StudiedCohort, method: str) -> Iterator[Row]:
    """The summary describes the model before shrinkage, so that is the truth here."""
    plan = cohort.stored.plan
    for scenario in plan.scenarios:
        table = cohort.results.redrawn() if plan.redraws(scenario) else cohort.results.summary()
        table = table[table["rate"].isna() | (table["rate"] == scenario.rate)].set_index(["method", "metric"])
        for name, truth in _on_new_patients(cohort, scenario, method).items():
            low, high = table.loc[method].loc[name, ["low", "high"]]
            if np.isfinite(truth + low):
                yield {"metric": name, "covers": low <= truth <= high}


def _on_new_patients(cohort: StudiedCohort, scenario: Scenario, method: str) -> dict[str, float]:
    odds, risk = cohort.stored.odds, cohort.risks(scenario, method, shrunk=False)[None]
    threshold = odds / (1 + odds)
    reference = None if scenario.rate is None else cohort.risks(scenario, REFERENCE, shrunk=False) >= threshold
    decisions = metrics.Decisions(risk, risk >= threshold, Observed(cohort.events == 1), odds, reference)
    return {name: float(estimate.value[0]) for name, estimate in metrics.of_decisions(decisions, metrics.DECISION)}


def measure(cohorts: Sequence[tuple[Population, int, int]], cache: Path, jobs: int = 1, **settings: Any) -> Any:
    """The table of cohorts, and that of intervals."""
    with one_thread(), parallel_config("loky", inner_max_num_threads=1):
        found = Parallel(jobs)(delayed(judged)(*cohort, cache, **settings) for cohort in cohorts)
    return pd.DataFrame([row for row, _ in found]), pd.DataFrame([row for _, rows in found for row in rows])


def show(cohorts: pd.DataFrame, intervals: pd.DataFrame) -> None:
    groups = {}
    for half, rows in {"seen": ~cohorts["unseen"], "unseen": cohorts["unseen"]}.items():
        groups[half] = rows
        groups[f"{half}, with the sketch"] = rows & cohorts["sketch"].notna()
        groups[f"{half}, real"] = rows & cohorts["real"]
        groups[f"{half}, gaps by outcome"] = rows & (cohorts["gaps"] == "by outcome")
        groups[f"{half}, 300 patients"] = rows & (cohorts["patients"] == 300)
    groups |= {name: cohorts["population"] == name for name in cohorts["population"].unique()}
    figures = cohorts[["within margin", "verdict", "integrated", *OTHERS]].astype(float)
    table = pd.DataFrame({name: {"cohorts": rows.sum(), **figures[rows].mean()} for name, rows in groups.items()}).T
    print(table[table["cohorts"] > 0].astype({"cohorts": int}).round(2).to_string(), end="\n\n")
    print(pd.crosstab(cohorts["population"], cohorts["method"]).to_string(), end="\n\n")
    blanked = cohorts.dropna(subset="all").set_index(["unseen", "population", "patients", "method"])[BLANKED]
    print(f"Observed over expected with blanks, over its value without\n{blanked.sort_index().round(3).to_string()}\n")
    coverage = intervals.groupby("metric", sort=False)["covers"].agg(["size", "mean"])
    print(f"Coverage of the metrics' own 95% intervals\n{coverage.round(3).to_string()}")


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--draws", type=int, default=4, help="at most so many cohorts of each population and size")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--half", choices=["seen", "unseen"])
    parser.add_argument("--only", nargs="+", choices=[population.name for population in POPULATIONS])
    given = parser.parse_args(arguments)
    wanted = {
        population.name: population
        for population in POPULATIONS
        if (not given.only or population.name in given.only)
        and (not given.half or population.unseen == (given.half == "unseen"))
    }
    for population in (population for population in wanted.values() if not population.available):
        print(f"Left out: {population.name}, as DECISION_EVAL_DATA names no folder with {population.needs}.")
    cohorts = [
        (wanted[name], size, draw)
        for name, size, draw in FROZEN.index.droplevel("scenario").unique()
        if name in wanted and wanted[name].available and draw < given.draws
    ]
    with tempfile.TemporaryDirectory() as scratch:
        show(*measure(cohorts, given.cache or Path(scratch), given.jobs))


if __name__ == "__main__":
    main(sys.argv[1:])

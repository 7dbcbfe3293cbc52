"""How imputed values compare with the deleted ones, cell by cell and as a distribution."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..arrays import Bools, Floats
from ..metrics import Estimate, mean_of, root_of, umbrae
from ..records import Scenario
from .stored import Stored

NO_INTERVAL = np.empty(0)


def imputation_metrics(
    stored: Stored, scenario: Scenario, replicate: int, truth: Floats, records: Sequence[Mapping[str, np.ndarray]]
) -> Iterator[tuple[tuple[str, str], Bools, Estimate, Estimate | None]]:
    """(metric, target), the patients behind it, the methods' estimates, and the true values' if there are any.

    Errors are those of the pooled value. Distributions are those of one draw, as pooling would shrink them.
    """
    if not records:
        return
    gaps, deleted = stored.gaps(scenario, replicate), scenario.rate is not None
    owner = np.nonzero(gaps)[1]
    pooled = np.array([arrays["imputed"] for arrays in records])
    drawn = np.array([arrays.get("drawn", arrays["imputed"]) for arrays in records])
    benchmark = stored.record(scenario, replicate, str(stored.study.benchmark)).arrays.get("imputed")
    for place, j in enumerate(stored.cohort.targets):
        column, gone, true, cells = stored.cohort.columns[j], gaps[:, place], truth[:, place], owner == place
        if gone.any() and deleted:
            rival = None if benchmark is None else np.abs(benchmark[cells] - true[gone])
            for name, estimate in _errors(stored, j, np.abs(pooled[:, cells] - true[gone]), rival):
                yield (name, column.name), gone, estimate, None
        if gone.any() and column.bounds:
            clipped = np.array([arrays["clipped"][place] for arrays in records])
            yield ("out_of_range", column.name), gone, Estimate(clipped, NO_INTERVAL), None
            low, high = column.bounds
            for name, a, b in (("at_bounds", low, high), ("at_floor", low, low), ("at_ceiling", high, high)):
                own, real = (mean_of((v == a) | (v == b)) for v in (drawn[:, cells], true[None, gone]))
                yield (name, column.name), gone, own, real if deleted else None
        completed, known = np.tile(true, (len(records), 1)), gone | ~np.isnan(true)
        completed[:, gone] = drawn[:, cells]
        complete = dict(_group_estimates(stored, j, true[None, known])) if deleted else {}
        for name, estimate in _group_estimates(stored, j, completed[:, known]):
            yield (name, column.name), known, estimate, complete.get(name)
        if column.categorical and deleted:
            counts = np.array(
                [np.bincount(v.astype(int), minlength=len(column.levels)) for v in (true[gone], *drawn[:, cells])]
            )
            shift = np.abs(counts[1:] - counts[0]).sum(axis=1) / 2 / known.sum()
            yield ("level_shift", column.name), known, Estimate(shift, NO_INTERVAL), None


def _errors(stored: Stored, j: int, error: Floats, rival: Floats | None) -> Iterator[tuple[str, Estimate]]:
    if stored.cohort.columns[j].categorical:
        yield "misclassified", mean_of(error > 0)
        return
    yield "mae", mean_of(error)
    yield "rmse", root_of(mean_of(error**2))
    if rival is not None:
        ratio = umbrae(error, rival) if stored.study.umbrae_numerator == "method" else umbrae(rival, error)
        yield "umbrae", Estimate(ratio, NO_INTERVAL)


def _group_estimates(stored: Stored, j: int, values: Floats) -> Iterator[tuple[str, Estimate]]:
    if not stored.cohort.columns[j].categorical:
        mean, n = mean_of(values), values.shape[1]
        yield "completed_mean", mean
        yield "completed_sd", root_of(mean_of(mean.influence**2 * n / max(n - 1, 1)))
    if j == stored.case.recipe.source and stored.cohort.outcome:
        yield "beyond_cutoff", mean_of(stored.cohort.outcome.derive(values))

"""One method's results in one replicate of a scenario, gathered fold by fold into a Record."""

import time
import traceback
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import numpy as np

from ..errors import RunError
from ..imputers.base import Completed, pool
from ..imputers.registry import Method
from ..numerics.arrays import Bools, Floats, Ints
from ..pipeline.fitted import FittedPipeline, Thresholds
from ..pipeline.fitting import Coefficient, Fitting
from ..pipeline.strategies import STRATEGIES
from ..store.records import Record
from ..study.masked_cohort import MaskedCohort, ScoredRows


class Recorder:
    def __init__(self, masked: MaskedCohort, method: Method) -> None:
        self.masked, self.method, self.seconds, self.error = masked, method, 0.0, ""
        self.imputes = method.fills and not masked.is_reference
        self.arrays: dict[str, np.ndarray] = {}
        self.stacked: dict[str, list] = defaultdict(list)
        self.notes, self.chosen, self.slopes = Counter[str](), list[dict](), list[dict[str, float]]()
        self._terms_of_targets: set[str] = set()
        self.whole_cohort: dict[str, Coefficient] = {}
        self.group_estimates: list[list[float]] = []
        self._probes: Completed | None = None
        if self.imputes:
            self.arrays = {name: np.full(masked.scored.shape, np.nan) for name in ("imputed", "drawn")}
            self.arrays["clipped"] = np.zeros(masked.scored.shape[1])

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Time the block, and keep its failure or its library's warnings. A fault of the machine stops the run."""
        start = time.process_time()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                yield
            except MemoryError:
                raise
            except Exception as error:
                if fault := _fault_of_the_machine(error):
                    raise RunError(
                        f"{self.method.name} could not run on this machine ({type(fault).__name__}: {fault}). "
                        "Finished work is kept. Once that is mended, the same command resumes."
                    ) from error
                self.error = f"{type(error).__name__}: {error}"[:400]
        self.notes.update({f"It gave a {warning.category.__name__}." for warning in caught})
        self.seconds += time.process_time() - start

    def add_imputations(self, scored: Sequence[ScoredRows], draws: Sequence[Completed]) -> None:
        """The draws start with the rows that `scored` was found among."""
        for place, j in enumerate(self.masked.cohort.targets):
            in_cohort, among_rows = scored[place]
            cells = np.array([draw.values[:, j] for draw in draws])[:, among_rows]
            self.arrays["imputed"][:, place][in_cohort] = pool(cells, self.masked.cohort.columns[j])
            self.arrays["drawn"][:, place][in_cohort] = cells[0]
            clipped = [np.count_nonzero(draw.clipped[j][among_rows]) for draw in draws if j in draw.clipped]
            self.arrays["clipped"][place] += sum(clipped) / len(draws)

    def add_risks(self, name: str, rows: Bools | Ints, risks: Floats) -> None:
        risks = np.atleast_2d(risks)
        if STRATEGIES[self.method.strategy].decides_for_everyone and not np.isfinite(risks).all():
            raise ValueError("the model gave undefined risks")
        if name not in self.arrays:
            self.arrays[name] = np.full((len(risks), len(self.masked.folds)), np.nan, dtype=np.float32)
        self.arrays[name][:, rows] = risks

    def add_probes(self, pipeline: FittedPipeline, values: Floats, fill: Callable[[], Iterable[Completed]]) -> None:
        """The probes are filled once, so that only the model's refit moves their risks."""
        self._probes = self._probes or next(iter(fill()))
        self.stacked["probes"].append(pipeline.risk_of_draws([self._probes], np.isnan(values)))

    def add_thresholds(self, thresholds: Sequence[Thresholds]) -> None:
        self.stacked["thresholds"] += thresholds

    def add_fitting(self, fitting: Fitting) -> None:
        self.notes.update(fitting.notes())
        if chosen := fitting.training_imputer.chosen:
            self.chosen.append(dict(chosen))
        if slopes := fitting.slopes():
            self.slopes.append(slopes)
            self._terms_of_targets |= fitting.training.terms_of_targets

    def record(self) -> Record:
        if self.error:
            return Record(error=self.error, seconds=self.seconds)
        arrays = self.arrays | {name: np.array(parts) for name, parts in self.stacked.items()}
        if self.imputes:
            arrays |= {name: arrays[name][self.masked.scored] for name in ("imputed", "drawn")}
            if np.array_equal(arrays["imputed"], arrays["drawn"]):
                del arrays["drawn"]
        coefficients = {
            term: [_mean([fold[term] for fold in self.slopes if term in fold]), float(term in self._terms_of_targets)]
            for term in dict.fromkeys(chain(*self.slopes))
        }
        whole_cohort = {term: list(coefficient) for term, coefficient in self.whole_cohort.items()}
        return Record(
            arrays, None, self.seconds, dict(self.notes), self.chosen, coefficients, whole_cohort, self.group_estimates
        )


def _fault_of_the_machine(error: BaseException) -> BaseException | None:
    """The error, or one of its causes, if it says nothing of the method or the data and so must not be stored.

    Those are errors of the disk, of memory, of loading a library, and of the cache of compiled code.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    while_importing = any(frame.f_code.co_name == "<module>" and "__file__" in frame.f_globals for frame in frames)
    in_the_cache = any(frame.f_globals.get("__name__") == "numba.core.caching" for frame in frames)
    if isinstance(error, OSError | ImportError | MemoryError) or while_importing or in_the_cache:
        return error
    return _fault_of_the_machine(error.__cause__) if error.__cause__ else None


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)

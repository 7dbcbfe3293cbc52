"""What the API returns: a study's stored predictions, scored on demand. Nothing here refits a method."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from .analysis.check import Check, check
from .analysis.findings import Findings
from .analysis.stored import Stored
from .deployment.pipeline import Pipeline, refit
from .errors import InputError
from .evaluation.case import Case
from .evaluation.store import Store
from .evaluation.study import make_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


Source: TypeAlias = pd.DataFrame | str | Path


class Results(Findings):
    """Every table is a DataFrame. Those of methods and masks end in the columns `cohort` and `target`."""

    @staticmethod
    def of(store: Store, estimators: Mapping[str, Any] | None = None) -> "Results":
        store.require_whole()
        if not (meta := store.meta()):
            raise InputError(f"{store.path} holds no study yet. Run the study again.")
        study, plan = make_study(meta["study"]), store.plan()
        cohorts = [
            Stored(Case(name, study.variants()[name], cohort, meta["skipped"][name], estimators or {}), store, plan)
            for name, cohort in store.cohorts().items()
        ]
        return Results(study, cohorts, meta["provenance"])

    def __repr__(self) -> str:
        case = self.cohorts[0].case
        sizes = f"{len(case.methods)} methods, {len(case.scenarios)} scenarios, {self.study.replicates} replicates"
        return f"<Results: {sizes}>"

    def with_threshold(self, threshold: float | str) -> "Results":
        """The same predictions, judged at another threshold."""
        study = self.study.changed(threshold=threshold)
        if not all(stored.cohort.outcome for stored in self.cohorts):
            raise InputError("This study has no outcome, so no decisions for a threshold. Leave it out.")
        cohorts = [Stored(replace(s.case, study=study.variants()[s.case.name]), s.store, s.plan) for s in self.cohorts]
        return Results(study, cohorts, self.provenance)

    def plot(self, name: str = "auc", cohort: str | None = None) -> "Figure":
        """A metric against the rate, or another of the report's figures by its name."""
        from .report.page import figure

        return figure(self, name, cohort)

    def report(self, path: str | Path) -> Path:
        """Write the report as one self-contained page."""
        from .report.page import write_report

        path = Path(path).expanduser()
        if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
            raise InputError(f"Cannot write the report to {path}. Name an .html file in a folder that exists.")
        write_report(self, path)
        return path

    def check(self, expected: Source) -> Check:
        """Compare the summary with expected values. The answer is true if all agree."""
        return check(self, expected)

    def pipeline(self, method: Any = None, *, model: Any = None, filling: bool = False) -> Pipeline:
        """A method, by default the recommended one, refitted on the whole cohort."""
        return refit(self, method, model, filling)

    def impute(self, data: Source, method: Any = None, *, draws: bool = False, **reading: Any) -> pd.DataFrame:
        return self.pipeline(method, filling=True).impute(data, draws=draws, **reading)

    def predict(self, data: Source, method: Any = None, *, model: Any = None, **reading: Any) -> pd.DataFrame:
        return self.pipeline(method, model=model).predict(data, **reading)

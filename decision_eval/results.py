"""What the API returns: a study's stored predictions, scored on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from .analysis.check import Check, check
from .analysis.scan import ScanSummary, scan_summary
from .analysis.shareable import table
from .analysis.stored import Stored
from .deployment.deployable import Deployable
from .errors import InputError
from .evaluation.case import Case
from .evaluation.cases import stored_cases
from .evaluation.records import Slot
from .evaluation.store import Store
from .evaluation.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


Source: TypeAlias = pd.DataFrame | str | Path


class Results(Deployable):
    """Every table is a DataFrame. Those of methods and masks end in the columns `cohort` and `target`."""

    @staticmethod
    def of(
        study: Study, cases: Sequence[Case], store: Store, plan: Mapping[Slot, str], provenance: dict[str, Any]
    ) -> "Results":
        cohorts = [Stored(case, store, plan) for case in cases]
        return Results(study, cohorts, provenance, cohorts[0].developed if study.validate else None)

    def __repr__(self) -> str:
        case = self.cohorts[0].case
        sizes = f"{len(case.methods)} methods, {len(case.scenarios)} scenarios, {self.study.replicates} replicates"
        return f"<Results: {sizes}>"

    def with_threshold(self, threshold: float | str) -> "Results":
        """The same predictions, judged at another threshold. Nothing is refitted.

        Parameters
        ----------
        threshold : float or {"event-rate", "youden"}
            The risk from which a patient is flagged.

        Returns
        -------
        Results

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().with_threshold(0.2).verdict().metric
        'net_benefit'
        """
        if not all(stored.cohort.outcome for stored in self.cohorts):
            raise InputError("This study has no outcome, so no decisions for a threshold. Leave it out.")
        cases, first = [_at_threshold(stored.case, threshold) for stored in self.cohorts], self.cohorts[0]
        return Results.of(self.study.changed(threshold=threshold), cases, first.store, first.plan, self.provenance)

    def validation(self) -> pd.DataFrame:
        """With `validate`: each metric in the first cohort's cross-validation, and in the second with either imputer.

        Returns
        -------
        DataFrame
            As validation.csv. Without a second cohort it has no rows.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().validation().columns[:6])
        ['imputer', 'mechanism', 'rate', 'method', 'metric', 'mean']
        """
        return table(self, "validation")

    def recalibration(self) -> pd.DataFrame:
        """With `validate` or a fixed model: the line that recalibrates its risks, and what that gains.

        Returns
        -------
        DataFrame
            As recalibration.csv.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().recalibration().empty  # this model was developed on its own cohort
        True
        """
        return table(self, "recalibration")

    def centres(self) -> pd.DataFrame:
        """With `fold_by`: the recommended pipeline's results in each centre, and their spread.

        Returns
        -------
        DataFrame
            As centres.csv.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().centres().columns[:3])
        ['row', 'centre', 'patients']
        """
        return table(self, "centres")

    def pooled(self) -> pd.DataFrame:
        """The model's odds or hazard ratios, after multiple imputation of the real gaps with the outcome.

        Returns
        -------
        DataFrame
            As pooled.csv, with intervals and the fraction of missing information. Without real gaps it has no rows.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().pooled()["term"].tolist()
        ['age', 'sex: male vs female', 'marker']
        """
        return table(self, "pooled")

    def group_estimates(self) -> pd.DataFrame:
        """Each target's mean: on real gaps with its interval, and after deletion with its bias and coverage.

        Returns
        -------
        DataFrame
            As group_estimates.csv.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().group_estimates().empty  # neither of its methods makes several draws
        True
        """
        return table(self, "group_estimates")

    def plot(self, name: str = "auc", cohort: str | None = None) -> "Figure":
        """A metric against the rate, or another of the report's figures.

        Parameters
        ----------
        name : str, default "auc"
            A metric, or a figure's name, such as "verdict" or "curves".
        cohort : str, optional
            In a study of several cohorts. Default: the first.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().plot("auc").savefig("auc.svg")
        """
        from .report.page import figure  # matplotlib is slow to import

        return figure(self, name, cohort)

    def report(self, path: str | Path) -> Path:
        """Write the report as one self-contained page.

        Parameters
        ----------
        path : str or Path
            An .html file in a folder that exists.

        Returns
        -------
        Path

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().report("report.html").name
        'report.html'
        """
        from .report.page import write_report  # matplotlib is slow to import

        write_report(self, path := _page(path))
        return path

    def check(self, expected: Source) -> Check:
        """Compare the summary with expected values.

        Parameters
        ----------
        expected : DataFrame, str or Path
            With the columns mechanism, rate, method, metric, value and tolerance.

        Returns
        -------
        Check
            True if all rows agree. Its repr lists the others.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> expected = results().summary().query("metric == 'auc'").assign(value=0.5, tolerance=0.01)
        >>> bool(results().check(expected))
        False
        """
        return check(self, expected)


class Scan:
    """What it costs to lack each predictor. `de.scan` makes one, and `de.load` opens one."""

    def __init__(self, stored: Stored) -> None:
        self.study, self._stored = stored.study, stored

    def __repr__(self) -> str:
        advice = self.advice()
        groups = (
            f"{name}: {', '.join(p for p in advice if advice[p] == name)}" for name in dict.fromkeys(advice.values())
        )
        return f"<Scan: {'; '.join(groups)}>"

    def table(self) -> pd.DataFrame:
        """A row per predictor and rate, the costliest predictor first.

        Returns
        -------
        DataFrame
            As scan.csv. `delta` is the metric after the best imputation, minus that with complete data.

        Examples
        --------
        >>> from decision_eval.studies.examples import scan
        >>> scan().table()["predictor"][0]
        'marker'
        """
        return self.summary.table.copy()

    def advice(self) -> dict[str, str]:
        """What to do with each predictor.

        Returns
        -------
        dict
            By predictor: "collect", "impute", "drop" or "undecided".

        Examples
        --------
        >>> from decision_eval.studies.examples import scan
        >>> scan().advice()["marker"]
        'collect'
        """
        return dict(zip(self.summary.table["predictor"], self.summary.table["advice"], strict=True))

    def plot(self) -> "Figure":
        """The predictors, ranked by what it costs to lack them.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from decision_eval.studies.examples import scan
        >>> scan().plot().savefig("scan.svg")
        """
        from .report import canvas, scan  # matplotlib is slow to import

        with canvas.styled():
            return scan.figure(self.summary)

    def report(self, path: str | Path) -> Path:
        """Write the scan as one self-contained page.

        Parameters
        ----------
        path : str or Path
            An .html file in a folder that exists.

        Returns
        -------
        Path

        Examples
        --------
        >>> from decision_eval.studies.examples import scan
        >>> scan().report("scan.html").name
        'scan.html'
        """
        from .report.scan import write_page  # matplotlib is slow to import

        write_page(self.summary, path := _page(path))
        return path

    def with_threshold(self, threshold: float | str) -> "Scan":
        stored = self._stored
        return Scan(Stored(_at_threshold(stored.case, threshold), stored.store, stored.plan))

    @cached_property
    def summary(self) -> ScanSummary:
        return scan_summary(self._stored)


def opened(store: Store, estimators: Mapping[str, Any] | None = None) -> Results | Scan:
    store.require_whole()
    if not (meta := store.meta()):
        raise InputError(f"{store.path} holds no study yet. Run the study again.")
    (study, cases), plan = stored_cases(store, estimators or {}), store.plan()
    return (
        Scan(Stored(cases[0], store, plan)) if study.scan else Results.of(study, cases, store, plan, meta["provenance"])
    )


def _at_threshold(case: Case, threshold: float | str) -> Case:
    development = case.development and _at_threshold(case.development, threshold)
    return replace(case, study=case.study.changed(threshold=threshold), development=development)


def _page(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
        raise InputError(f"Cannot write the report to {path}. Name an .html file in a folder that exists.")
    return path

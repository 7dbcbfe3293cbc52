"""All that the report reads: a study's results as plain tables, after disclosure control."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..errors import InputError
from ..store.records import REFERENCE, Scenario
from ..study.cohort_plan import DEVELOPED
from ..study.settings import Study
from .check import Check, check
from .describe.overview import Overview, overview
from .stored import StoredCohort
from .study_analysis import Analysis
from .tables import TABLES, cohort_table
from .verdict.verdict import Verdict

__all__ = ["DEVELOPED", "REFERENCE", "CohortTables", "ReportData", "Scenario", "report_data"]
_NAMES = [name for name, registered in TABLES.items() if registered.in_report]


class _OnDemand(Mapping[str, pd.DataFrame]):
    """One cohort's TABLES. Each is made once, when it is first read."""

    def __init__(self, analysis: Analysis, stored: StoredCohort) -> None:
        self._analysis, self._stored = analysis, stored

    def __getitem__(self, name: str) -> pd.DataFrame:
        return cohort_table(self._analysis, self._stored, name)

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


@dataclass(frozen=True, eq=False)
class CohortTables:
    facts: Overview
    tables: Mapping[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class ReportData:
    study: Study
    provenance: dict[str, Any]
    complete: bool
    verdict: Verdict
    cohorts: list[CohortTables]
    published: Check | None
    """The comparison with the study's file of published values, if it has one that can still be read."""


def report_data(analysis: Analysis) -> ReportData:
    cohorts = [CohortTables(overview(analysis, stored), _OnDemand(analysis, stored)) for stored in analysis.cohorts]
    try:
        published = (
            check(analysis, analysis.study.published) if analysis.study.published and analysis.complete else None
        )
    except (InputError, OSError):
        published = None
    return ReportData(analysis.study, analysis.provenance, analysis.complete, analysis.verdict, cohorts, published)

"""All that the report reads: a study's results as plain tables, after disclosure control."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from ..errors import InputError
from ..store.records import REFERENCE, Scenario
from ..study.cohort_plan import DEVELOPED
from ..study.settings import Study
from .check import Check, check
from .describe.overview import Overview, overview
from .study_analysis import Analysis
from .tables import cohort_table
from .verdict.verdict import Verdict

__all__ = ["DEVELOPED", "REFERENCE", "CohortTables", "ReportData", "Scenario", "report_data"]


@dataclass(frozen=True, eq=False)
class CohortTables:
    facts: Overview
    table: Callable[[str], pd.DataFrame]
    """By its name in `TABLES`. Each is made once, when it is first asked for."""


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
    cohorts = [
        CohortTables(overview(analysis, stored), partial(cohort_table, analysis, stored)) for stored in analysis.cohorts
    ]
    try:
        published = (
            check(analysis, analysis.study.published) if analysis.study.published and analysis.complete else None
        )
    except (InputError, OSError):
        published = None
    return ReportData(analysis.study, analysis.provenance, analysis.complete, analysis.verdict, cohorts, published)

"""All that the report reads: a study's results as plain tables, after disclosure control."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ..errors import InputError
from ..evaluation.records import REFERENCE, Scenario
from ..evaluation.study import Study
from . import centres, curves, describe, dropout, histograms, pooled, thresholds, validation
from .check import Check, check
from .disclosure import Disclosure
from .facts import Facts, facts
from .final_model import recommended_model
from .findings import Findings
from .stored import Stored
from .verdict import Verdict

__all__ = ["REFERENCE", "TABLES", "CohortTables", "Scenario", "Shareable", "shareable", "table"]

Maker = Callable[[Findings, Stored], pd.DataFrame]
"""Makes one cohort's table, with no rows where it does not apply. It asks `findings.disclosure(stored)` about counts
and extremes. Rare levels' names are removed for it."""


def _of_study(method: Callable[[Findings], pd.DataFrame]) -> Maker:
    return lambda findings, stored: findings.of_cohort(method(findings), stored)


def _of_patients(describer: Callable[[Disclosure], pd.DataFrame]) -> Maker:
    return lambda findings, stored: describer(findings.disclosure(stored))


TABLES: dict[str, Maker] = {
    "summary": _of_study(Findings.summary),
    "replicates": _of_study(Findings.replicates),
    "spread": _of_study(Findings.spread),
    "tests": _of_study(Findings.tests),
    "redrawn": _of_study(Findings.redrawn),
    "subgroups": _of_study(Findings.subgroups),
    "coefficients": _of_study(Findings.coefficients),
    "masks": _of_study(Findings.masks),
    "failures": _of_study(Findings.failures),
    "notes": _of_study(Findings.notes),
    "costs": _of_study(Findings.costs),
    "chosen": _of_study(Findings.chosen),
    "reading": _of_patients(describe.reading),
    "by_outcome": _of_patients(describe.by_outcome),
    "by_gaps": _of_patients(describe.by_gaps),
    "real_gaps": _of_patients(describe.real_gaps),
    "gap_patterns": _of_patients(describe.gap_patterns),
    "dropout": _of_patients(dropout.dropout),
    "validation": validation.validation,
    "recalibration": validation.recalibration,
    "both_cohorts": validation.both_cohorts,
    "pooled": pooled.pooled,
    "chains": pooled.chains,
    "group_estimates": pooled.of_groups,
    "centres": centres.centres,
    "curves": curves.curves,
    "histograms": histograms.histograms,
    "thresholds": thresholds.thresholds,
    "model": lambda findings, stored: recommended_model(findings, stored).terms,
    "model_patient": lambda findings, stored: recommended_model(findings, stored).patient,
    "model_about": lambda findings, stored: recommended_model(findings, stored).about,
}


class _OnDemand(Mapping[str, pd.DataFrame]):
    """One cohort's TABLES. Each is made once, when it is first read."""

    def __init__(self, findings: Findings, stored: Stored) -> None:
        self._findings, self._stored = findings, stored

    def __getitem__(self, name: str) -> pd.DataFrame:
        findings, stored = self._findings, self._stored
        if (name, stored) not in findings.made:
            findings.made[name, stored] = findings.disclosure(stored).table(TABLES[name](findings, stored))
        return findings.made[name, stored]

    def __iter__(self) -> Iterator[str]:
        return iter(TABLES)

    def __len__(self) -> int:
        return len(TABLES)


@dataclass(frozen=True, eq=False)
class CohortTables:
    facts: Facts
    tables: Mapping[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Shareable:
    study: Study
    provenance: dict[str, Any]
    complete: bool
    verdict: Verdict
    cohorts: list[CohortTables]
    published: Check | None
    """The comparison with the study's file of published values, if it has one that can still be read."""

    def detached(self) -> "Shareable":
        """With every table made, and no link to the patients' data left, so that it can go to another process."""
        return replace(self, cohorts=[CohortTables(cohort.facts, dict(cohort.tables)) for cohort in self.cohorts])


def shareable(findings: Findings) -> Shareable:
    cohorts = [CohortTables(facts(findings, stored), _OnDemand(findings, stored)) for stored in findings.cohorts]
    try:
        published = (
            check(findings, findings.study.published) if findings.study.published and findings.complete else None
        )
    except (InputError, OSError):
        published = None
    return Shareable(findings.study, findings.provenance, findings.complete, findings.verdict(), cohorts, published)


def table(findings: Findings, name: str) -> pd.DataFrame:
    """One of TABLES for all the study's cohorts. With several, it has the column `cohort`."""
    parts = [_OnDemand(findings, stored)[name] for stored in findings.cohorts]
    if len(parts) > 1:
        parts = [part.assign(cohort=stored.label) for part, stored in zip(parts, findings.cohorts, strict=True)]
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

"""Every metric: how it is computed, which way is better, and what the report calls it."""

from .decision import Decisions
from .imputation import Imputations
from .registry import (
    ALL,
    DECISION,
    DECISIVE,
    GROUP,
    HEADLINE,
    IMPUTATION,
    METRICS,
    Metric,
    of_decisions,
    of_imputations,
)

__all__ = [
    "ALL",
    "DECISION",
    "DECISIVE",
    "GROUP",
    "HEADLINE",
    "IMPUTATION",
    "METRICS",
    "Decisions",
    "Imputations",
    "Metric",
    "of_decisions",
    "of_imputations",
]

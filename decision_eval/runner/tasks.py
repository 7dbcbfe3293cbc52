"""What a study still has to compute: planned keys minus stored keys."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..imputers.registry import METHODS, Method
from ..store.records import MASK, Scenario, Slot
from ..study.cohort_plan import CohortPlan
from ..study.first_cohort import SHARED_CELLS

TASKS_PER_WORKER = 4
FEW_PATIENTS, FEW_COLUMNS = 10_000, 10
"""Up to this size a quick method's task is over in seconds. Twice the columns cost four times as much."""
PLAIN_METHODS_ALLOW = 40
"""Times that size, where every method needs only a constant or one regression for each column."""


class Task(NamedTuple):
    cohort: str
    scenario: Scenario | None
    replicate: int
    methods: tuple[str, ...]


def pending(
    plans: Mapping[str, CohortPlan],
    record_keys: Mapping[Slot, str],
    stored: Collection[str],
    workers: int | None = None,
) -> list[Task]:
    """A task per family of methods. Where that still leaves plenty for the `workers`, the quick families share one."""
    slots = [slot for slot, key in record_keys.items() if slot.cohort in plans and key not in stored]
    plenty = workers is not None and len({slot[:3] for slot in slots if slot.scenario}) >= TASKS_PER_WORKER * workers
    groups: dict[tuple[str, Scenario | None, int, str], list[str]] = defaultdict(list)
    for slot in slots:
        groups[(*slot[:3], _family(plans[slot.cohort], slot.method, plenty))].append(slot.method)
    return [Task(cohort, scenario, r, tuple(names)) for (cohort, scenario, r, _), names in groups.items()]


def are_short(plan: CohortPlan) -> bool:
    """Whether each of the plan's tasks is over in seconds."""
    rows, columns = plan.cohort.values.shape
    are_plain = all(_is_plain(plan.method(name)) for name in plan.methods)
    is_small = rows * max(columns / FEW_COLUMNS, 1) ** 2 <= FEW_PATIENTS * (PLAIN_METHODS_ALLOW if are_plain else 1)
    return is_small and not plan.estimators and all(_is_quick(plan, name) for name in plan.methods)


def _is_plain(method: Method) -> bool:
    return not (method.learner or method.is_multiple or method.integrates)


def _is_quick(plan: CohortPlan, name: str) -> bool:
    return plan.method(name).quick and name in METHODS and plan.study.tuning == "none"


def _family(plan: CohortPlan, name: str, may_share: bool) -> str:
    """Methods in one task share each fold's masks, encoding, design and warm start."""
    shares = may_share and _is_quick(plan, name) and plan.cohort.values.size <= SHARED_CELLS
    return "simple" if name == MASK or shares else plan.method(name).family

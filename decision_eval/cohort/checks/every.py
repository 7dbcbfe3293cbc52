"""Every check. One may ask, warn or note, and none changes the analysis."""

from collections.abc import Callable, Iterable

from ..draft import Draft
from ..findings import Note
from . import gaps, levels, rows, timing, values

CHECKS: tuple[Callable[[Draft], Iterable[Note]], ...] = (
    rows.codes_of_patients_or_sites,
    rows.copied_rows,
    values.codes_and_impossible_values,
    values.limits_taken_for_gaps,
    values.decimal_commas,
    levels.codes_taken_for_amounts,
    levels.names_taken_for_levels,
    levels.doubtful_levels_of_the_outcome,
    levels.spellings,
    timing.follow_up_among_predictors,
    timing.known_only_after_the_outcome,
    gaps.gaps_that_do_not_apply,
    gaps.targets_that_follow_from_others,
    rows.small_samples,
    values.redundant_columns,
)


def run_checks(draft: Draft) -> list[Note]:
    """The checks see the columns that could be read, so that their questions come together with the others' errors."""
    found: list[Note] = []
    for check in CHECKS:
        with draft.problems:
            found += check(draft)
    return found

"""Which patients had the event."""

import numpy as np

from ..columns import Column
from ..errors import InputError
from ..files.table import listed
from ..files.text import folded, text_of
from ..numerics.arrays import Floats
from ..outcomes import AnyOutcome, Binary, Cutoff
from .cells import Cells
from .kinds import levels_of

_EVENT_SECOND = (("0", "1"), ("false", "true"), ("no", "yes"))


def recorded_outcome(cells: Cells, event: str | None) -> tuple[AnyOutcome, Floats]:
    """The outcome, and for each row 1, 0 or NaN."""
    name = cells.name
    if len(cells.raw) > 20 or not len(cells.raw):
        raise InputError(
            f"The outcome {name!r} has {len(cells.raw):,} different values, and needs exactly two. "
            "Choose a yes/no column, or derive the outcome from a score with --target and --cutoff."
        )
    levels = levels_of([cells])
    places = cells.places(levels)
    sizes = np.bincount(places, cells.counts)
    if len(levels) == 1:
        raise InputError(f"The outcome {name!r} has only one level, {levels[0]!r}. It needs events and non-events.")
    if len(levels) > 2:
        rarest = places == sizes.argmin()
        raise InputError(
            f"The outcome {name!r} has {len(levels)} levels ({listed(map(repr, levels), 12)}), and needs exactly two. "
            f"{cells.found(rarest)}. Recode it, or declare a gap with {cells.as_missing(rarest)}."
        )
    choices = f"{levels[0]!r} or {levels[1]!r}"
    if event is None:
        pair = tuple(sorted(map(folded, levels)))
        if pair not in _EVENT_SECOND:
            raise InputError(f"Which level of the outcome {name!r} is the event? Name it with --event: {choices}.")
        event = pair[1]
    by_name = {place for place, level in enumerate(levels) if folded(level) == folded(event)}
    chosen = by_name or set(places[cells.among([event])].tolist())
    if len(chosen) != 1:
        raise InputError(f"The event {event!r} is not a level of the outcome {name!r}. Give --event {choices}.")
    place = chosen.pop()
    return Binary(name, levels[place]), cells.per_row((places == place).astype(float))


def cutoff_outcome(score: Column, values: Floats, cutoff: float, below: bool) -> tuple[AnyOutcome, Floats]:
    outcome = Cutoff(score.name, f"{'below' if below else 'at or above'} {text_of(cutoff)}", cutoff, below)
    y = outcome.derive(values)
    if not ((y == 0).any() and (y == 1).any()):
        raise InputError(
            f"The cut-off {cutoff:g} puts every patient on one side: {score.name!r} runs from {np.nanmin(values):g} "
            f"to {np.nanmax(values):g}. Choose a --cutoff within that range."
        )
    return outcome, y

"""A study's column names, spelled as its table has them."""

from dataclasses import fields
from typing import Any

from ..files.table import Table
from ..settings import settings_of
from .spec import CohortSpec

REDCAP_EVENTS = ("redcap_event_name",)
"""The header under which REDCap exports the visit. The record's ID is always its first column."""
_NAMING = [name for name, setting in settings_of(CohortSpec).items() if setting.names_columns]


def as_in_table(table: Table, spec: CohortSpec) -> dict[str, Any]:
    """The settings that change once the table is known: names in its spelling, and a REDCap export's ID and visit."""

    def spelled(entry: str) -> str:
        name, sign, rest = entry.partition("=")
        if table.header(entry) in table.places or table.header(name) not in table.places:
            return table.header(entry)
        return table.header(name) + sign + rest

    found: dict[str, Any] = {}
    for key in (*_NAMING, "missing", "real"):
        value = getattr(spec, key)
        if key in ("missing", "real"):
            found[key] = tuple(spelled(token) if "=" in token else token for token in value)
        elif value is not None:
            found[key] = table.header(value) if isinstance(value, str) else tuple(map(spelled, value))
    event = next((header for header in REDCAP_EVENTS if header in table.distinct_headers), None)
    if event and not (spec.time or spec.baseline) and spec.questions == "stop":
        key = found.get("id") or table.headers[0]
        if table.column(event).nunique() > 1 and table.column(key).duplicated().any():
            found |= {"id": key, "time": event}
    return {key: value for key, value in found.items() if value != getattr(spec, key)}


def for_table(table: Table, spec: CohortSpec) -> CohortSpec:
    settings = {field.name: getattr(spec, field.name) for field in fields(CohortSpec)}
    return CohortSpec(**settings | as_in_table(table, spec))

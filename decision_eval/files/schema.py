"""What `schema` names: a Table Schema, as a file or one of those bundled, or a REDCap data dictionary."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path, PurePath

from ..errors import InputError
from .coding import Coding
from .read import read_table
from .redcap import read_dictionary
from .spec import FileSpec
from .table import Table, listed


def codings_for(table: Table, source: str) -> dict[str, Coding]:
    """The schema's codings, under the table's own spelling of each name."""
    schema = read_schema(source)
    headers = {name: name if table.header(name) in schema else table.header(name) for name in schema}
    if not set(headers.values()) & set(table.headers):
        raise InputError(
            f"The schema describes {listed(map(repr, schema))}, and {table.name} has none of them. "
            "Give the schema of this table."
        )
    return {headers[name]: replace(coding, name=headers[name]) for name, coding in schema.items()}


def read_schema(source: str) -> dict[str, Coding]:
    """Each field's coding by name."""
    path = Path(source).expanduser()
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        return read_dictionary(read_table(path, FileSpec()))
    folder = files("decision_eval.data_schemas")
    bundled = {each.name: each for each in folder.iterdir() if PurePath(each.name).suffixes == [".json"]}
    file = path if path.is_file() else bundled.get(source.removesuffix(".json") + ".json")
    if file is None:
        raise InputError(f"There is no schema {source!r}. Give a file's path, or one of: {', '.join(sorted(bundled))}.")
    from .table_schema import read_table_schema  # its models are slow to build, and most studies have no schema

    return read_table_schema(file)

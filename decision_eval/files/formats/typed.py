"""Columns for the formats that store a type."""

import re

import pandas as pd
from pandas.api.types import infer_dtype

from ..table import Table
from ..text import text_of


def typed(frame: pd.DataFrame, like: Table | None) -> pd.DataFrame:
    """With empty cells as gaps, and a text file's columns as numbers where that loses nothing ("007" stays text)."""
    frame, mark = frame.copy(), like.decimal if like and like.decimal else "."
    for place, (_, series) in enumerate(frame.items()):
        if series.dtype == object or isinstance(series.dtype, pd.StringDtype):
            series = series.mask(series.isin([""]))
            if like and like.separator and infer_dtype(series) == "string":
                whole = rf"-?(0|[1-9][0-9]{{0,14}})({re.escape(mark)}[0-9]+)?"
                if series.dropna().str.fullmatch(whole).all():
                    series = series.str.replace(",", ".").astype("float64[pyarrow]").astype(float)
            frame.isetitem(place, series.infer_objects().array)
    return frame


def uniformly_typed(frame: pd.DataFrame, like: Table | None) -> pd.DataFrame:
    """For formats with one type per column: a mix of text and numbers becomes text."""
    frame = typed(frame, like)
    for place, (_, series) in enumerate(frame.items()):
        if infer_dtype(series) in ("mixed", "mixed-integer"):
            frame.isetitem(place, series.map(text_of, na_action="ignore").array)
    return frame.rename(columns=str)

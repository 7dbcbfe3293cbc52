"""Data frames of any library that narwhals knows, such as Polars and Arrow, as pandas ones."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError


def is_frame(data: object) -> bool:
    """Whether this is a data frame of any library, lazy ones included.

    >>> is_frame(pd.DataFrame({"age": [61]})), is_frame("cohort.csv")
    (True, False)
    """
    if isinstance(data, str | Path | None):
        return False
    return isinstance(data, pd.DataFrame) or _wrapped(data) is not None


def to_pandas(data: object) -> pd.DataFrame:
    """The frame with its names, gaps and categories. A pandas one comes back itself, not as a copy."""
    if isinstance(data, pd.DataFrame):
        return data
    if not is_frame(data):
        # Only the type is named: the object's own text would show patients.
        raise InputError(
            f"The data are a {type(data).__name__}. Give a pandas DataFrame, a Polars one, or the path of a file."
        )
    return _wrapped(data).lazy().collect().to_pandas()


def _wrapped(data: Any) -> Any:
    """As narwhals' frame, or None if it is no frame."""
    import narwhals.stable.v2 as nw  # slow to import, and no command needs it

    wrapped = nw.from_native(data, pass_through=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.LazyFrame) else None

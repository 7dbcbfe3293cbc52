"""Names for the array types that the package passes around."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]


def chunks(rows: int, width: int) -> list[slice]:
    """Slices of `rows` rows, each of which takes a few megabytes at `width` numbers a row."""
    size = max(1, 2**19 // max(width, 1))
    return [slice(start, start + size) for start in range(0, rows, size)]


class RowPatterns(NamedTuple):
    """The distinct rows of a table of marks, such as the patterns of gaps."""

    first_rows: Ints
    """For each pattern, the first row that has it."""
    of_row: Ints
    """For each row, its pattern's number."""
    counts: Ints


def row_patterns(marks: Bools) -> RowPatterns:
    """Each row is packed into one value, which sorts far quicker than its marks. A spare bit allows for no columns."""
    packed = np.ascontiguousarray(np.packbits(np.column_stack([marks, np.zeros(len(marks), bool)]), axis=1))
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    _, first_rows, of_row, counts = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)
    return RowPatterns(first_rows, of_row, counts)


def weighted_products(terms: Floats, weights: Floats) -> Floats:
    """terms @ diag(weights) @ terms.T, without a second array as large as `terms`."""
    products = np.zeros((len(terms), len(terms)))
    for rows in chunks(len(weights), len(terms)):
        scaled = terms[:, rows] * np.sqrt(weights[rows])
        products += scaled @ scaled.T
    return products


def aligned(shape: tuple[int, ...], dtype: type[np.floating[Any]]) -> Floats:
    """An empty array that starts on a cache line. NumPy's start anywhere, so each vector load straddles two lines."""
    size, itemsize = math.prod(shape), np.dtype(dtype).itemsize
    spare = np.empty(size + 64 // itemsize, dtype)
    start = -spare.__array_interface__["data"][0] % 64 // itemsize
    return spare[start : start + size].reshape(shape)


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.floating[Any]]) -> Floats:
    zeros = aligned(shape, dtype)
    zeros.fill(0)
    return zeros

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
    """Eight marks are packed into a byte, and bytes sort in linear time. A spare mark allows for no columns."""
    packed = np.packbits(np.column_stack([marks, np.zeros(len(marks), bool)]), axis=1).T
    order = np.lexsort(packed[::-1])
    in_order = packed.take(order, axis=1)
    is_first = np.ones(len(order), bool)
    is_first[1:] = (in_order[:, 1:] != in_order[:, :-1]).any(axis=0)
    of_row = np.empty_like(order)
    of_row[order] = is_first.cumsum() - 1
    return RowPatterns(order[is_first], of_row, np.bincount(of_row))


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

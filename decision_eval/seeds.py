"""Randomness that follows from labels, never from list positions or the worker."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from .numerics.arrays import Floats, Keys

Generators = Sequence[np.random.Generator]
"""One for each draw of a multiple imputation."""
_EMPTY_HASH = hashlib.blake2b(digest_size=8)
"""A copy of it is quicker than a new one."""


def seed_for(*labels: object) -> int:
    """A 63-bit seed. Hashed, because SeedSequence([1, 2]) equals SeedSequence([1, 2, 0])."""
    return int.from_bytes(_hashed("\x1f".join(map(str, labels)).encode())) >> 1


def seeds_for(pairs: Iterable[tuple[int, int]]) -> Keys:
    """`seed_for(seed, number)` for each of these pairs."""
    return np.frombuffer(b"".join([_hashed(b"%d\x1f%d" % pair) for pair in pairs]), ">u8") >> 1


def _hashed(text: bytes) -> bytes:
    hasher = _EMPTY_HASH.copy()
    hasher.update(text)
    return hasher.digest()


def rng_for(*labels: object) -> np.random.Generator:
    return np.random.default_rng(seed_for(*labels))


def mix(keys: Keys, salt: int | Keys) -> Keys:
    """New, unrelated keys, by the SplitMix64 finaliser."""
    z = (keys ^ np.asarray(salt, dtype=np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def row_keys(values: Floats) -> Keys:
    """A key per row from its cells alone, so a patient's draws do not depend on who else is in the table."""
    places = np.arange(values.shape[1], dtype=np.uint64) << np.uint64(32)
    return mix(_bits(values), places).sum(axis=1, dtype=np.uint64)


def content_keys(values: Floats) -> Keys:
    """A key per row that depends on the order of neither the rows nor the columns."""
    cells, keys = _bits(values), np.zeros((len(values), 1), dtype=np.uint64)
    for _ in range(2):  # the second pass tells apart columns that hold the same values in different rows
        columns = mix(cells, keys).sum(axis=0, dtype=np.uint64)
        keys = mix(cells, columns).sum(axis=1, dtype=np.uint64, keepdims=True)
    return keys[:, 0]


def _bits(values: Floats) -> Keys:
    """In single precision, so that a value still gives its key after a trip through a spreadsheet."""
    return (np.where(np.isnan(values), np.inf, values) + 0.0).astype(np.float32).view(np.uint32).astype(np.uint64)


def uniform(keys: Keys, *labels: object) -> Floats:
    """One number in [0, 1) per key."""
    return (mix(keys, seed_for(*labels)) >> np.uint64(11)) * 2.0**-53

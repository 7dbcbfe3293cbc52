"""Scoring risks against outcomes that are all known."""

from ..numerics.arrays import Floats
from .observed import Observed


class BinaryObserved(Observed):
    def __init__(self, y: Floats) -> None:
        super().__init__(y == 1)

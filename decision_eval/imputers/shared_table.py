"""The training table of an imputer whose parameters will be shared.

An imputer that takes its scales, limits, inputs and summaries from its table needs no disclosure rules of its own.
"""

from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from ..disclosure import Gate
from ..disclosure.fits import usable_terms, with_patients_to_spare
from ..disclosure.values import quantiles, round_number, without_extremes
from ..numerics.arrays import Floats, Ints
from .features import Features
from .table import TrainingTable


class SharedTable(TrainingTable):
    """Nothing that it gives rests on a few of the gate's patients, or can be multiplied back to a count."""

    def __init__(self, gate: Gate, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.gate = gate

    @cached_property
    def features(self) -> Features:
        """Any centre and scale give the same regressions, so these are round numbers near the mean and the SD."""
        exact = self._exact_features
        centres, scales = [], []
        for level, mean, sd in zip(exact.level, exact.centre, exact.scale, strict=True):
            if level:
                centre = self.gate.blurred(mean)
                scale = np.sqrt(centre * (1 - centre))
            else:
                centre, scale = self.gate.blurred(mean, sd), self.gate.blurred(sd, sd)
            centres.append(centre)
            scales.append(scale if scale > 0 else float(f"{sd:.1g}"))
        return replace(exact, centre=np.array(centres), scale=np.array(scales))

    def _allowed_inputs(self, j: int) -> Ints:
        """Without those that set apart only a few of the patients who have column j."""
        allowed, recorded = super()._allowed_inputs(j), ~np.isnan(self.values[:, j])
        owners = self.features.owner.tolist()
        blocks = [list(block) for _, block in groupby(allowed.tolist(), key=owners.__getitem__)]
        usable = usable_terms(self.gate, self._unscaled, blocks, recorded)
        return np.array(with_patients_to_spare(self.gate, usable, recorded), dtype=np.int64)

    def extremes(self, j: int) -> tuple[Floats, Floats]:
        """The outermost values give way to a round number near the one that enough patients reach."""
        inner = without_extremes(self.gate, self.values[:, j])
        lowest, highest = super().extremes(j)
        low, high = (round_number(float(end), inner) for end in (inner.min(), inner.max()))
        return np.full(len(lowest), low), np.full(len(highest), high)

    def mean(self, j: int) -> float:
        exact = super().mean(j)
        return float(self.gate.blurred(exact, float(self.observed(j).std())) or f"{exact:.1g}")

    def median(self, j: int) -> float:
        """That of a handful of values would be one patient's, so their mean stands in."""
        median = quantiles(self.gate, self.values[:, j], [0.5])[0]
        return self.mean(j) if np.isnan(median) else float(median)

    @cached_property
    def _unscaled(self) -> Floats:
        return self.features.unscaled(self.values)

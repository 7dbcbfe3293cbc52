"""Nearest neighbours by Euclidean distance."""

import numpy as np

from ..arrays import Floats, Ints, Keys
from ..seeds import mix, seed_for, uniform
from .neighbours_kernel import CELL, search
from .problem import Model, Problem
from .sample import Sample, chunks
from .tuning import Count

SEARCHED = 32 * CELL
APPROXIMATE = (
    f"neighbours: over {SEARCHED:,} distinct rows, so each search covered the {SEARCHED:,} in the nearest cells"
)


def neighbours(problem: Problem, *, k: Count = 10) -> Model:
    """The median, or the vote, of the `k` nearest rows."""
    return Neighbours(Sample.of(problem.x, problem.y, problem.classes), problem.seed, k)


def nearest(problem: Problem) -> Model:
    """The value of the nearest row."""
    return neighbours(problem, k=1)


class Neighbours(Model):
    def __init__(self, sample: Sample, seed: int, k: int) -> None:
        self.classes, self.seed, self.y = sample.classes, seed, sample.y[sample.patients]
        self.k = min(k, len(self.y))
        distinct = np.flatnonzero(np.r_[True, (sample.x[1:] != sample.x[:-1]).any(axis=1)])
        points, starts = sample.x[distinct], (np.cumsum(sample.counts) - sample.counts)[distinct]
        cells = -(-len(points) // CELL)
        self.probes = min(cells, max(SEARCHED // CELL, self.k // CELL + 2))
        order = np.arange(len(points))
        if self.probes < cells:
            order, self.notes = _in_cells(points, order), (APPROXIMATE,)
        # A point stands for the patients y[start : start + size]. Those that pad the last cell are infinitely far.
        self.starts, self.sizes = starts[order], np.diff(starts, append=len(self.y))[order]
        padded = np.full((cells * CELL, points.shape[1]), np.inf)
        padded[: len(points)] = points[order]
        self.cells = np.ascontiguousarray(padded.reshape(cells, CELL, -1).transpose(0, 2, 1))
        self.centres = self.cells.mean(axis=2, where=np.isfinite(self.cells))

    def _nearest_cells(self, x: Floats) -> Ints:
        if self.probes == len(self.cells):
            return np.tile(np.arange(self.probes), (len(x), 1))
        from scipy.spatial.distance import cdist

        return np.sort(np.argpartition(cdist(x, self.centres, "sqeuclidean"), self.probes)[:, : self.probes])

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        out = np.empty((len(x), self.classes) if self.classes else len(x))
        for rows in chunks(len(x), max(len(self.cells), self.k, self.classes)):
            states = mix(keys[rows], seed_for(self.seed, "neighbours", draw))
            probes = self._nearest_cells(x[rows])
            values = self.y[search(x[rows], states, probes, self.cells, self.starts, self.sizes, self.k)]
            out[rows] = self._vote(values, states) if self.classes else np.median(values, axis=1)
        return out

    def _vote(self, values: Floats, states: Keys) -> Floats:
        """The classes' shares, with a trace of noise that settles a tied vote."""
        cells = values.astype(int) + self.classes * np.arange(len(values))[:, None]
        votes = np.bincount(cells.ravel(), minlength=len(values) * self.classes).reshape(-1, self.classes)
        noise = uniform(mix(states[:, None], np.arange(self.classes, dtype=np.uint64)), "vote")
        return votes / self.k * (1 - 1e-9 * noise)


def _in_cells(points: Floats, rows: Ints) -> Ints:
    """`rows` in an order where each run of CELL lies close together: halved again and again across its longest axis."""
    if len(rows) <= CELL:
        return rows
    centred = points[rows] - points[rows].mean(axis=0)
    axis = centred[np.argmax(np.einsum("ij,ij->i", centred, centred))]
    for _ in range(4):  # power iteration
        axis = centred @ axis @ centred
        axis /= np.linalg.norm(axis) or 1.0
    rows = rows[np.argsort(centred @ axis, kind="stable")]
    half = -(-len(rows) // (2 * CELL)) * CELL
    return np.concatenate([_in_cells(points, rows[:half]), _in_cells(points, rows[half:])])

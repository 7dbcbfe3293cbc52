"""Inverse probability of censoring weights, from the reverse Kaplan-Meier estimate G."""

import numpy as np

from ..numerics.arrays import Bools, Floats, Ints

CENSORED, EVENT, COMPETING = 0, 1, 2


def until(y: Floats, horizon: float) -> tuple[Floats, Floats]:
    """Each row's time and status if follow-up had ended at the horizon."""
    return np.minimum(y[:, 0], horizon), y[:, 1] * (y[:, 0] <= horizon)


class Censoring:
    """Sorted by time, with events first at a tie, patients fall into runs: known, lost, known, ..., known.

    G is constant within a run of known outcomes, so sums by run are all that it needs. The first and last run may be
    empty. Every array can have leading axes, for several groups of patients at once.
    """

    def __init__(self, time: Floats, status: Floats, horizon: float) -> None:
        lost = (status == CENSORED) & (time < horizon)
        self._order = np.lexsort((lost, time))
        starts = np.diff(lost[self._order], prepend=False, append=False)
        self._edges = np.concatenate([[0], np.flatnonzero(starts), [len(time)]])
        self.sizes = np.diff(self._edges)
        self.run: Ints = np.empty(len(time), dtype=int)
        self.run[self._order] = starts[:-1].cumsum()

    def totals(self, values: Floats | Bools) -> Floats:
        """From a value per patient to a sum per run."""
        totals, filled = np.zeros((*values.shape[:-1], len(self.sizes))), self.sizes > 0
        in_order = values.take(self._order, axis=-1)
        totals[..., filled] = np.add.reduceat(in_order, self._edges[:-1][filled], axis=-1, dtype=float)
        return totals

    @staticmethod
    def weights(sizes: Floats | Ints) -> Floats:
        """Per run, 1/G for a known outcome and 0 for a lost one, in a group with so many patients in each run."""
        weights = np.zeros(sizes.shape)
        weights[..., 0] = 1.0
        weights[..., 2::2] = np.cumprod(1 + sizes[..., 1::2] / np.maximum(_beyond(sizes), 1), axis=-1)
        return weights

    def correction(self, weighted: Floats, sizes: Floats | Ints) -> Floats:
        """What estimating G adds to each patient's influence on the mean of these weighted terms.

        A lost patient takes on the mean term of those who stay, and each who stays gives some of it up.
        """
        lost, staying = sizes[..., 1::2], np.maximum(_beyond(sizes), 1)
        inherited = _beyond(self.totals(weighted)) / (staying + lost)
        by_run = np.zeros((*inherited.shape[:-1], len(self.sizes)))
        by_run[..., 2::2] = -np.cumsum(inherited * (lost / staying), axis=-1)
        by_run[..., 1::2] = by_run[..., :-1:2] + inherited
        return by_run.take(self.run, axis=-1)

    @property
    def reaches_horizon(self) -> bool:
        """False if the last patient was lost before it, which leaves the risk by then unknown."""
        return bool(self.sizes[-1])


def _beyond(totals: Floats | Ints) -> Floats:
    """For each run of lost patients, the sum over all later runs."""
    return totals[..., ::-1].cumsum(axis=-1, dtype=float)[..., ::-1][..., 2::2]

"""Weighted least squares, with the penalty for each block of terms that maximises the marginal likelihood.

The penalties come from MacKay's (1992) fixed point, which solves the regression a dozen times or so. The lines share
one penalty, so they are first turned to their principal axes. Each solution then inverts only the curves' block, which
is small however many columns the table has.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from ...numerics.arrays import Bools, Floats, Ints

LINES, BENDS, PRODUCTS = range(3)
NEGLIGIBLE = 0.5
"""Bends or products that amount to fewer effective parameters than this are left out."""


class Ridge(NamedTuple):
    intercepts: Floats
    slopes: Floats
    """Shape (responses, terms), with 0 for the terms that were not kept."""
    variances: Floats
    """Of each response's residuals, allowing for the parameters that were spent."""
    parameters: Floats
    """The effective number in each block."""


class EvidenceRidge:
    def __init__(self, terms: Floats, responses: Floats, weights: Floats, blocks: Ints) -> None:
        """`terms`, the lines first, and `responses` have a column per patient. The responses share their penalties."""
        self._blocks, self._patients = blocks, len(weights)
        self._lines = lines = int(np.count_nonzero(blocks == LINES))
        self._term_means, self._response_means = (part @ weights / self._patients for part in (terms, responses))
        x = terms - self._term_means[:, None]
        x *= np.sqrt(weights)  # in place, as a large cohort's terms take hundreds of megabytes
        y = (responses - self._response_means[:, None]) * np.sqrt(weights)
        gram, moments, self._squares = x @ x.T, y @ x.T, np.square(y).sum(axis=1)

        spreads, self._axes = np.linalg.eigh(gram[:lines, :lines])
        gram[:lines, :lines] = np.diag(spreads)
        gram[lines:, :lines] = gram[lines:, :lines] @ self._axes
        gram[:lines, lines:] = gram[lines:, :lines].T
        moments[:, :lines] = moments[:, :lines] @ self._axes
        self._gram, self._moments = gram, moments

    def fit(self, kept: Bools) -> Ridge:
        """On these terms, which include every line."""
        gram, moments, blocks = self._gram[kept].compress(kept, axis=1), self._moments[:, kept], self._blocks[kept]
        in_block = np.eye(3)[blocks]
        terms_by_block, penalties = in_block.sum(axis=0), np.array([10.0, 200.0, 200.0])
        for _ in range(30):
            slopes, inverse_diagonal = _solved(gram, self._lines, penalties[blocks], moments)
            parameters = terms_by_block - penalties * (inverse_diagonal @ in_block)
            squared_slopes = np.square(slopes) @ in_block  # by response and block
            residual_squares = self._squares - np.vecdot(moments, slopes) - squared_slopes @ penalties
            variances = np.maximum(residual_squares / max(self._patients - 1 - parameters.sum(), 1), 1e-4)
            sizes = (1 / variances) @ squared_slopes / len(slopes)
            before, penalties = penalties, np.minimum(np.maximum((parameters + 1e-6) / (sizes + 1e-13), 1e-2), 1e7)
            settled = np.abs(np.log(penalties / before)) < 0.1
            vanishing = (parameters < NEGLIGIBLE / 2) & (penalties > before)
            if (settled | vanishing).all():
                break
        of_terms = np.zeros(self._moments.shape)
        of_terms[:, kept] = slopes
        of_terms[:, : self._lines] = slopes[:, : self._lines] @ self._axes.T
        return Ridge(self._response_means - of_terms @ self._term_means, of_terms, variances, parameters)


def _solved(gram: Floats, lines: int, penalties: Floats, moments: Floats) -> tuple[Floats, Floats]:
    """The slopes, and the diagonal of the penalised gram's inverse. Among the lines, `gram` is diagonal.

    The inverse is that of the lines alone, plus root @ root.T for what the curves add (by the Schur complement).
    """
    inverse_diagonal = np.zeros(len(gram))
    inverse_diagonal[:lines] = 1 / (gram.diagonal()[:lines] + penalties[:lines])
    slopes = moments * inverse_diagonal
    if len(gram) > lines:
        curves_on_lines = gram[:lines, lines:] * inverse_diagonal[:lines, None]
        unexplained = gram[lines:, lines:] - gram[lines:, :lines] @ curves_on_lines
        unexplained.flat[:: len(unexplained) + 1] += penalties[lines:]
        of_curves = dtrtri(dpotrf(unexplained.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0].T
        root = np.concatenate([curves_on_lines @ -of_curves, of_curves])
        slopes += moments @ root @ root.T
        inverse_diagonal += np.vecdot(root, root)
    return slopes, inverse_diagonal

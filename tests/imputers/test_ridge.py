import numpy as np
import pytest

from decision_eval.imputers.integrated.ridge import BENDS, LINES, PRODUCTS, EvidenceRidge


@pytest.mark.parametrize("lines", [0, 6, 70])
@pytest.mark.parametrize("left_out", [(), (BENDS,), (BENDS, PRODUCTS)])
def test_it_is_the_ridge_regression_with_one_penalty_for_each_block(lines, left_out):
    """Also with a line twice, and with more lines than patients."""
    rng, blocks = np.random.default_rng(0), np.repeat([LINES, BENDS, PRODUCTS], [lines, 4, 3])
    terms, weights = rng.normal(size=60) + rng.normal(size=(len(blocks), 60)), np.tile([0.5, 1.5], 30)
    terms[1] = terms[0]
    response = rng.normal(size=len(blocks)) @ terms + 3 * rng.normal(size=60)
    kept = ~np.isin(blocks, left_out)
    fit = EvidenceRidge(terms, response[None], weights, blocks).fit(kept)

    residuals = weights * (response - fit.intercepts[0] - fit.slopes[0] @ terms)
    assert residuals.sum() == pytest.approx(0, abs=1e-9) and not fit.slopes[0, ~kept].any()
    penalties = terms[kept] @ residuals / fit.slopes[0, kept]  # from the normal equations
    centred = terms[kept] - np.average(terms[kept], axis=1, weights=weights)[:, None]
    gram = centred * weights @ centred.T
    determined = np.linalg.solve(gram + np.diag(penalties), gram).diagonal()
    for block in set(blocks[kept]):
        own = blocks[kept] == block
        np.testing.assert_allclose(penalties[own], penalties[own][0], rtol=1e-5)
        assert fit.parameters[block] == pytest.approx(determined[own].sum(), abs=1e-5)

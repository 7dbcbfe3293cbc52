import numpy as np
import pytest
from scipy.stats import chisquare

from decision_eval.imputers.matching import Donors

KEYS = np.arange(6000, dtype=np.uint64)


@pytest.mark.parametrize("count", [1, 2, 5, 11, 40, 99])
@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_donors_are_as_near_as_a_full_search_finds(count, decimals):
    rng = np.random.default_rng(count)
    means, wanted = rng.normal(size=40).round(decimals), 2 * rng.normal(size=200)
    distances = np.abs(wanted[:, None] - means)
    best = np.sort(distances)[:, :count]
    donors = Donors(means, count, 0)
    found = donors.nearest(wanted, KEYS[:200])
    np.testing.assert_allclose(np.sort(np.take_along_axis(distances, found, 1)), best, atol=1e-8)
    assert all(len(set(row)) == min(count, 40) for row in found)
    assert (distances[np.arange(200), donors.one(wanted, KEYS[:200])] <= best[:, -1] + 1e-8).all()


def test_one_donor_is_uniform_over_the_nearest():
    chosen = Donors(np.r_[np.arange(20.0), 1e3], 5, 0).one(np.full(6000, 9.1), KEYS)
    rows, counts = np.unique(chosen, return_counts=True)
    assert rows.tolist() == [7, 8, 9, 10, 11]
    assert chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("method", ["one", "nearest"])
def test_tied_donors_are_used_equally_despite_rounding_error(method):
    means = np.r_[np.zeros(30), 0.3 + 1e-16 * np.arange(50), np.ones(30)]
    rows, counts = np.unique(getattr(Donors(means, 5, 0), method)(np.full(6000, 0.3), KEYS), return_counts=True)
    assert rows.tolist() == list(range(30, 80))
    assert np.abs(counts / counts.mean() - 1).max() < 0.35  # 4 SEs of a count of 120


@pytest.mark.parametrize("method", ["one", "nearest"])
def test_a_choice_follows_from_the_key_and_the_draw(method):
    choose, wanted = getattr(Donors(np.zeros(50), 5, 0), method), np.zeros(100)
    np.testing.assert_array_equal(choose(wanted[:10], KEYS[90:100], 1), choose(wanted, KEYS[:100], 1)[90:])
    assert (choose(wanted, KEYS[:100], 1) != choose(wanted, KEYS[:100], 2)).mean() > 0.9


@pytest.mark.parametrize("together", [1, 7, 300])
def test_a_choice_among_many_groups_of_tied_donors_does_not_depend_on_the_other_recipients(together):
    rng = np.random.default_rng(together)
    means, wanted = rng.integers(-40, 40, 2000) / 7, rng.integers(-40, 40, 600) / 7
    donors = Donors(means, 5, 0)
    chosen = donors.one(wanted, KEYS[:600])
    np.testing.assert_array_equal(means[chosen], wanted)
    in_parts = [donors.one(wanted[i : i + together], KEYS[:600][i : i + together]) for i in range(0, 600, together)]
    np.testing.assert_array_equal(np.concatenate(in_parts), chosen)

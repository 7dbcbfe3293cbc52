import numpy as np
import pytest
from pydantic import TypeAdapter

from decision_eval.columns import Column, compute_derived
from tests.cohort.tables import cohort_of, column, reading, refusal, ward


def measured():
    """The BMI was computed before its parts were rounded."""
    rng = np.random.default_rng(3)
    kg, cm = rng.normal(75, 12, 400), rng.normal(170, 9, 400)
    frame = ward().assign(bmi=(kg / (cm / 100) ** 2).round(1), cm=cm.round(), **{"weight (kg)": kg.round()})
    frame = frame.assign(a=rng.integers(1, 3, 400), b=rng.integers(0, 5, 400))
    return frame.assign(both=frame.a + 2 * frame.b, all=frame.a + 2 * frame.b + frame.pulse)


def test_derived_columns_are_computed_from_their_parts_in_order_and_survive_json():
    rules = ["all=both+pulse", "both = A + 2*b", "bmi=`weight (kg)`/(cm/100)^2"]
    cohort = cohort_of(measured(), predictors=["all", "bmi"], derived=rules)
    adapter = TypeAdapter(tuple[Column, ...])
    columns = adapter.validate_json(adapter.dump_json(cohort.columns))
    assert columns == cohort.columns and cohort.predictors == (0, 1) and reading(cohort, "a").role == "auxiliary"
    gaps = np.broadcast_to([c.derived is not None for c in columns], cohort.values.shape)
    values = np.where(gaps, np.nan, cohort.values)
    compute_derived(values, columns, gaps)
    np.testing.assert_array_equal(values[:, 0], cohort.values[:, 0])
    np.testing.assert_allclose(values[:, 1], cohort.lookup("weight (kg)")[1] / (cohort.lookup("cm")[1] / 100) ** 2)
    assert (column(cohort, "all").kind, column(cohort, "a").kind) == ("count", "binary")


def test_operators_have_their_usual_order():
    frame = ward().assign(z=lambda f: -(f.urea**2) / 4 - f.pulse - np.log(f.years) * np.sqrt(f.urea) + 1e2)
    assert column(cohort_of(frame, derived=["z=-urea^2/4-pulse-log(years)*sqrt(urea)+1e2"]), "z").derived


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (["both=a+b"], "is not a+b in rows"),
        (["both=a+2*b+1"], "is not a+2*b+1"),
        (["bmi=`weight (kg)`/cm^2"], "Correct the formula"),
        (["both=a+c"], "Unknown column 'c'"),
        (["both=a+2*b", "a=both-2*b"], "circle"),
        (["both=a+2*b", "both=2*b+a"], "two ways"),
        (["both=a+sex"], "has words"),
        (["both=a+fell"], "as it is outcome"),
        (["both=print(a)"], "not understood"),
        (["both=a # b"], "not understood"),
        (["both=a if b else a"], "Unknown column 'if'"),
        (["both"], "not understood"),
        (["both=" + "-" * 4000 + "a"], "not understood"),
    ],
)
def test_a_formula_that_is_wrong_or_is_no_arithmetic_is_refused(rules, words):
    assert words in refusal(measured(), outcome="fell", derived=rules)

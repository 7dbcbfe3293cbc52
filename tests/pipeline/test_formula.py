"""The grammar of terms, and the design matrix that it gives."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pydantic import TypeAdapter
from pytest import approx

from decision_eval.columns import Column
from decision_eval.errors import InputError
from decision_eval.imputers.base import Completed
from decision_eval.pipeline.design import Design, term_problems
from decision_eval.pipeline.formula import parse, parse_term
from decision_eval.pipeline.terms import Factor, written
from tests.cohorts import clinic, quick

X = np.array([1.0, 20, 35, 50, 80])
BY_HAND = {
    "(x - 60) / 10": (X - 60) / 10,
    "x − 60": X - 60,
    "(140 - x) * 2": (140 - X) * 2,
    "140 - x / 2": 140 - X / 2,
    "0.5 * x": X / 2,
    "x/10 - 3": X / 10 - 3,
    "x^2": X**2,
    "I(x**2)": X**2,
    "(x / 10)^-0.5": (X / 10) ** -0.5,
    "((x - 60) / 10)^3": ((X - 60) / 10) ** 3,
    "ln(x + 1)": np.log(X + 1),
    "log10(x)^2": np.log10(X) ** 2,
    "abs(x - 35)": abs(X - 35),
    "max(min(x, 50), 20)": X.clip(20, 50),
    "max(x - 35, 0)": [0, 0, 0, 15, 45],
    "20 < x <= 50": [0, 0, 1, 1, 0],
    "(20 ≤ x < 50)": [0, 1, 1, 0, 0],
    "50 >= x > 20": [0, 0, 1, 1, 0],
    "x > 50": [0, 0, 0, 0, 1],
    "50 <= x": [0, 0, 0, 1, 1],
    "x == 35": [0, 0, 1, 0, 0],
    "x * log(x)": X * np.log(X),
    "(x > 20):x/10": [0, 0, 3.5, 5, 8],
}


@pytest.mark.parametrize("text", BY_HAND)
def test_a_term_computes_what_it_says_and_can_be_typed_back_in(text):
    term = parse_term(text)
    assert np.prod([factor(X) for factor in term], axis=0) == approx(BY_HAND[text])
    assert parse_term(written(term)) == term and parse(written(term)) == (term,)


def test_a_splines_terms_equal_hmiscs():
    # Hmisc::rcspline.eval(pmin(c(1, 20, 35, 50, 80), 60), knots = c(5, 25, 40, 70))
    expected = [
        [0, 0.798816568, 6.3905325444, 21.0552268245, 35.2761341223],
        [0, 0, 0.2366863905, 3.3431952663, 7.3076923077],
    ]
    for marks, values in zip(("'", "''"), expected, strict=True):
        (factor,) = parse_term(f"spline(min(x, 60), knots=[5, 25, 40, 70]){marks}")
        assert factor(X) == approx(values, abs=1e-9)


@pytest.mark.parametrize("name", ["a`b", "2020", "weight [kg]", "intercept", "a:b", "größe", "x'", "age at entry"])
@pytest.mark.parametrize("level", [None, "(20,50]", "a`b", ">= 3", "<b>+~"])
def test_any_name_and_level_can_be_written_and_read_back(name, level):
    term = (Factor(name, level=level), Factor("z"))
    assert parse_term(written(term)) == term and parse(written(term)) == (term,)


@pytest.mark.parametrize(
    "text",
    [
        "age + sex - 1",
        "(age + sex)",
        "age / weight",
        "age / 0",
        "exp(age)",
        "__import__('os')",
        "20 < age > 50",
        "50 < age < 20",
        "20-50",
        "spline(age, knots=[1, 1, 2])",
        "spline(age, knots=[1, 2, 3])''",
        "spline(age, 9)",
        "log(spline(age, 4))",
        "log(sex[male])",
        "age^1e999",
        "age +",
        "",
        "(" * 500 + "age" + ")" * 500,
        "*".join("abcdefghijklmnopqrstuvwxyz"),
    ],
)
def test_what_is_not_in_the_grammar_is_refused(text):
    with pytest.raises(InputError, match="not understood"):
        parse(text)


def test_a_formula_of_new_terms_fits_as_statsmodels_does(no_report):
    frame = clinic(500)
    formula = "(60 < age <= 70) + (age > 70) + stage[late]*min(marker, 1) + ((age - 60) / 10)^2"
    theirs = (
        "I((age > 60) * (age <= 70) * 1) + I((age > 70) * 1) + I((stage == 'late') * 1) + np.minimum(marker, 1)"
        "+ I((stage == 'late') * np.minimum(marker, 1)) + I(((age - 60) / 10) ** 2)"
    )
    found = quick(frame, formula=formula, rates=0, protocol="apparent", methods="mode", replicates=1).coefficients()
    expected = smf.logit(f"dead ~ {theirs}", frame).fit(disp=0).params[1:]
    assert np.log(found["odds_ratio"]).tolist() == approx(expected.tolist(), abs=1e-6)


COLUMNS = (Column("age", "continuous"), Column("sex", "binary", ("female", "male")))
VALUES = np.column_stack([X, [0, 1, 1, 0, 1]])


def test_a_design_survives_json():
    design = Design.learn(COLUMNS, parse("spline(min(age, 60), 3)*sex + log(age) + poly(age, 2)"), VALUES)
    adapter = TypeAdapter(Design)
    again = adapter.validate_json(adapter.dump_json(design))
    assert np.array_equal(again.matrix(Completed(VALUES)), design.matrix(Completed(VALUES)))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("aeg", "Did you mean 'age'"),
        ("sex[m]", "Choose from: female, male"),
        ("age[old]", "holds numbers"),
        ("log(sex)", "has levels"),
        ("log(age - 20)", "2 values of 'age' have no log"),
    ],
)
def test_a_term_that_does_not_suit_its_column_is_named(text, problem):
    predictors = {column.name: (column, values) for column, values in zip(COLUMNS, VALUES.T, strict=True)}
    (found,) = term_problems(parse(text), predictors)
    assert problem in found

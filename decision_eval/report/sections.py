"""The sections that the page has for each cohort, in order."""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from . import figures, pooled, tables_model, validation
from .figures import Builder
from .view import View


class Section(NamedTuple):
    """It is templates/NAME.html. Its sentences for the methods paragraph, if any, are templates/NAME_paragraph.html."""

    name: str
    title: str
    applies: Callable[[View], object] = lambda view: True
    figures: Callable[[View], dict[str, Builder]] = lambda view: {}
    """By the name that their files and `results.plot` give them."""
    code: ModuleType | None = None
    """The functions that lay out its tables. The template knows the module as `own`."""


SECTIONS = (
    Section("decisions", "What happens to the decisions", lambda view: view.outcome, figures.of_decisions),
    Section(
        "validation",
        "Validation",
        lambda view: len(view.frame("validation")) + len(view.frame("recalibration")),
        code=validation,
    ),
    Section("centres", "By centre", lambda view: len(view.frame("centres")), code=validation),
    Section("model", "The final model", lambda view: view.outcome and not view.study.simulate, code=tables_model),
    Section("pooled", "Estimates for this cohort", pooled.applies, pooled.figures, pooled),
    Section("values", "The imputed values", figures=figures.of_values),
    Section("run", "Methods, costs and failures"),
    Section("cohort", "The cohort"),
)


def sections_of(view: View) -> list[Section]:
    return [section for section in SECTIONS if section.applies(view)]


def figures_of(view: View) -> dict[str, Builder]:
    return {name: build for section in sections_of(view) for name, build in section.figures(view).items()}

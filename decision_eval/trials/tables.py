"""A trial's stored records as the tables that can be shared. Counts and means of patients pass disclosure control."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..columns import Column, header_of
from ..disclosure import Gate
from ..errors import RunError
from ..files.labels import Labels
from ..numerics.arrays import Floats
from ..store.records import Record, Scenario, Slot
from ..store.store import Store
from .bounded import BoundedImputation
from .conditional_means import ASSUMPTIONS, MAR
from .deletion import WITHIN_BOUNDS
from .jackknife import Estimates, Inference, Jackknife, standard_error
from .plan import DRAWS, LEFT_OUT, RESAMPLED, WHOLE, TrialPlan
from .settings import make_trial_study
from .sharing import Sharing
from .tipping import Shifted, map_axis, tipping_point
from .trial import CONTROL

CONDITIONAL_MEAN, BOUNDED = "conditional-mean", "bounded"
COLUMNS = {
    "effects": "assumption,visit,estimate,se,se_anchored,low,high,p,p_jackknife,p_anchored,arm,shown,step",
    "bounded": "assumption,visit,estimate,se,low,high,p,arm,shown,step",
    "tipping": "shift_treated,shift_control,estimate,se,p,arm",
    "tipping_bounded": "shift_treated,shift_control,estimate,se,p,arm",
    "tipping_points": "imputation,arm,shifted,shift,shift_in_sds,shown",
    "courses": f"arm,visit,patients,missing,rounded,observed,se,{','.join(ASSUMPTIONS)}",
    "deletion": "mechanism,rate,method,arm,bias,bias_mcse,coverage,conclusion_changed,replicates,failed",
}
"""Each table's columns. A table is an attribute of `TrialTables`, and a CSV file of the results folder."""


class TrialFacts(NamedTuple):
    """What the report says of the trial, besides its tables."""

    title: str | None
    synthetic: bool
    source: str
    patients: int
    arm_column: str
    arms: tuple[str, ...]
    """The control first."""
    score: str | None
    """The column of long data. In wide data, a visit is named by its column."""
    time_column: str | None
    labels: Labels
    visits: list[str]
    primary: str
    sd: float
    """Of the recorded scores at the primary visit, within the arms."""
    adjustments: dict[str, str]
    """How each was read, by what a sentence calls it."""
    adjustments_have_gaps: bool
    bounds: tuple[float, float] | None
    draws: int
    strength: float
    replicates: int
    seed: int
    min_cell: int
    warnings: tuple[str, ...]
    notes: tuple[str, ...]


def facts_of(plan: TrialPlan) -> TrialFacts:
    study, cohort, trial = plan.study, plan.cohort, plan.trial
    scores = pd.Series(trial.scores[:, plan.primary]).groupby(trial.arm)
    adjustments = (cohort.columns[place] for place in cohort.predictors)
    return TrialFacts(
        title=study.title,
        synthetic=study.synthetic,
        source=cohort.reading.source,
        patients=len(trial),
        arm_column=cohort.columns[0].name,
        arms=plan.arms,
        score=study.target[0] if study.time else None,
        time_column=study.time,
        labels=cohort.labels,
        visits=plan.visits,
        primary=plan.visits[plan.primary],
        sd=float(f"{np.sqrt(np.average(scores.var(), weights=scores.count() - 1)):.3g}"),
        adjustments={
            _in_sentence(column, cohort.labels, study.time): (
                "the baseline score" if column.score else "categories" if column.categorical else "a number"
            )
            for column in adjustments
        },
        adjustments_have_gaps=bool(np.isnan(cohort.values[:, cohort.predictors]).any()),
        bounds=study.bounds,
        draws=study.draws,
        strength=study.strength,
        replicates=study.replicates,
        seed=study.seed,
        min_cell=plan.min_cell,
        warnings=cohort.reading.warnings,
        notes=cohort.reading.notes,
    )


def _in_sentence(column: Column, labels: Labels, time: str | None) -> str:
    if column.time is None:
        return labels.in_sentence(column.name)
    return f"{labels.in_sentence(header_of(column))} at {visit_in_sentence(labels, str(time), column.time)}"


def visit_in_sentence(labels: Labels, time: str, visit: str) -> str:
    """A visit of long data. A bare number gets the unit of its column, or else is called a visit."""
    name = labels.value(time, visit) if visit.replace(".", "").isdigit() else labels.level(time, visit)
    return name if any(map(str.isalpha, name)) else f"visit {name}"


class TrialTables:
    def __init__(self, store: Store) -> None:
        meta = store.meta()
        self._store, self._keys = store, store.record_keys()
        if not store.keys().issuperset(self._keys.values()):
            raise RunError("The analysis of this trial was interrupted. The command that started it finishes it.")
        self.study, self.provenance = make_trial_study(meta["study"]), meta["provenance"]
        self._plan = TrialPlan(self.study, store.cohorts()[""])
        self.facts, self._sharing = facts_of(self._plan), Sharing(self._plan)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """`low`, `high` and `p` are by the larger of the two standard errors."""
        return self._sharing.effects(self.exact_effects)

    @cached_property
    def bounded(self) -> pd.DataFrame:
        return self._sharing.effects(self._exact_bounded)

    @cached_property
    def exact_effects(self) -> pd.DataFrame:
        """Before disclosure control, so for no shared file."""
        rows = []
        for assumption, effect in self._jackknife.effects().items():
            figures = effect.cautious()._asdict() | effect._asdict()
            figures["p_jackknife"] = Inference.of(effect.estimate, effect.se).p
            figures["p_anchored"] = Inference.of(effect.estimate, effect.se_anchored).p
            for number, visit in enumerate(self.facts.visits):
                at_visit = {name: values[:, number] for name, values in figures.items()}
                rows += self._by_arm(at_visit, assumption=assumption, visit=visit)
        return _in_order(_table("effects", rows), "arm").drop(columns=["shown", "step"])

    @cached_property
    def _exact_bounded(self) -> pd.DataFrame:
        rows = []
        if imputation := self._imputation:
            shifts = self._record(WHOLE).arrays["shifts"]
            for number, visit in enumerate(self.facts.visits):
                for assumption, inference in imputation.effects(shifts, number).items():
                    rows += self._by_arm(inference._asdict(), assumption=assumption, visit=visit)
        return _in_order(_in_order(_table("bounded", rows), "assumption"), "arm").drop(columns=["shown", "step"])

    @cached_property
    def tipping_points(self) -> pd.DataFrame:
        """`shift` is NaN where none changes the conclusion, and where it is withheld."""
        rows = []
        for imputation in (CONDITIONAL_MEAN, BOUNDED):
            for arm, shifted in self._shifted(imputation):
                for moved in (arm, self.facts.arms[0]):
                    is_shown = self._sharing.may_shift(moved)
                    shift = tipping_point(shifted, moved == arm, self.facts.sd) if is_shown else np.nan
                    names = {"imputation": imputation, "arm": arm, "shifted": moved}
                    names["shown"] = "exact" if is_shown else "withheld"
                    rows.append(names | {"shift": shift, "shift_in_sds": shift / self.facts.sd})
        return _table("tipping_points", rows)

    @cached_property
    def tipping(self) -> pd.DataFrame:
        return self._map(CONDITIONAL_MEAN)

    @cached_property
    def tipping_bounded(self) -> pd.DataFrame:
        return self._map(BOUNDED)

    @cached_property
    def courses(self) -> pd.DataFrame:
        """Each arm at each visit: its missing scores, the mean of the others, and its adjusted mean by assumption.

        The baseline, if there is one, comes first. There, every arm's adjusted mean is the mean over all arms.
        """
        plan, means = self._plan, self._adjusted_means()
        se = standard_error(self._jackknife.left_out.means[:, 0])
        rows = []
        for a, (arm, gaps) in enumerate(zip(self.facts.arms, self._sharing.gaps, strict=True)):
            values, names = plan.cohort.values[plan.trial.arm == a], {"arm": arm, "patients": len(gaps.gate.patients)}
            for place in plan.baselines[-1:]:
                count = gaps.gate.count(np.isnan(values[:, place]))
                recorded = _recorded(values[:, place], gaps.gate, count, not np.isnan(count))
                rows.append(names | recorded | {"visit": plan.label(place)})
            for visit, place in enumerate(plan.cohort.targets):
                recorded = _recorded(values[:, place], gaps.gate, gaps.count(visit), gaps.is_exact(visit))
                adjusted = {"se": se[a, visit], **dict(zip(ASSUMPTIONS, means[:, a, visit], strict=True))}
                rows.append(names | recorded | adjusted | {"visit": plan.label(place)})
        table = _table("courses", rows)
        before = table[~table["visit"].isin(plan.visits)]
        if len(before):
            table.loc[before.index, list(ASSUMPTIONS)] = np.average(before["observed"], weights=before["patients"])
        return table

    def _adjusted_means(self) -> np.ndarray:
        """By assumption, arm and visit. Where an effect is rounded, the means tell no more than that effect does."""
        means = self._jackknife.whole.means[0].copy()
        effects = self.effects.set_index(["assumption", "visit", "arm"])["estimate"].to_dict()
        for number, visit in enumerate(self.facts.visits):
            for by_arm, assumption in zip(means[:, :, number], ASSUMPTIONS, strict=True):
                if self._sharing.is_exact(assumption, number):
                    by_arm[:] = self._sharing.means(by_arm, assumption, number)
                else:
                    differences = [0.0, *(effects[assumption, visit, arm] for arm in self.facts.arms[1:])]
                    by_arm[:] = means[ASSUMPTIONS.index(MAR), CONTROL, number] + np.array(differences)
        return means

    @cached_property
    def deletion(self) -> pd.DataFrame:
        """Each method after the deletion against itself before it. Coverage is of its estimate in the real trial."""
        scenarios = self._plan.scenarios
        before = self._resampled(None) if scenarios else []
        rows = []
        for scenario in scenarios:
            pairs = [pair for pair in zip(before, self._resampled(scenario), strict=True) if all(pair)]
            counts = {"replicates": len(pairs), "failed": len(before) - len(pairs)}
            for method, truth in self._primary_estimates().items():
                names = {"mechanism": scenario.mechanism, "rate": scenario.rate, "method": method}
                rows += self._by_arm(_after_deletion(pairs, method, truth), **names, **counts)
        return _in_order(_table("deletion", rows), "arm")

    def _primary_estimates(self) -> dict[str, np.ndarray]:
        estimates = {}
        for table, name in ((self.exact_effects, "{}"), (self._exact_bounded, WITHIN_BOUNDS)):
            for assumption, rows in table[table["visit"] == self.facts.primary].groupby("assumption", sort=False):
                estimates[name.format(assumption)] = rows["estimate"].to_numpy()
        return estimates

    def _resampled(self, scenario: Scenario | None) -> list[dict[str, np.ndarray]]:
        """Empty for a replicate that failed."""
        return [self._record(RESAMPLED, replicate, scenario).arrays for replicate in range(self.study.replicates)]

    def _map(self, imputation: str) -> pd.DataFrame:
        maps = []
        for arm, shifted in self._shifted(imputation):
            points = self.tipping_points[self.tipping_points["arm"] == arm]
            if (points["shown"] == "withheld").any():
                continue
            axis = map_axis(points["shift"].tolist(), self.facts.sd)
            treated, control = np.repeat(axis, len(axis)), np.tile(axis, len(axis))
            shifts = {"shift_treated": treated, "shift_control": control, "arm": arm}
            maps.append(pd.DataFrame(shifts | shifted(treated, control)._asdict()))
        return _table("tipping", pd.concat(maps, ignore_index=True) if maps else [])

    def _shifted(self, imputation: str) -> Iterator[tuple[str, Shifted]]:
        """Each treated arm, and its effect at the primary visit as a function of the two shifts."""
        if analysis := self._jackknife if imputation == CONDITIONAL_MEAN else self._imputation:
            for number, arm in enumerate(self.facts.arms[1:], 1):
                yield arm, partial(analysis.shifted, number, self._plan.primary)

    def _by_arm(self, figures: Mapping[str, np.ndarray], **shared: Any) -> list[dict[str, Any]]:
        """A row for each treated arm."""
        return [
            {"arm": arm, **shared, **{name: values[number] for name, values in figures.items()}}
            for number, arm in enumerate(self.facts.arms[1:])
        ]

    @cached_property
    def _jackknife(self) -> Jackknife:
        def estimates(record: Record) -> Estimates:
            return Estimates(*(record.arrays[name] for name in Estimates._fields))

        blocks = [estimates(self._store.record(key)) for slot, key in self._keys.items() if slot.method == LEFT_OUT]
        return Jackknife.joined(self._plan.trial, estimates(self._record(WHOLE)), blocks)

    @cached_property
    def _imputation(self) -> BoundedImputation | None:
        if not self.study.bounds:
            return None
        by_arm = [self._imputed_scores(arm) for arm in range(len(self.facts.arms))]
        return BoundedImputation.joined(self._plan.trial, self.study.bounds, by_arm)

    def _imputed_scores(self, arm: int) -> Floats:
        """By draw and gap. A folder of the first version holds the arm's whole completed tables."""
        arrays, trial = self._record(DRAWS, arm).arrays, self._plan.trial
        return arrays["imputed"] if "imputed" in arrays else arrays["completed"][:, ~trial.observed[trial.arm == arm]]

    def _record(self, kind: str, number: int = 0, scenario: Scenario | None = None) -> Record:
        return self._store.record(self._keys[Slot("", scenario, number, kind)])


def _recorded(scores: np.ndarray, gate: Gate, missing: float, is_exact: bool) -> dict[str, Any]:
    """The count of gaps, and the other scores' mean. That is rounded with the count, which it would give away."""
    recorded, mean = scores[~np.isnan(scores)], np.nan
    if len(recorded) >= gate.min_cell:
        mean = float(recorded.mean() if is_exact else gate.blurred(recorded.mean(), recorded.std()))
    return {"missing": missing, "rounded": not is_exact, "observed": mean}


def _after_deletion(pairs: list[tuple[Any, Any]], method: str, truth: np.ndarray) -> dict[str, np.ndarray]:
    """From each replicate's results before and after the deletion, a method's figures for each treated arm."""
    if not pairs:
        return {}
    before, after = (Inference(*np.stack([pair[when][method] for pair in pairs], axis=1)) for when in (0, 1))
    change = pd.DataFrame(after.estimate - before.estimate)
    return {
        "bias": change.mean().to_numpy(),
        "bias_mcse": change.sem().to_numpy(),
        "coverage": ((after.low <= truth) & (truth <= after.high)).mean(axis=0),
        "conclusion_changed": (after.conclusion != before.conclusion).mean(axis=0),
    }


def _table(name: str, rows: Any) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=COLUMNS[name].split(","))


def _in_order(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows grouped by this column, whose values keep the order in which they first appear."""
    return table.iloc[np.argsort(pd.factorize(table[column])[0], kind="stable")].reset_index(drop=True)

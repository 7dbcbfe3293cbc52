"""Which method to use for a mean, a spread or a share, where the verdict is about individual patients."""

import numpy as np

from .. import metrics
from ..imputers.registry import in_order
from .scores import StudyScores
from .tables import average


def for_group_estimates(study_scores: StudyScores) -> str | None:
    """The method whose worst distortion is least: of the mean and SD in true SDs, plus that of any share."""
    worst: dict[str, float] = {}
    for stored, scenarios in study_scores.items():
        for scores in (scores for scenario, scores in scenarios.items() if scenario.rate):
            for target in stored.case.targets:
                own = {metric: scores[metric, target] for metric in metrics.GROUP if (metric, target) in scores}
                total = np.zeros(len(stored.case.methods)) + (0 if own else np.nan)
                for metric, scored in own.items():
                    bias = np.abs((scored.values - np.nan_to_num(scored.reference)).mean(axis=0))
                    unit = average(own["completed_sd"].reference) if metric.startswith("completed") else np.ones(1)
                    total += bias / np.where(unit > 0, unit, 1)
                for name, amount in zip(stored.case.methods, np.nan_to_num(total, nan=np.inf), strict=True):
                    worst[name] = max(worst.get(name, 0.0), amount)
    return min((name for name in in_order(worst) if worst[name] < np.inf), key=worst.__getitem__, default=None)

"""The final pipelines of a validation's first cohort, for its tasks to fit and score."""

from dataclasses import replace

from ..evaluation.records import REFERENCE
from ..evaluation.tasks import SHARED_CELLS
from ..imputers.registry import FOR_REFERENCE
from ..numerics.arrays import Bools
from ..pipeline.fitted import FittedPipeline
from ..pipeline.fitting import Fitting
from .final_fit import FinalFit
from .findings import Findings


class FirstCohort:
    """It keeps no link to the store, so that it can go to a worker."""

    def __init__(self, findings: Findings) -> None:
        """The first cohort's own tasks must be finished."""
        case = findings.developed.case
        names = {*case.methods, str(case.study.benchmark), FOR_REFERENCE}
        self._fits = {name: FinalFit(findings, case, name) for name in names}
        self.rare_levels = self._fits[FOR_REFERENCE].rare_levels

    def fitted(self, method: str, new_gaps: Bools) -> tuple[Fitting, FittedPipeline]:
        final = self._fits[FOR_REFERENCE if method == REFERENCE else method]
        fitting, pipeline = final.fitting(final.shrinkage, new_gaps)
        if final.case.cohort.values.size > SHARED_CELLS:  # all methods' fits together would fill the memory
            final.release()
        return fitting, replace(pipeline, thresholds=pipeline.thresholds.as_published())

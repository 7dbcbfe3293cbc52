"""What a study's results offer beyond their tables: the final model, and its use on new patients."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ..analysis import final_model
from ..analysis.findings import Findings
from .export import export
from .impute import impute
from .pipeline import Pipeline
from .reader import for_python
from .refit import refit


class Deployable(Findings):
    """Each method here fits on the whole cohort. `method` is a name or your own imputer, by default the recommended."""

    def model(self, method: Any = None) -> pd.DataFrame:
        """The final model's equation, in the columns' own units.

        Parameters
        ----------
        method : str, optional
            Default: the recommended one.

        Returns
        -------
        DataFrame
            A row per `term`: its `coefficient`, and that `unshrunk`; its odds or hazard `ratio` before shrinkage, with
            the 95% interval from `low` to `high`; and its value for the report's `example` patient.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().model("mode")["term"].tolist()
        ['intercept', 'age', 'sex[male]', 'marker']
        """
        return final_model.model(self, method)

    def pipeline(self, method: Any = None, *, model: Any = None) -> Pipeline:
        """The final pipeline, to call `predict` or `impute` many times with one fit.

        Parameters
        ----------
        method : str or estimator, optional
            Default: the recommended one.
        model : estimator, optional
            Your own classifier again, if these results were loaded from a folder.

        Returns
        -------
        Pipeline
            Parameters, without the cohort. A method that keeps patients' values warns of that.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().pipeline("mode")
        <Pipeline: mode>
        """
        return refit(self, method, model)

    def predict(self, data: Any, method: Any = None, *, model: Any = None, **reading: Any) -> pd.DataFrame:
        """Give new patients a risk and a decision.

        Parameters
        ----------
        data, **reading
            As for `Pipeline.predict`.
        method, model
            As for `pipeline`.

        Returns
        -------
        DataFrame
            The table, plus `risk`, `decision`, `imputed` and `problem`.

        Examples
        --------
        >>> from decision_eval.studies.examples import patients, results
        >>> new = patients().head(2).assign(marker=[0.5, None])
        >>> results().predict(new)["imputed"].tolist()
        ['', 'marker']
        """
        return refit(self, method, model).predict(data, **reading)

    def impute(
        self,
        data: Any,
        method: Any = None,
        *,
        draws: bool = False,
        purpose: str | None = None,
        mids: bool = False,
        **reading: Any,
    ) -> pd.DataFrame:
        """Fill a table's gaps.

        Parameters
        ----------
        data, **reading
            As for `Pipeline.predict`.
        method : str or estimator, optional
            Default: the recommended one, or if that imputes nothing, the best one that does. For draws, `mice`.
        draws : bool, default False
            Whether to give every draw of a multiple imputation, numbered in `draw`.
        purpose : {"analysis", "prediction"}, optional
            Draws for analysis use the table's outcome, and those for testing predictions never do. By default, the
            study's own cohort gets the first and a table without outcomes the second. A warning says which.
        mids : bool, default False
            Whether to give the draws as R's `mice::as.mids` takes them.

        Returns
        -------
        DataFrame
            The filled table, plus `imputed`, which names the filled fields.

        Examples
        --------
        >>> from decision_eval.studies.examples import patients, results
        >>> int(results().impute(patients())["marker"].isna().sum())
        0
        """
        imputed = impute(self, data, method, draws, purpose, mids, reading)
        warnings.warn(imputed.kind, stacklevel=2)
        return for_python(imputed.frame, imputed.patients)

    def export(
        self, path: str | Path, method: Any = None, *, calculator: str | Path | None = None, overwrite: bool = False
    ) -> Path:
        """Write the final pipeline as a model file, which holds no patient's values.

        Parameters
        ----------
        path : str or Path
            A name that ends in .json.
        method : str, optional
            Default: the recommended one, or with a warning the best that exports. Naming one that does not is an error.
        calculator : str or Path, optional
            Also write an offline page under this name.
        overwrite : bool, default False
            Whether to replace a file that is not an earlier export.

        Returns
        -------
        Path
            The model file, for `de.load`.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().export("model.json", calculator="calculator.html").name
        'model.json'
        """
        export(self, path, method, calculator, overwrite)
        return Path(path).expanduser()

"""Rebuilds reports/rotterdam_gbsg/: the published figures beside ours, and what gaps in nodes and PGR cost.

Run, in a checkout: python -m studies.rotterdam_gbsg.rebuild
"""

import shutil
from pathlib import Path

import pandas as pd

import decision_eval as de
from decision_eval.files.write import write_table

from .prepare import prepare

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
SCORED_AT = 4.99
"""The authors' horizon for the AUC and Brier score. Neither cohort has an event between it and 5 years."""
COSTS = ("auc", "brier", "observed_over_expected", "decisions_changed", "events_missed")


def beside_published(folder: Path = HERE) -> pd.DataFrame:
    """`folder` holds the study files and the prepared cohorts."""
    found = {}
    for model in ("basic", "with_pgr"):
        results = de.run(folder / f"{model}.toml", horizon=SCORED_AT, replicates=1, jobs=1)
        figures = dict(results.model()[["term", "coefficient"]].to_numpy())
        for threshold in (0.23, 0.5):
            figures |= dict(results.with_threshold(threshold).summary()[["metric", "mean"]].to_numpy())
            figures[f"net_benefit at {threshold}"] = figures["net_benefit"]
        found[model] = figures
    table = pd.read_csv(HERE / "published.csv")
    return table.assign(found=[found[model][figure] for model, figure in zip(table.model, table.figure, strict=True)])


def main() -> None:
    prepare()
    runs, folder = ROOT / "runs" / HERE.name, ROOT / "reports" / HERE.name
    folder.mkdir(parents=True, exist_ok=True)
    write_table(beside_published().round(9), folder / "beside_published.csv")
    both = de.run(HERE / "gaps.toml", out=runs, progress=True)
    for file in ("report.html", "summary.csv", "validation.csv", "model.csv"):
        shutil.copyfile(runs / file, folder / file)
    alone = [de.run(HERE / "gaps.toml", target=target, rates=0.5) for target in ("nodes", "pgr")]
    costs = pd.concat(results.summary() for results in (*alone, both))
    costs = costs[(costs["rate"] == 0.5) & costs["metric"].isin(COSTS)]
    columns = ["target", "rate", "method", "metric", "mean", "delta", "delta_low", "delta_high"]
    write_table(costs[columns].round(5), folder / "costs.csv")


if __name__ == "__main__":
    main()

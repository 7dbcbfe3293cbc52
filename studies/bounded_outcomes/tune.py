"""Tunes each learner once per scenario, on a pilot cohort that the study never uses, and prints study.toml's lines.

Run: python -m studies.bounded_outcomes.tune
"""

from pathlib import Path

import decision_eval as de

PILOT_SEED = 2021


def main() -> None:
    for name, variant in de.Study.read(Path(__file__).with_name("study.toml")).variants().items():
        pilot = variant.changed(mechanisms="mcar", rates=0.2, replicates=1, strength=1.0, seed=PILOT_SEED)
        chosen = de.run(pilot, tuning="paper", parameters={}).chosen()
        print(f'\n[cohorts.{name}.parameters]\nzoib = {{ combine = "mean" }}')
        for method, rows in chosen.groupby("method", sort=False):
            print(f"{method} = {{ {', '.join(f'{row.setting} = {row.value:.4g}' for row in rows.itertuples())} }}")


if __name__ == "__main__":
    main()

import os
import shutil
import subprocess
import sys
from pathlib import Path

import decision_eval


def test_a_kernel_runs_where_neither_the_installation_nor_the_home_can_be_written_to(tmp_path):
    package = tmp_path / "decision_eval"
    shutil.copytree(Path(decision_eval.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file where each folder would go stops even an administrator, whom permissions do not.
    (package / "imputers" / "learners" / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    code = (
        "import numpy as np; from decision_eval.imputers.learners import radial_kernel as module; "
        "print(module.__file__, module.radial(np.zeros((1, 1)), np.ones((1, 1)), 1.0)[0, 0], sep='\\n')"
    )
    run = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=environment | {"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    source, value = run.stdout.splitlines()
    assert Path(source).is_relative_to(tmp_path) and value.startswith("0.36787")

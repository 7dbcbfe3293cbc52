"""What a user installs, and what a contributor is told."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "decision_eval"


def test_a_wheel_holds_every_file_of_the_package_and_the_demos(tmp_path):
    for folder in ("decision_eval", "data_schemas", "studies"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    patterns = ("decision_eval/**/*.*", "data_schemas/*.json", "studies/*/*.toml", "studies/*/synthetic*.csv")
    wanted = {path.relative_to(tmp_path).as_posix() for pattern in patterns for path in tmp_path.glob(pattern)}
    build = "from setuptools.build_meta import build_wheel; build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        held = {name.removeprefix("decision_eval/") for name in wheel.namelist()}
    assert "decision_eval/py.typed" in wanted
    assert {name.removeprefix("decision_eval/") for name in wanted} - held == set()


def test_the_lock_file_names_only_the_public_index():
    hosts = set(re.findall(r"https?://([^/\"]+)", (ROOT / "uv.lock").read_text(encoding="utf-8")))
    assert hosts == {"pypi.org", "files.pythonhosted.org"}


def test_the_map_of_the_code_names_places_that_exist_and_every_folder():
    named = set(re.findall(r"`([\w/]+(?:/|\.py))`", (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")))
    assert {name for name in named - {"runs/"} if not (PACKAGE / name).exists() and not (ROOT / name).exists()} == set()
    assert {f"{path.parent.name}/" for path in PACKAGE.glob("*/__init__.py")} <= named

"""What the tests and the examples in the package's docstrings share."""

from pathlib import Path

import pytest

pytest_plugins = ["tests.browser"]


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Collecting a module imports it, with its libraries, so those without an example are passed over."""
    if collection_path.suffix == ".py" and not collection_path.name.startswith("test_"):
        return b">>> " not in collection_path.read_bytes() or None
    return None


@pytest.fixture(autouse=True)
def examples_run_in_an_empty_folder(request: pytest.FixtureRequest) -> None:
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))

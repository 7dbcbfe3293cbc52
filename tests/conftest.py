import sys

import pytest
from threadpoolctl import threadpool_limits

from decision_eval.cli import main as cli


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def no_report(monkeypatch):
    """For tests of the tables alone: drawing the figures takes most of a small run's time."""
    monkeypatch.setattr("decision_eval.report.page.write_report", lambda *_: None)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command line in this process, and gives its exit code, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["decision-eval", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return (stop.value.code or 0, *capsys.readouterr())

    return run

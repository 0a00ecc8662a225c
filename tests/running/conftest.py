import itertools

import pytest

import opbench
import opbench.reporting


@pytest.fixture(autouse=True)
def plain_reports(monkeypatch, tmp_path):
    """Work in an empty folder, and draw no figures, which would take most of the time."""

    def write_rows(record, folder, summary):
        record.rows.to_csv(folder / "results.csv", index=False)

    monkeypatch.setattr(opbench.reporting, "write_report", write_rows)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(tmp_path):
    folders = (tmp_path / f"run{k}" for k in itertools.count())

    def run(solvers, instances=None, **options):
        defaults = {"prove": 0, "jobs": 1, "progress": False, "out": next(folders)}
        return opbench.run(solvers, instances, **defaults | options)

    return run

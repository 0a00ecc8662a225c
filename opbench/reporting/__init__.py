"""Tables, statistics, figures and pages made from a stored run."""

from pathlib import Path

from opbench.record import RunRecord


def write_report(record: RunRecord, folder: Path) -> Path:
    """Write results.csv, summary.csv and report.html, and return the page's path."""
    record.rows.to_csv(folder / "results.csv", index=False)
    summary = record.rows.groupby("solver")[["gap_percent", "seconds"]].mean()
    summary.to_csv(folder / "summary.csv")
    summary.to_html(folder / "report.html")
    return folder / "report.html"


def print_summary(record: RunRecord) -> None:
    print(record.rows.groupby("solver")[["gap_percent", "seconds"]].mean())

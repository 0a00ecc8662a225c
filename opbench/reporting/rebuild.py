"""`report`: a report and its exports from stored runs, without solving."""

import os
from pathlib import Path

from opbench.errors import InputError
from opbench.reporting.comparison import compare
from opbench.reporting.files import write_file
from opbench.reporting.output import write_comparison
from opbench.reporting.scores import score
from opbench.reporting.terminal import print_comparison
from opbench.running.folder import REPORT_FILES, make_folder
from opbench.running.loading import load_run
from opbench.running.store import STORE_NAME

# Lists the runs behind a report that is not in a run's own folder.
SOURCES = "sources.txt"


def report(
    *folders: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    summary: bool = False,
) -> Path:
    """Write the report of one run, or of several combined, with its tables and figures as files.

    It goes to `out`, or else to the run's own folder, or for several runs to a new one under
    reports/runs. `summary` prints the summary too. Returns the page's path.
    """
    runs = {Path(folder).expanduser().resolve() for folder in folders}
    chosen = folders[0] if out is None and len(runs) == 1 else out
    target = None if chosen is None else Path(chosen).expanduser()
    in_place = target is not None and runs == {target.resolve()}
    if target is not None and not in_place:
        _check_target(target, runs)
    comparison = compare(score(load_run(*folders)))
    target = make_folder(target)
    if not in_place:
        lines = sorted(f"{os.path.relpath(run, target.resolve())}\n" for run in runs)
        write_file(target / SOURCES, os.fsencode("".join(lines)))
    page = write_comparison(comparison, target, exports=True)
    if summary:
        print_comparison(comparison)
    return page


def _check_target(target: Path, runs: set[Path]) -> None:
    """A report may replace only an earlier one whose runs are all part of it."""
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file, but --out must be a folder")
    if (target / STORE_NAME).exists():
        raise InputError(
            f"{target} holds a run, whose own report would be lost; choose another --out"
        )
    if (target / SOURCES).is_file():
        lines = os.fsdecode((target / SOURCES).read_bytes()).splitlines()
        if lines and {(target / line).resolve() for line in lines} <= runs:
            return
    for name in (*REPORT_FILES, "tables", "figures", SOURCES):
        if (target / name).exists():
            raise InputError(
                f"{target / name} was not made from these runs and would be overwritten; "
                "choose another --out"
            )

"""The tables that take one dataset at a time."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from opbench import datasets
from opbench.instance import Floats, Integers
from opbench.reporting import wording
from opbench.reporting.comparison import Comparison, common_ground
from opbench.reporting.document import Table
from opbench.reporting.quality_tables import lowest_gaps, time_marks
from opbench.reporting.scores import Scores, column_means

# A dataset with this many sizes or fewer is broken down by size as well.
MOST_SIZES = 4
MOST_COLUMNS = 6


@dataclass(frozen=True)
class _Group:
    label: str
    instances: Integers
    solvers: Integers
    """Those that all ran `instances`."""
    against: str


def breakdown_tables(comparison: Comparison) -> Iterator[Table]:
    scores = comparison.scores
    groups = list(_groups(scores))
    if len(groups) < 2:
        return
    order = list(dict.fromkeys([*comparison.columns, *range(len(scores.solvers))]))
    solvers = [scores.solvers[column] for column in order]

    def means(per_row: Floats) -> Floats:
        values = scores.mean(per_row)
        found = np.full((len(groups), len(solvers)), np.nan)
        for k, group in enumerate(groups):
            found[k, group.solvers] = column_means(values[np.ix_(group.instances, group.solvers)])
        return found[:, order]

    def cells(values: Floats, show: Callable[[float], str]) -> list[list[str]]:
        return [list(map(show, row)) for row in values]

    gaps = means(scores.row_gaps())
    best = {(g, s) for g, row in enumerate(gaps) for s in lowest_gaps(row)}
    yield _grid("gaps", "Mean gap (%)", groups, solvers, cells(gaps, wording.gap), best)
    prizes = [wording.prizes(row) for row in means(scores.row_prizes())]
    yield _grid("prizes", "Mean prize", groups, solvers, prizes, set())
    marks = time_marks(comparison)
    marked = [solver + marks.get(solver, "") for solver in solvers]
    times = cells(means(scores.row_seconds()), wording.duration)
    title = "Mean time" + (" († batched, ‡ self-reported)" if marked != solvers else "")
    yield _grid("times", title, groups, marked, times, set())


def _groups(scores: Scores) -> Iterator[_Group]:
    instances = scores.instances
    sizes = instances.groupby("dataset")["n"].transform("nunique")
    by_size = instances["dataset"] + ", " + instances["n"].astype(str) + " vertices"
    labels = by_size.where(sizes.between(2, MOST_SIZES), instances["dataset"])
    for label, members in _members(labels):
        solvers, shared = common_ground(scores.repeats[members] > 0)
        kinds = set(instances["reference_kind"].iloc[members[shared]])
        against = ", ".join(short for kind, short in wording.KINDS.items() if kind in kinds)
        yield _Group(label, members[shared], solvers, against)


def _members(labels: "pd.Series[str]") -> Iterator[tuple[str, Integers]]:
    for label, members in labels.groupby(labels, sort=False).indices.items():
        yield str(label), np.asarray(members)


def _grid(
    name: str,
    title: str,
    groups: list[_Group],
    solvers: list[str],
    cells: list[list[str]],
    best: set[tuple[int, int]],
) -> Table:
    """Solvers go down the side, as in papers, unless there are too many datasets for a row."""
    facts = {"Instances": [f"{len(group.instances):,}" for group in groups]}
    if name == "gaps":
        facts["Gap to"] = [group.against for group in groups]
    lines = [["Dataset", *solvers, *facts]]
    for g, group in enumerate(groups):
        lines.append([group.label, *cells[g], *(fact[g] for fact in facts.values())])
    bold = frozenset((g, s + 1) for g, s in best)
    if len(groups) <= max(MOST_COLUMNS, len(solvers)):
        lines[0][0] = "Solver"
        lines = [list(column) for column in zip(*lines, strict=True)]
        bold = frozenset((s, g + 1) for g, s in best)
    caption = f"{title} by dataset, each on the instances that all of its solvers ran."
    folded = "" if name == "gaps" else title
    return Table(f"dataset-{name}", caption, lines[0], lines[1:], bold=bold, folded=folded)


def published_tables(scores: Scores) -> Iterator[Table]:
    """Other people's means, beside those of the solvers that ran the very same instances."""
    for name, members in _members(scores.instances["dataset"]):
        figures = [f for f in datasets.published_figures(name) if f.instances == len(members)]
        complete = np.flatnonzero(scores.repeats[members].all(axis=0))
        if not figures or not len(complete) or not _is_dataset(scores, name):
            continue
        means = scores.mean(scores.row_prizes())[np.ix_(members, complete)].mean(axis=0)
        rows = [
            (mean, [scores.solvers[column], shown, "measured here"])
            for column, mean, shown in zip(complete, means, wording.prizes(means), strict=True)
        ]
        sources = list(dict.fromkeys(f.citation for f in figures))
        marks = {source: f"[{k}]" for k, source in enumerate(sources, 1)}
        rows += [
            (f.mean_prize, [f.method, f"{f.mean_prize:.2f}", f"published {marks[f.citation]}"])
            for f in figures
        ]
        yield Table(
            f"published-{re.sub(r'[^A-Za-z0-9]+', '-', name)}",
            f"Mean prize on all {len(members):,} instances of {name}. Published figures are "
            "quoted, not measured, and come from other hardware and time limits. "
            + " ".join(f"{mark} {source}." for source, mark in marks.items()),
            ["Method", "Mean prize", "Source"],
            [row for _, row in sorted(rows, key=lambda entry: -entry[0])],
            left=(0, 2),
        )


def _is_dataset(scores: Scores, name: str) -> bool:
    """A folder of other instances may bear a dataset's name."""
    [first] = datasets.load_dataset(name, 1)
    if not (scores.instances["instance"] == first.name).any():
        return False
    return scores.record.load_instance(first.name).fingerprint == first.fingerprint

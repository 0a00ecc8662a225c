"""The tables about the quality of routes."""

from collections.abc import Iterator

import numpy as np

from opbench.instance import Floats
from opbench.reporting import wording
from opbench.reporting.comparison import Comparison, Pair, common_ground
from opbench.reporting.document import MISSING, Table
from opbench.reporting.scores import TIE, Mask, Scores, column_means
from opbench.reporting.statistics import FEWEST_INSTANCES, mean_intervals

TIME_MARKS = {"batched_rows": ("†", "batched"), "self_reported_rows": ("‡", "self-reported")}


def summary_table(comparison: Comparison) -> Table:
    summary = comparison.summary
    proven = (summary["optima_known"] == summary["rows"]).all()
    reached = zip(summary["references_reached"], summary["rows"], strict=True)
    limits = summary["gap_low_percent"], summary["gap_high_percent"]
    thin = _thin_evidence(comparison)
    intervals = zip(map(wording.interval, *limits), thin, strict=True)
    columns = {
        "Solver": comparison.solvers,
        "Gap (%)": [wording.gap(gap) for gap in summary["mean_gap_percent"]],
        "95% interval": [text + "*" * marked for text, marked in intervals],
        "Time": [
            wording.duration(summary["mean_seconds"][s]) + m
            for s, m in time_marks(comparison).items()
        ],
        "Mean prize": wording.prizes(summary["mean_prize"]),
        "Optima found" if proven else "Reference reached": [f"{k:,}/{n:,}" for k, n in reached],
    }
    for title, column in {"Proved": "proved", "Failed": "failures", "Declined": "declined"}.items():
        if column == "failures" or summary[column].any():
            columns[title] = [f"{count:,}" for count in summary[column]]
    facts = comparison.scores.record.solvers
    rules = [facts[s].provenance.get("decoding", MISSING) for s in comparison.solvers]
    if set(rules) != {MISSING}:
        columns["Decoding"] = list(map(str, rules))
    caption = f"Means over {_basis(comparison.scores, comparison.shared)}."
    if (summary["rows"] > summary["instances"]).any():
        caption += " Repeats are averaged within each instance; counts are of solves."
    if (summary["failures"] + summary["declined"]).any():
        caption += " A solve without a feasible route counts as a gap of 100% and a prize of 0."
    if any(thin):
        caption += f" * Likely too narrow: fewer than {FEWEST_INSTANCES} instances have a gap."
    for column, (mark, meaning) in TIME_MARKS.items():
        caption += f" {mark} Times are {meaning}." if summary[column].any() else ""
    best = frozenset((row, 1) for row in lowest_gaps(summary["mean_gap_percent"].to_numpy()))
    rows = list(zip(*columns.values(), strict=True))
    return Table("summary", caption, list(columns), rows, bold=best)


def pair_tables(comparison: Comparison) -> Iterator[Table]:
    leader = comparison.solvers[0]
    header = ["Lead (points)", "95% interval", "Wins", "Ties", "Losses", "Holm p", "Lead is"]
    caption = (
        f"over {wording.counted(comparison.shared.sum(), 'instance')}. The lead is the mean "
        "difference of gaps, with a paired bootstrap interval. p is from Wilcoxon's signed-rank "
        "test, with Holm's correction for all pairs. A lead is clear when both support it."
    )
    own = [[pair.behind, *_pair_cells(pair)] for pair in comparison.pairs if pair.ahead == leader]
    title = f"{leader} against each other solver, {caption}"
    yield Table("leader", title, ["Against", *header], own, left=(0, 7))
    if len(comparison.pairs) > len(own):
        rows = [[pair.ahead, pair.behind, *_pair_cells(pair)] for pair in comparison.pairs]
        header, title = ["Solver", "Against", *header], f"All pairs, {caption}"
        yield Table("pairs", title, header, rows, (0, 1, 8), folded=f"All {len(rows)} pairs")


def accepted_table(comparison: Comparison) -> Iterator[Table]:
    """Where a solver declined some instances, the means without those."""
    scores = comparison.scores
    declined = scores.total(scores.has_status("unsupported")) > 0
    columns, shared = common_ground((scores.repeats > 0) & ~declined)
    if declined[:, columns].any() and len(columns):
        gaps = scores.mean(scores.row_gaps())[np.ix_(shared, columns)]
        means, limits = gaps.mean(axis=0), mean_intervals(gaps)
        rows = [
            [scores.solvers[columns[k]], wording.gap(means[k]), wording.interval(*limits[k])]
            for k in np.argsort(means, kind="stable")
        ]
        caption = f"Without the instances that any of these declined: {_basis(scores, shared)}."
        yield Table("accepted", caption, ["Solver", "Gap (%)", "95% interval"], rows)


def coverage_table(comparison: Comparison) -> Iterator[Table]:
    """Where the solvers ran different instances, each one's means over its own."""
    scores = comparison.scores
    if not scores.repeats.all():
        cells = zip(
            scores.solvers,
            (f"{count:,}" for count in (scores.repeats > 0).sum(axis=0)),
            map(wording.gap, column_means(scores.mean(scores.row_gaps()))),
            wording.prizes(column_means(scores.mean(scores.row_prizes()))),
            strict=True,
        )
        caption = (
            "Each solver on all the instances that it ran, so these rows do not compare with one "
            f"another. Gaps are to {wording.measured_against(scores.instances['reference_kind'])}."
        )
        header = ["Solver", "Instances", "Gap (%)", "Mean prize"]
        yield Table("coverage", caption, header, list(cells))


def _thin_evidence(comparison: Comparison) -> list[bool]:
    """A bootstrap cannot resample the misses that it has not seen. Proofs leave none to see."""
    summary = comparison.summary
    few = np.count_nonzero(comparison.gaps(), axis=0) < FEWEST_INSTANCES
    thin = summary["gap_low_percent"].notna() & (summary["proved"] < summary["rows"]) & few
    return list(thin)


def _basis(scores: Scores, instances: Mask) -> str:
    against = wording.measured_against(scores.instances["reference_kind"][instances])
    count = wording.counted(int(instances.sum()), "instance")
    datasets = wording.listed(scores.instances["dataset"][instances].unique(), most=3)
    return f"{count}{f' ({datasets})' if datasets else ''}, with gaps to {against}"


def time_marks(comparison: Comparison) -> dict[str, str]:
    """What stands beside each solver's times, if they are not plain measurements."""
    return {
        str(solver): "".join(mark for column, (mark, _) in TIME_MARKS.items() if row[column])
        for solver, row in comparison.summary.iterrows()
    }


def lowest_gaps(gaps: Floats) -> list[int]:
    """The positions of the best gap. Where every solver failed there is no best."""
    best = np.nanmin(gaps, initial=100.0)
    return np.flatnonzero(gaps <= best + TIE).tolist() if best < 100 else []


def _pair_cells(pair: Pair) -> list[str]:
    return [
        wording.gap(pair.lead),
        wording.interval(pair.low, pair.high),
        *(f"{count:,}" for count in (pair.wins, pair.ties, pair.losses)),
        MISSING if pair.identical else wording.p_value(pair.p_holm),
        "a tie" if pair.identical else "clear" if pair.clear else "uncertain",
    ]

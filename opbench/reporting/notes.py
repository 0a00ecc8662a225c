"""What a reader must know before trusting the verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

from opbench.reporting.comparison import Comparison
from opbench.reporting.scores import Scores
from opbench.reporting.wording import counted, listed
from opbench.route import PRIZE_TOLERANCE

FLAGS = {
    "contradiction": (
        "Contradiction.",
        "a checked route beats a value stored as optimal, so that value or the instance is wrong",
    ),
    "false_bound": (
        "False bound.",
        "the solver's bound is below a checked route. Such a bound is never used as a reference",
    ),
    "new_record": ("New record.", "a checked route beats the best known value"),
}
# Above this share of instances, a budget that does not bind weakens the whole comparison.
LOOSE_SHARE = 0.1


@dataclass(frozen=True)
class Note:
    title: str
    text: str


def notes(comparison: Comparison) -> list[Note]:
    return [
        *_coverage(comparison),
        *_flags(comparison.scores),
        *_failures(comparison),
        *_references(comparison),
        *_clocks(comparison),
    ]


def _coverage(comparison: Comparison) -> Iterator[Note]:
    scores = comparison.scores
    if missing := scores.record.missing_cells:
        yield Note(
            "Partial run.",
            f"{missing:,} of {missing + len(scores.rows):,} planned solves have no result yet. "
            "Run the same command with the same --out to finish them.",
        )
    if not comparison.shared.all():
        yield Note(
            "Not every solver ran every instance.",
            f"The ranking uses the {comparison.shared.sum():,} of {len(comparison.shared):,} "
            "instances that all ranked solvers ran.",
        )
    if left_out := [solver for solver in scores.record.solvers if solver not in comparison.solvers]:
        yield Note("Not ranked:", f"{listed(left_out)}, with no result on the ranked instances.")


def _flags(scores: Scores) -> Iterator[Note]:
    flagged = scores.rows[scores.rows["flag"] != ""]
    for flag, (title, meaning) in FLAGS.items():
        rows = flagged[flagged["flag"] == flag]
        if len(rows):
            count = counted(rows["instance"].nunique(), "instance")
            yield Note(title, f"On {count} ({listed(rows['solver'].unique())}), {meaning}.")


def _failures(comparison: Comparison) -> Iterator[Note]:
    summary = comparison.summary
    for title, column in (("Failures:", "failures"), ("Declined:", "declined")):
        hit = summary[summary[column] > 0]
        if len(hit):
            counts = zip(hit.index, hit[column], hit["rows"], strict=True)
            shares = listed(f"{solver} {count:,} of {rows:,}" for solver, count, rows in counts)
            yield Note(title, f"{shares}. Each counts as a gap of 100%.")


def _references(comparison: Comparison) -> Iterator[Note]:
    instances = comparison.instances
    everything = instances["total_prize"] * (1 - PRIZE_TOLERANCE)
    loose = int((instances["reference"] >= everything).sum())
    if loose:
        advice = " Tighter budgets (--budget-scale, for generated instances) would tell more."
        yield Note(
            "The budget does not bind",
            f"on {loose:,} of {counted(len(instances), 'instance')}: one route collects every "
            "prize, so no choice of vertices is tested."
            + (advice if loose > LOOSE_SHARE * len(instances) else ""),
        )
    unproven = (instances["reference_kind"] == "best_in_run") & instances["reference"].notna()
    if unproven.any():
        yield Note(
            "No optimum is known",
            f"for {unproven.sum():,} of {counted(len(instances), 'instance')}. Their gaps are "
            "measured against this run's best route, and the true gaps may be larger.",
        )


def _clocks(comparison: Comparison) -> Iterator[Note]:
    machines = [call.machine for call in comparison.scores.record.invocations]
    hosts = {tuple(value for key, value in sorted(m.items()) if key != "gpu") for m in machines}
    if len(hosts) > 1 or len({m["gpu"] for m in machines if "gpu" in m}) > 1:
        yield Note(
            "The timings come from different machines,",
            "so times, and the quality reached within a time limit, may not be comparable.",
        )
    summary = comparison.summary
    if batched := listed(summary.index[summary["batched_rows"] > 0]):
        yield Note(
            "† Batched times:",
            f"{batched}. A batch's time is divided by its size; one instance alone takes longer.",
        )
    if claimed := listed(summary.index[summary["self_reported_rows"] > 0]):
        yield Note("‡ Self-reported times:", f"{claimed}. opbench did not measure them.")

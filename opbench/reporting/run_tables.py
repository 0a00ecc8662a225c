"""The tables about the run itself: its clocks, its troubles and how to repeat it."""

import math
import re
from collections.abc import Iterator, Mapping

import pandas as pd

from opbench.instance import Floats
from opbench.record import RunRecord
from opbench.reporting import wording
from opbench.reporting.comparison import Comparison
from opbench.reporting.document import MISSING, Block, Code, Table
from opbench.reporting.scores import FAILURES, Scores

MOST_TROUBLES = 30
MOST_FLAGS = 40
MOST_COMMANDS = 30
LONGEST_MESSAGE = 300
# The folders of an absolute path, which may hold spaces if it is quoted. Reports get published.
_FOLDERS = re.compile(r"""(?:(?<=['"])/[^'",:]*|(?<![\w.~:/])/[^\s'",:]*)/(?=[^\s'",:])""")


def time_table(comparison: Comparison, primal_integrals: Floats) -> Table:
    scores = comparison.scores
    solves = scores.rows[["solver", "timing", "seconds", "cpu_seconds"]][
        comparison.shared[scores.instance_of] & ~scores.has_status("unsupported")
    ]
    by_solver = dict(iter(solves.groupby("solver")))
    entries = [
        {"Solver": solver}
        | _solve_times(by_solver.get(solver, solves[:0]))
        | {"Primal integral (%)": wording.gap(integral)}
        | _one_off_times(scores.record, solver)
        for solver, integral in zip(comparison.solvers, primal_integrals, strict=True)
    ]
    header = [title for title in entries[0] if any(entry[title] != MISSING for entry in entries)]
    return Table(
        "times",
        "Latency and CPU time are of single solves on the ranked instances. The primal integral "
        f"is the gap averaged over the limit of {wording.duration(scores.record.time_limit)}, so "
        "it rewards good routes found early. Set-up (imports, compilation, loading weights) and "
        "training are paid once and are part of no other time.",
        header,
        [[entry[title] for title in header] for entry in entries],
        left=tuple(k for k, title in enumerate(header) if title in ("Solver", "Trained on")),
    )


def _solve_times(solves: pd.DataFrame) -> dict[str, str]:
    single, batched, claimed = (
        solves[solves["timing"] == kind] for kind in ("measured", "batched", "self_reported")
    )
    each = batched["seconds"].mean()
    return {
        "Median latency": wording.duration(single["seconds"].median()),
        "95th percentile": wording.duration(float(single["seconds"].quantile(0.95))),
        "Longest": wording.duration(single["seconds"].max()),
        "Mean CPU time": wording.duration(single["cpu_seconds"].mean()),
        "Batched, instances/s": wording.significant(1 / each) if each > 0 else MISSING,
        "Self-reported mean": wording.duration(claimed["seconds"].mean()),
    }


def _one_off_times(record: RunRecord, solver: str) -> dict[str, str]:
    facts = record.solvers[solver]
    provenance = facts.provenance
    training = provenance.get("training_seconds", math.nan)
    return {
        "Set-up": wording.duration(facts.setup_seconds),
        "Training": training if isinstance(training, str) else wording.duration(training),
        "Trained on": str(provenance.get("training_hardware", MISSING)),
    }


def trouble_table(scores: Scores) -> Iterator[Table]:
    troubles = scores.rows[["solver", "status", "instance", "message"]][
        scores.has_status(*FAILURES, "unsupported")
    ]
    if troubles.empty:
        return
    # Messages that differ only in their numbers are one kind of trouble.
    kind = troubles["message"].str.replace(r"\d[\d.,]*(?:e[+-]?\d+)?", "", regex=True)
    groups = troubles.groupby(["solver", "status", kind.rename("kind")], sort=False)
    kinds = groups.first().assign(count=groups.size()).reset_index()
    # Every solver's commonest trouble comes before any solver's second.
    kinds["rank"] = kinds.groupby("solver")["count"].rank(method="first", ascending=False)
    shown = kinds.sort_values("rank", kind="stable").head(MOST_TROUBLES).sort_index()
    rows = [
        [row["solver"], row["status"], f"{row['count']:,}", row["instance"], _brief(row["message"])]
        for _, row in shown.iterrows()
    ]
    caption = "Solves without a feasible route, by kind, each with its first case."
    header = ["Solver", "Status", "Solves", "First on", "Reason"]
    yield Table("failures", caption + _left_out(len(rows), len(kinds)), header, rows, (0, 1, 3, 4))


def flag_table(scores: Scores) -> Iterator[Table]:
    flagged = scores.rows[scores.rows["flag"] != ""].drop_duplicates(["instance", "solver", "flag"])
    if flagged.empty:
        return
    rows = [
        [
            row["flag"].replace("_", " "),
            row["instance"],
            row["solver"],
            *(_exact(row[column]) for column in ("prize", "bound", "reference")),
            row["reference_source"] or wording.KINDS[row["reference_kind"]],
        ]
        for _, row in flagged.sort_values("flag", kind="stable").head(MOST_FLAGS).iterrows()
    ]
    caption = "Results that disagree with a stored value or a bound. The checker passed each route."
    header = ["Flag", "Instance", "Solver", "Prize", "Bound", "Reference", "From"]
    yield Table("flags", caption + _left_out(len(rows), len(flagged)), header, rows, (0, 1, 2, 6))


def reproduction(record: RunRecord) -> Iterator[Block]:
    commands = list(dict.fromkeys(_FOLDERS.sub("", call.command) for call in record.invocations))
    if commands:
        yield Code("\n".join(commands[:MOST_COMMANDS]))
    if len(commands) > MOST_COMMANDS:
        yield f"The store holds {len(commands) - MOST_COMMANDS:,} more commands."
    setups: dict[tuple[str, str], str] = {}
    for call in record.invocations:
        versions = ", ".join(f"{name} {version}" for name, version in call.versions.items())
        setups.setdefault((_facts(call.machine), versions), call.started)
    rows = [[started, *setup] for setup, started in setups.items()]
    header = ["First used", "Hardware", "Versions"]
    yield Table("machines", "Where the results were made.", header, rows, left=(0, 1, 2))
    rows = [
        [name, _facts(solver.parameters), _facts(solver.provenance)]
        for name, solver in record.solvers.items()
    ]
    caption = "Every parameter of each solver, with its decoding rule and hashes."
    yield Table("solvers", caption, ["Solver", "Parameters", "Provenance"], rows, left=(0, 1, 2))


def _facts(facts: Mapping[str, object]) -> str:
    """Sixteen digits identify a hash well enough on a page."""
    shown = (
        f"{key}={str(value)[:16] if key.endswith('sha256') else _FOLDERS.sub('', str(value))}"
        for key, value in facts.items()
    )
    return ", ".join(shown) or MISSING


def _exact(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:.10g}"


def _brief(message: str) -> str:
    return message if len(message) <= LONGEST_MESSAGE else f"{message[:LONGEST_MESSAGE]}…"


def _left_out(shown: int, total: int) -> str:
    return f" These are {shown} of {total:,}; results.csv has all." if shown < total else ""

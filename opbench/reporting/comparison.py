"""Ranks the solvers on the instances that all of them ran, and compares them in pairs."""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from opbench.instance import Floats, Integers
from opbench.reporting import statistics
from opbench.reporting.scores import FAILURES, TIE, Mask, Scores, column_means

# With more solvers only the leader's pairs are shown. They are still corrected for all pairs.
MOST_FOR_ALL_PAIRS = 16


@dataclass(frozen=True)
class Pair:
    ahead: str
    behind: str
    lead: float
    """The mean difference of their gaps, in percentage points."""
    low: float
    high: float
    wins: int
    ties: int
    losses: int
    p_holm: float
    clear: bool
    """The interval and the corrected test both put `ahead` in front."""

    @property
    def identical(self) -> bool:
        return self.wins == self.losses == 0


@dataclass(frozen=True)
class Comparison:
    scores: Scores
    shared: Mask
    """The instances on which every compared solver has a row."""
    columns: Integers
    """The compared solvers' columns in `scores`, best first."""
    summary: pd.DataFrame
    """One row per compared solver, best first, indexed by its name."""
    pairs: list[Pair]

    @property
    def solvers(self) -> list[str]:
        return list(self.summary.index)

    @property
    def instances(self) -> pd.DataFrame:
        return self.scores.instances[self.shared]

    def timed(self) -> "Comparison":
        """Without the solvers that have no times, such as imported routes."""
        kept = (self.summary["mean_seconds"] > 0).to_numpy()
        return replace(self, columns=self.columns[kept], summary=self.summary[kept], pairs=[])

    def select(self, matrix: Floats) -> Floats:
        """The compared part of a matrix of `scores`."""
        return matrix[np.ix_(self.shared, self.columns)]

    def gaps(self) -> Floats:
        return self.select(self.scores.mean(self.scores.row_gaps()))


def compare(scores: Scores) -> Comparison:
    columns, shared = common_ground(scores.repeats > 0)
    summary = _summarise(scores, shared).iloc[columns]
    gaps = scores.mean(scores.row_gaps())[shared]
    order = np.lexsort((summary["mean_seconds"], np.rint(summary["mean_gap_percent"] / TIE)))
    columns, summary = columns[order], summary.iloc[order].copy()
    gaps = gaps[:, columns]

    matches = list(combinations(range(len(columns)), 2))
    matches = matches if len(columns) <= MOST_FOR_ALL_PAIRS else matches[: len(columns) - 1]
    ahead, behind = np.array(matches, dtype=int).reshape(-1, 2).T
    leads = np.rint((gaps[:, behind] - gaps[:, ahead]) / TIE) * TIE
    # One call, so that all of them share the work of resampling.
    limits = statistics.mean_intervals(np.hstack([gaps, leads]))
    summary.insert(3, "gap_low_percent", limits[: len(columns), 0])
    summary.insert(4, "gap_high_percent", limits[: len(columns), 1])
    names = [(summary.index[a], summary.index[b]) for a, b in matches]
    pairs = _pairs(names, leads, limits[len(columns) :], math.comb(len(columns), 2))
    return Comparison(scores, shared, columns, summary, pairs)


def common_ground(ran: Mask) -> tuple[Integers, Mask]:
    """Solvers, and the instances that all of them ran.

    Starting with the solver that ran most, one is left out only if no instance would remain.
    """
    shared, columns = np.ones(len(ran), dtype=bool), []
    for column in np.argsort(-ran.sum(axis=0), kind="stable"):
        if (shared & ran[:, column]).any():
            shared &= ran[:, column]
            columns.append(column)
    return np.array(sorted(columns), dtype=np.int64), shared


def _summarise(scores: Scores, shared: Mask) -> pd.DataFrame:
    def mean(per_row: Floats) -> Floats:
        return column_means(scores.mean(per_row)[shared])

    def count(per_row: Mask) -> Integers:
        return np.asarray(scores.total(per_row)[shared].sum(axis=0), dtype=np.int64)

    rows, gaps = scores.rows, scores.row_gaps()
    reached = (gaps <= 0) & scores.has_status("optimal", "feasible")
    known = (rows["reference_kind"] == "optimal").to_numpy(dtype=bool)
    timed = ~np.isnan(scores.row_seconds())
    columns = {
        "instances": shared.sum(),
        "rows": scores.repeats[shared].sum(axis=0),
        "mean_gap_percent": mean(gaps),
        "reference_kind": " ".join(sorted(scores.instances["reference_kind"][shared].unique())),
        "mean_prize": mean(scores.row_prizes()),
        "references_reached": count(reached),
        "optima_known": count(known),
        "optima_found": count(reached & known),
        "proved": count(scores.has_status("optimal")),
        "failures": count(scores.has_status(*FAILURES)),
        "declined": count(scores.has_status("unsupported")),
        "mean_seconds": mean(scores.row_seconds()),
        "batched_rows": count(timed & (rows["timing"] == "batched").to_numpy()),
        "self_reported_rows": count(timed & (rows["timing"] == "self_reported").to_numpy()),
    }
    return pd.DataFrame(columns, index=pd.Index(scores.solvers, name="solver"))


def _pairs(names: list[tuple[str, str]], leads: Floats, limits: Floats, family: int) -> list[Pair]:
    p_values = statistics.holm([statistics.wilcoxon_p(lead) for lead in leads.T], family)
    return [
        Pair(
            ahead,
            behind,
            lead=float(lead.mean()),
            low=low,
            high=high,
            wins=int((lead > 0).sum()),
            ties=int((lead == 0).sum()),
            losses=int((lead < 0).sum()),
            p_holm=p,
            clear=low > 0 and p < statistics.ALPHA and statistics.ranks_lean_positive(lead),
        )
        for (ahead, behind), lead, (low, high), p in zip(
            names, leads.T, limits.tolist(), p_values.tolist(), strict=True
        )
    ]

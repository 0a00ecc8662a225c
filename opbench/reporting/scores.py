"""A run's rows as matrices of instances by solvers, with repeats averaged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from opbench.instance import Floats, Integers
from opbench.record import RunRecord
from opbench.route import PRIZE_TOLERANCE

Mask = NDArray[np.bool_]

FAILURES = ("infeasible", "timeout", "error")
# Gaps closer than this, in percentage points, differ only by rounding.
TIE = 100 * PRIZE_TOLERANCE
INSTANCE_FACTS = ["instance", "n", "dataset", "budget", "total_prize"]
INSTANCE_FACTS += ["reference", "reference_kind", "reference_source"]


@dataclass(frozen=True)
class Scores:
    record: RunRecord
    instances: pd.DataFrame
    """`INSTANCE_FACTS`, one row per row of the matrices."""
    solvers: list[str]
    """Those that have rows, one per column of the matrices."""
    instance_of: Integers
    solver_of: Integers
    """Where each of the record's rows falls in the matrices."""
    repeats: Integers

    @property
    def rows(self) -> pd.DataFrame:
        return self.record.rows

    def has_status(self, *statuses: str) -> Mask:
        return self.rows["status"].isin(statuses).to_numpy(dtype=bool)

    def total(self, per_row: Floats | Mask) -> Floats:
        """The sum over the repeats of each instance and solver."""
        cells = self.instance_of * len(self.solvers) + self.solver_of
        sums = np.bincount(cells, per_row, self.repeats.size)
        return sums.reshape(self.repeats.shape).astype(float, copy=False)

    def mean(self, per_row: Floats | Mask) -> Floats:
        """The mean over repeats, leaving out NaN. It is NaN where no row has a value."""
        known = ~np.isnan(per_row)
        return ratio(self.total(np.where(known, per_row, 0.0)), self.total(known))

    def row_gaps(self) -> Floats:
        gaps = self.rows["gap_percent"].to_numpy(dtype=float)
        return np.where(np.abs(gaps) <= TIE, 0.0, gaps)

    def row_prizes(self) -> Floats:
        """A row without a feasible route collects nothing."""
        prizes = self.rows["prize"].to_numpy(dtype=float)
        return np.where(self.has_status("optimal", "feasible"), prizes, 0.0)

    def row_seconds(self) -> Floats:
        """Declining an instance is no solve, so it has no time."""
        seconds = self.rows["seconds"].to_numpy(dtype=float)
        return np.where(self.has_status("unsupported"), np.nan, seconds)


def score(record: RunRecord) -> Scores:
    rows = record.rows
    instance_of, names = pd.factorize(rows["instance"])
    codes, present = pd.factorize(rows["solver"])
    solvers = [name for name in record.solvers if name in present]
    solver_of = np.array([solvers.index(name) for name in present], dtype=np.int64)[codes]
    repeats = np.bincount(
        instance_of * len(solvers) + solver_of, minlength=len(names) * len(solvers)
    ).reshape(len(names), len(solvers))
    _, first_rows = np.unique(instance_of, return_index=True)
    instances = rows[INSTANCE_FACTS].iloc[first_rows].reset_index(drop=True)
    return Scores(record, instances, solvers, instance_of, solver_of, repeats)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom > 0))


def column_means(matrix: Floats) -> Floats:
    """Each column's mean over the values that it has, or NaN."""
    return ratio(np.nansum(matrix, axis=0), (~np.isnan(matrix)).sum(axis=0))

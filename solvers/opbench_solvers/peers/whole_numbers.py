"""The path form in whole numbers, for the routing libraries."""

from dataclasses import dataclass

import numpy as np

from opbench.instance import Integers
from opbench_solvers.path_form import PathForm

# So fine that rounding a route's every leg up stays within the checker's tolerance.
BUDGET = 2**42
MOST_VERTICES = 3_000


@dataclass(frozen=True)
class WholeNumbers:
    costs: Integers
    """A path is feasible if these sum to at most BUDGET."""
    prizes: Integers

    @classmethod
    def of(cls, form: PathForm, prize_weight: float) -> "WholeNumbers":
        """The libraries trade prize against travel: a typical prize buys this many short legs."""
        limit = form.instance.cost_limit * (1 - 1e-14)
        shares = np.minimum(form.costs, 2 * limit) / limit if limit else 2.0 * (form.costs > 0)
        costs = np.ceil(shares * BUDGET).astype(np.int64)
        nearest = np.where(costs > 0, costs, BUDGET).min(axis=1)
        typical_prize = form.prizes.mean() or 1.0
        prizes = form.prizes / typical_prize * prize_weight * nearest.mean()
        return cls(costs, np.ceil(prizes).astype(np.int64))

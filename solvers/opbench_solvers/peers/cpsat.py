"""OR-Tools' CP-SAT, with a circuit constraint."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from ortools.sat.python import cp_model

from opbench.instance import Instance
from opbench.solver import Context, Solution, Solver
from opbench_solvers.exact.model import Arc, Incumbent, arc_list, common_unit, follow
from opbench_solvers.path_form import SOURCE, PathForm, too_large

MOST_VERTICES = 500
BUDGET_UNITS = 10**7
# Fine enough that rounding every prize up stays within the checker's idea of a tie.
PRIZE_UNITS = 2**40


@dataclass
class CpSat(Solver):
    """OR-Tools' CP-SAT with a circuit constraint: exact, with a bound when cut off."""

    def unsupported(self, instance: Instance) -> str | None:
        return too_large(instance, MOST_VERTICES)

    def solve(self, instance: Instance, context: Context) -> Solution:
        form = PathForm.of(instance).reachable()
        incumbent, bound = Incumbent(form, context), math.inf
        unit = common_unit(form.prizes) or form.prizes.max() / PRIZE_UNITS
        model, x = _model(form, unit)
        while context.remaining() > 0:
            solver = _solver(context)
            if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                break
            bound = min(bound, solver.best_objective_bound * unit)
            path = follow(form, (arc for arc in x if solver.boolean_value(x[arc])))
            if incumbent.offer(path):
                break
            model.add_bool_or([~x[arc] for arc in pairwise(path)])
        return incumbent.solution(bound)


def _model(
    form: PathForm, prize_unit: float
) -> tuple[cp_model.CpModel, dict[Arc, cp_model.IntVar]]:
    """Costs round down and prizes up, so no route is lost and the bound stays valid."""
    model = cp_model.CpModel()
    x = {arc: model.new_bool_var("") for arc in arc_list(form)}
    visited = [model.new_bool_var("") for _ in range(form.size)]
    skips = [(v, v, ~visited[v]) for v in range(form.size)]
    model.add_circuit([*((i, j, x[i, j]) for i, j in x), *skips, (form.sink, SOURCE, True)])
    costs = form.costs[tuple(np.transpose(list(x)))]
    finest = form.instance.cost_limit / BUDGET_UNITS
    unit = max(common_unit(costs) or finest, finest)
    spent = cp_model.LinearExpr.weighted_sum(
        list(x.values()), np.floor(costs / unit * (1 + 1e-13)).astype(int).tolist()
    )
    model.add(spent <= math.floor(form.instance.cost_limit / unit * (1 + 1e-12)))
    prizes = np.ceil(form.prizes / prize_unit * (1 - 1e-13)).astype(int).tolist()
    model.maximize(cp_model.LinearExpr.weighted_sum(visited, prizes))
    return model, x


def _solver(context: Context) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = 0.97 * context.remaining()
    solver.parameters.num_workers = context.threads
    solver.parameters.random_seed = context.seed
    solver.parameters.catch_sigint_signal = False
    solver.parameters.linearization_level = 2  # subtour cuts
    return solver

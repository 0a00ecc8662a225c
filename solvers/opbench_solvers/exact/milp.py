"""The paper's mixed-integer program, (1) to (8), written in PuLP and solved by CBC."""

import math
import re
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pulp

from opbench.instance import Instance
from opbench.solver import Context, Solution, Solver
from opbench_solvers.exact.model import Arc, Incumbent, arc_list, common_unit, follow
from opbench_solvers.path_form import SOURCE, PathForm, too_large

MOST_VERTICES = 300
# CBC's tolerances are absolute, so prizes without a common unit are scaled to this largest one.
LARGEST_PRIZE = 1e5
# CBC must not lose a route that costs exactly the budget. The checker refuses what slips in.
BUDGET_SLACK = 1e-6
# No gap is allowed. On this model CBC is faster without its cuts.
OPTIONS = "-ratio 0 -allow 0 -increment 1e-5 -preprocess off -cuts off -timeMode elapsed"


@dataclass
class Milp(Solver):
    """The paper's MILP with Miller-Tucker-Zemlin constraints, in PuLP and CBC."""

    def unsupported(self, instance: Instance) -> str | None:
        return too_large(instance, MOST_VERTICES)

    def solve(self, instance: Instance, context: Context) -> Solution:
        form = PathForm.of(instance).reachable()
        incumbent, bound = Incumbent(form, context), math.inf
        unit = common_unit(form.prizes) or form.prizes.max() / LARGEST_PRIZE
        problem, x = _model(form, unit)
        while context.remaining() > 0:
            outcome = _run_cbc(problem, context)
            bound = min(bound, outcome.bound * unit + form.prizes[SOURCE])
            if outcome.chosen is None:
                break
            path = follow(form, (arc for arc in x if x[arc].name in outcome.chosen))
            if incumbent.offer(path):
                return incumbent.solution(incumbent.best.prize if outcome.optimal else bound)
            problem += pulp.lpSum(x[arc] for arc in pairwise(path)) <= len(path) - 2
        return incumbent.solution(bound)


def _model(form: PathForm, unit: float) -> tuple[pulp.LpProblem, dict[Arc, pulp.LpVariable]]:
    """The sink stands for (8): its free arc back to the source is always taken, so left out."""
    problem, n, optional = pulp.LpProblem("orienteering"), form.size, range(1, form.sink)
    x = {(i, j): problem.add_variable(f"x_{i}_{j}", cat="Binary") for i, j in arc_list(form)}
    into = [pulp.lpSum(x[i, v] for i in range(n) if (i, v) in x) for v in range(n)]
    out_of = [pulp.lpSum(x[v, j] for j in range(n) if (v, j) in x) for v in range(n)]
    # (1), negated since CBC minimises. A vertex is visited when an arc enters it.
    problem += pulp.lpSum(-form.prizes[j] / unit * x[i, j] for i, j in x)
    problem += out_of[SOURCE] == 1  # (2)
    for v in optional:
        problem += into[v] == out_of[v]  # (3)
        problem += into[v] + out_of[v] <= 2  # (7)
    if form.limit > 0:  # (4), in budgets; with no budget only free arcs are left
        spent = pulp.lpSum(form.costs[arc] / form.limit * x[arc] for arc in x)
        problem += spent <= 1 + BUDGET_SLACK
    u = {v: problem.add_variable(f"u_{v}", 1, n) for v in optional}  # (6)
    for i, j in x:
        if i in u and j in u:  # (5), lifted by the reverse arc
            problem += u[i] - u[j] + n * x[i, j] + (n - 2) * x.get((j, i), 0) <= n - 1
    return problem, x


@dataclass(frozen=True)
class _Outcome:
    chosen: set[str] | None = None
    """The variables that are not zero, if CBC found a route."""
    optimal: bool = False
    bound: float = math.inf


def _run_cbc(problem: pulp.LpProblem, context: Context) -> _Outcome:
    """PuLP's own driver cannot stop CBC, calls a time-out optimal and splits paths at spaces."""
    with tempfile.TemporaryDirectory() as folder:
        problem.writeLP(Path(folder, "model.lp"))
        # CBC overruns its limit, and needs time to write its answer.
        seconds = max(0.9 * context.remaining() - 0.02, 0.001)
        arguments = f"model.lp {OPTIONS} -sec {seconds} -solve -solution answer.txt".split()
        try:
            log = subprocess.run(
                [pulp.PULP_CBC_CMD.pulp_cbc_path, *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=True,
                timeout=context.remaining(),
            ).stdout
        except subprocess.TimeoutExpired:
            return _Outcome()
        return _read_outcome(Path(folder, "answer.txt").read_text(), log)


def _read_outcome(answer: str, log: str) -> _Outcome:
    status, *rows = answer.splitlines()
    columns = [row.removeprefix("**").split() for row in rows]
    chosen = {name for _, name, value, _ in columns if float(value) > 0.5}
    if status.startswith("Optimal"):
        return _Outcome(chosen, optimal=True)
    # The log rounds its bound to three decimals.
    logged = re.search(r"^Lower bound:\s+(\S+)", log, re.MULTILINE)
    bound = 1e-3 - float(logged[1]) if logged else math.inf
    found = status.startswith("Stopped") and "no integer solution" not in status
    return _Outcome(chosen if found else None, bound=bound)

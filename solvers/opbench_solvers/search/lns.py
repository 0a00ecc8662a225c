"""The `lns` solver."""

from dataclasses import dataclass

from opbench import Context, Instance, Solution, Solver, generate
from opbench_solvers.path_form import PathForm
from opbench_solvers.search.anneal import anneal, construct
from opbench_solvers.search.graph import build_graph
from opbench_solvers.search.state import new_search

TUNE = dict(
    t0=8,
    t1=5,
    t2=0.5,
    t3=0.5,
    t4=5,
    t5=0.02,
    t6=3,
    t7=0.5,
    t8=1,
    t9=3,
    t10=1,
    t11=30,
    t12=0.15,
    t13=6,
    t14=0.3,
    t15=2.5,
    t16=0.5,
    t17=0.15,
    t18=4,
    t19=0,
    hot=0.5,
    cold=0.05,
    way=4,
    restart=5000,
)


@dataclass
class Lns(Solver):
    """Ruin-and-recreate search under simulated annealing."""

    iterations: int | None = None

    def setup(self, context: Context) -> None:
        Lns(iterations=10).solve(generate(n=5, count=1)[0], Context(time_limit=600))

    def solve(self, instance: Instance, context: Context) -> Solution:
        form = PathForm.of(instance)
        total = form.prizes.sum()
        if form.size == 2 or total == 0:
            return Solution(list(instance.trivial_route))
        graph = build_graph(form, context.remaining())
        prizes = form.prizes * (form.size / total)
        search = new_search(graph, prizes, context.seed)
        totals = search.totals
        for name, value in TUNE.items():
            if name[0] == "t":
                totals[name] = value
        trivial = form.path(instance.trivial_route)
        totals["unit"] = graph.near_costs.mean() or 1.0
        left = self.iterations or 300 * form.size**2 // 10
        while left > 0:
            construct(search, trivial, int(TUNE["way"]))
            totals["unit"] = (graph.limit or 1.0) / totals["visited"]
            totals["price"] = max(totals["prize"], 1.0) / (graph.limit or 1.0)
            size = min(left, int(TUNE["restart"]))
            anneal(search, size, TUNE["hot"], TUNE["cold"])
            left -= size
            if not context.remaining() or totals["best_length"] == form.size:
                break
        if not totals["best_length"]:
            return Solution(list(instance.trivial_route))
        return Solution(form.route(search.best[: totals["best_length"]]))

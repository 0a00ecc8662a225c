"""A solver with a parameter, a seed, a clock and reports."""

from dataclasses import dataclass

import numpy as np

import opbench


@dataclass
class Insertion(opbench.Solver):
    """Inserts the vertices in random order, each where it costs least, and keeps the best try."""

    tries: int = 20

    def __post_init__(self) -> None:
        if self.tries < 1:
            raise ValueError(f"tries is {self.tries}, but must be at least 1")

    def solve(self, instance: opbench.Instance, context: opbench.Context) -> opbench.Solution:
        rng = np.random.default_rng(context.seed)
        best = opbench.check_route(instance, instance.trivial_route)
        for _ in range(self.tries):
            route = list(instance.trivial_route)
            for vertex in rng.permutation(instance.n).tolist():
                if not context.remaining():
                    return opbench.Solution(best.route)
                if vertex not in route:
                    route = insert(instance, route, vertex)
            found = opbench.check_route(instance, route)
            if found.prize > best.prize:
                best = found
                context.report(best.route)
        return opbench.Solution(best.route)


def insert(instance: opbench.Instance, route: list[int], vertex: int) -> list[int]:
    """The route with the vertex in its cheapest place, or unchanged if the budget forbids it."""
    stops = np.array([*route, instance.start] if instance.closed else route)
    legs = instance.leg_costs(stops[:-1], stops[1:])
    extra = instance.leg_costs(stops[:-1], vertex) + instance.leg_costs(vertex, stops[1:]) - legs
    if instance.end is None:
        extra = np.append(extra, instance.leg_costs(stops[-1], vertex))
    after = int(extra.argmin()) + 1
    fits = legs.sum() + extra.min() <= instance.cost_limit
    return [*route[:after], vertex, *route[after:]] if fits else route

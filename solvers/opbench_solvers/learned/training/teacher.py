"""Routes to learn from. `ranks` give each node's place in a route from 1, and 0 if it has none."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from opbench.instance import Instance, Integers
from opbench.solver import Context
from opbench_solvers.learned.decoding import BestRoutes, Decoder
from opbench_solvers.learned.policy import Policy
from opbench_solvers.learned.states import Problems, States
from opbench_solvers.learned.view import distances_in_reach
from opbench_solvers.path_form import PathForm
from opbench_solvers.search.lns import Lns

BEAM_WIDTH = 16


def search_ranks(problems: Problems, states: States, jobs: int) -> Tensor:
    """How `lns` finishes each state's route. Its kernel frees the GIL, so threads suffice."""
    in_reach = distances_in_reach(problems, states).isfinite().cpu().numpy()
    ranks = np.zeros(in_reach.shape, dtype=np.int32)
    columns = (states.problem, states.current, states.sink, states.left)
    rows = list(zip(*(column.tolist() for column in columns), strict=True))

    def label(row: int) -> None:
        problem, current, sink, left = rows[row]
        nodes = np.concatenate([[current], in_reach[row].nonzero()[0], [sink]])
        solver = Lns(iterations=_iterations(len(nodes)))
        remainder = _remainder(problems.forms[problem], nodes, left)
        route = list(solver.solve(remainder, Context(time_limit=3600)).route)[1:-1]
        ranks[row, nodes[route]] = np.arange(1, len(route) + 1)

    with ThreadPoolExecutor(jobs) as pool:
        list((pool.map if jobs > 1 else map)(label, range(len(rows))))
    return torch.from_numpy(ranks).to(states.order.device)


def beam_ranks(policy: Policy, uses_q: bool) -> Tensor:
    """The network's own beam search, for self-improvement. It never leaves the device."""
    best = BestRoutes(policy.problems)
    Decoder(policy, uses_q, best=best).beam(policy.problems.start(), BEAM_WIDTH)
    return best.order.clamp(min=0)


def prize_of(problems: Problems, states: States, ranks: Tensor) -> Tensor:
    return (problems.prizes[states.problem] * (ranks > 0)).sum(1).float()


def _iterations(nodes: int) -> int:
    return min(30 * nodes, 400 + 10 * nodes)


def _remainder(form: PathForm, nodes: Integers, budget: float) -> Instance:
    costs = form.costs.take(nodes, axis=0).take(nodes, axis=1)
    return Instance(prizes=form.prizes[nodes], costs=costs, budget=budget, end=len(nodes) - 1)

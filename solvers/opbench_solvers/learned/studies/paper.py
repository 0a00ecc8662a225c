"""The experiment of the paper's section 4, repeated over many graphs and seeds."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import entropy

from opbench import Context, InputError, Instance, check_route, generate
from opbench.registry import load_solver
from opbench.studies import Findings, Track
from opbench_solvers.learned.device import choose_device, torch_threads
from opbench_solvers.learned.studies import paper_report
from opbench_solvers.learned.studies.episodes import Agent
from opbench_solvers.learned.studies.measuring import as_sizes, check_count, gap_percent, prove
from opbench_solvers.learned.studies.paper_report import GRAPHS, MODELS, PQN, PTRNET
from opbench_solvers.learned.view import FIRST, MOST_SLOTS

BASELINES = ("greedy", "random", "pqn")
SETTLED = 0.1


@dataclass(frozen=True)
class Repetition:
    rewards: list[dict[str, Any]]
    """A row per graph and method."""
    curves: pd.DataFrame
    """A row per episode."""


def study(
    context: Context, track: Track, count: int = 20, n: int | Iterable[int] = (20, 50)
) -> Findings:
    """The paper's own experiment over many graphs, with a verdict on each of its claims."""
    check_count(count)
    sizes = as_sizes(n)
    if max(sizes) > MOST_SLOTS - FIRST:
        raise InputError(f"n is {max(sizes)}, but this study takes at most {MOST_SLOTS - FIRST}")
    graphs = {size: generate("paper", size, len(GRAPHS) * count, context.seed) for size in sizes}
    settings = [(size, number) for size in sizes for number in range(count)]
    with torch_threads(1):
        repetitions = [
            _repeat(graphs[size][len(GRAPHS) * number :][: len(GRAPHS)], number, context)
            for size, number in track(settings, "Repetitions")
        ]
    results = pd.DataFrame([row for each in repetitions for row in each.rewards])
    curves = pd.concat([each.curves for each in repetitions], ignore_index=True)
    examples = {size: graphs[size][1] for size in sizes}
    sections = paper_report.sections(results, curves, examples)
    return Findings("The paper's experiment, repeated", sections, results)


def _repeat(graphs: list[Instance], number: int, context: Context) -> Repetition:
    n = graphs[0].n
    seed = context.seed * 1000 + number
    agent = Agent(seed, max(1, n // 2), choose_device(context.device))
    proofs = [prove(graph) for graph in graphs]
    routes = {"optimum": [route for route, _ in proofs]}
    for model in MODELS:
        routes[f"{model}, untrained"] = [agent.route(graph, model == PQN) for graph in graphs]
    # The paper trains for as many episodes as there are vertices; fine-tuning takes as many again.
    records = [agent.train(graphs[k], routes["optimum"][k], episodes=n) for k in (0, 1)]
    for model in MODELS:
        routes[model] = [agent.route(graph, model == PQN) for graph in graphs]
    for name in BASELINES:
        solutions = load_solver(name).solve_batch(graphs, Context(seed=seed, device=context.device))
        routes["shipped pqn" if name == "pqn" else name] = [list(s.route) for s in solutions]

    curves = pd.DataFrame([asdict(record) for record in records[0] + records[1]])
    curves = curves.assign(n=n, repetition=number, episode=curves.index + 1)
    training = _training_figures(curves, n)
    rows = []
    for method, found in routes.items():
        ranks = [nearness_ranks(graph, route) for graph, route in zip(graphs, found, strict=True)]
        spread = entropy(np.bincount(np.concatenate(ranks).astype(int)))  # (32)
        for k, (graph, (_, best)) in enumerate(zip(graphs, proofs, strict=True)):
            prize = check_route(graph, found[k]).prize
            rows.append(
                {
                    "n": n,
                    "repetition": number,
                    "graph": GRAPHS[k],
                    "instance": graph.name,
                    "method": method,
                    "prize": prize,
                    "reference": best.value,
                    "reference_kind": best.kind,
                    "gap_percent": gap_percent(prize, best.value),
                    "entropy": spread,
                    **training.get(method, {}),
                    "route": " ".join(map(str, found[k])),
                    "nearness_ranks": " ".join(map(str, ranks[k])),
                }
            )
    return Repetition(rows, curves)


def _training_figures(curves: pd.DataFrame, episodes: int) -> dict[str, dict[str, float]]:
    seconds = {
        PTRNET: curves["pointer_seconds"],
        PQN: curves["pointer_seconds"] + curves["q_seconds"],
    }
    figures = {}
    for model, loss in paper_report.LOSSES.items():
        settled = episodes_to_converge(curves[loss][:episodes])
        figures[model] = {
            "average_loss": curves[loss].mean(),
            "convergence_episodes": settled,
            "convergence_seconds": seconds[model][:settled].sum(),
        }
    return figures


def episodes_to_converge(losses: Iterable[float]) -> int:
    """The episode from which the 3-episode mean stays within a tenth of its range of its end."""
    smooth = pd.Series(list(losses)).rolling(3, min_periods=1).mean().to_numpy()
    unsettled = np.flatnonzero(np.abs(smooth - smooth[-1]) > SETTLED * np.ptp(smooth))
    return int(unsettled[-1]) + 2 if len(unsettled) else 1


def nearness_ranks(instance: Instance, route: list[int]) -> list[int]:
    """For each move, 1 if it went to the nearest unvisited vertex, 2 for the next, and so on."""
    unvisited, ranks = np.ones(instance.n, dtype=bool), []
    for here, there in pairwise(route):
        unvisited[here] = False
        ranks.append(1 + int((instance.costs[here, unvisited] < instance.costs[here, there]).sum()))
    return ranks

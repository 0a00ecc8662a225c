"""Costs and neighbour lists as the kernels see them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from opbench.distance import GEO, METRICS, distance
from opbench.instance import Floats, Integers
from opbench_solvers.compiled import inlined, inner, kernel
from opbench_solvers.path_form import PathForm

MOST_NODES_FOR_MATRIX = 1_200
MATRIX_SECONDS_PER_CELL = 2e-7  # ten times what a cell takes: building may use a tenth of the time
NEAREST = 12
OUTLYING = 4

_distance = inner(distance)


class Costs(NamedTuple):
    """A matrix, or if that is empty, points and the rule that measures them."""

    matrix: Floats
    points: Floats
    """x, y, half the visit cost, and a factor that is 0 for the free sink."""
    rule: int
    scale: float


class Graph(NamedTuple):
    costs: Costs
    near: Integers
    """Each node's neighbours, nearest first, by the cheaper of the two directions."""
    near_costs: Floats
    limit: float
    symmetric: bool
    reversible: bool
    """Whether running a stretch backwards costs about the same, so that it is worth a try."""
    geometric: bool
    """Whether a node's neighbours are near each other too, as on a map."""


@inlined
def leg(graph: Graph, a: int, b: int) -> float:
    return _leg(graph.costs, a, b)


@inlined
def breadth(graph: Graph, wanted: int) -> int:
    """How many neighbours to look at. Under one-way costs, half of them face the wrong way."""
    return min(int(graph.near.shape[1]), wanted if graph.reversible else 2 * wanted)


@inlined
def _leg(costs: Costs, a: int, b: int) -> float:
    if len(costs.matrix):
        return float(costs.matrix[np.uint64(a), np.uint64(b)])
    return _measure(costs.points, costs.rule, costs.scale, a, b)


@inner
def _measure(points: Floats, rule: int, scale: float, a: int, b: int) -> float:
    away = _distance(rule, points[a, 0], points[a, 1], points[b, 0], points[b, 1])
    return float(scale * away * (points[a, 3] * points[b, 3]) + (points[a, 2] + points[b, 2]))


def build_graph(form: PathForm, seconds: float) -> Graph:
    small = form.size <= MOST_NODES_FOR_MATRIX and form.size**2 * MATRIX_SECONDS_PER_CELL < seconds
    if form.instance.metric is None or form.size <= 150 or small:
        costs, limit, symmetric = _matrix_costs(form)
        candidates = np.arange(form.size)[None, :]
    else:
        costs, limit, symmetric = *_point_costs(form), True
        candidates = _candidates_from_points(form, costs)
    shape = (form.size, min(form.size - 1, NEAREST + OUTLYING))
    near, near_costs = np.empty(shape, np.int64), np.empty(shape)
    _choose_neighbours(costs, symmetric, candidates, near, near_costs)
    reversible = geometric = True
    if form.instance.metric is None:
        matrix, nodes = costs.matrix, np.arange(form.size)
        first, second = near[:, 1], near[:, -1 if form.size < 5 else 2]  # a free sink comes first
        there, back = matrix[nodes, first], matrix[first, nodes]
        reversible = bool(np.abs(there - back).sum() <= 0.25 * (there + back).sum())
        geometric = bool(matrix[first, second].sum() <= 3 * near_costs[:, 1:3].mean(axis=1).sum())
    return Graph(costs, near, near_costs, limit, symmetric, reversible, geometric)


def _matrix_costs(form: PathForm) -> tuple[Costs, float, bool]:
    # A forbidden leg written as 1e20 would wipe out the digits of a running sum.
    cap = 4 * form.limit or 1.0
    matrix = np.minimum(form.costs, cap) if form.costs.max() > cap else form.costs
    limit, symmetric = form.limit, form.instance.symmetric
    if limit and not symmetric:
        matrix, limit, symmetric = _share_out_visits(matrix, limit, form.free_sink)
    return Costs(matrix, np.empty((0, 4)), 0, 1.0), limit, symmetric


def _share_out_visits(matrix: Floats, limit: float, free_sink: bool) -> tuple[Floats, float, bool]:
    """Where time spent at the nodes is what makes costs one-way, move half of it to the way out.

    Every path's cost changes by the same amount, and reversing a stretch becomes cheap again.
    """
    skew = matrix[:-1][:15] - matrix.T[:-1][:15]
    shift = np.median(skew - skew[:, :1], axis=0) / 2
    left_over = skew[:, :-1] - 2 * (shift[:-1] - shift[: len(skew), None])
    if np.abs(left_over).sum() > 0.5 * np.abs(skew[:, :-1]).sum():
        return matrix, limit, False
    if free_sink:
        shift[-1] = shift[:-1].min()
    shared = matrix - shift
    shared += shift[:, None]
    shared[-1] = shared[:, -1]  # no path leaves the sink
    symmetric = bool(np.abs(shared - shared.T).max() < 1e-14 * limit)
    return shared, limit + shift[0] - shift[-1], symmetric


def _point_costs(form: PathForm) -> tuple[Costs, float]:
    """Half of a visit's cost goes on the way in and half on the way out, which keeps symmetry."""
    instance = form.instance
    assert instance.coordinates is not None and instance.metric is not None
    points = np.zeros((form.size, 4))
    points[:, :2], points[:, 3] = instance.coordinates[form.vertices], 1.0
    if instance.visit_costs is not None:
        points[:, 2] = instance.visit_costs[form.vertices] / 2
    if form.free_sink:
        points[form.sink, 2:] = 0.0
    limit = form.limit + points[0, 2] - points[form.sink, 2]
    return Costs(
        np.empty((0, 0)), points, METRICS.index(instance.metric), instance.cost_scale
    ), limit


def _candidates_from_points(form: PathForm, costs: Costs) -> Integers:
    """Each node's nearest among all nodes and among ever thinner samples, and the sink."""
    places = costs.points[:, :2]
    if costs.rule >= GEO:
        latitude, longitude = np.radians(places.T)
        ring = np.cos(latitude)
        places = np.column_stack(
            [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
        )
    shuffled = np.random.default_rng(0).permutation(form.sink)
    columns = [np.full((form.size, 1), form.sink)]
    for stride, count in ((1, NEAREST + OUTLYING + 2), (6, 8), (40, 8), (300, 8)):
        sample = shuffled[::stride]
        if len(sample) >= count:
            columns.append(sample[KDTree(places[sample]).query(places, count)[1]])
    return np.hstack(columns)


@kernel
def _choose_neighbours(
    costs: Costs, symmetric: bool, candidates: Integers, near: Integers, near_costs: Floats
) -> None:
    """The nearest few, plus outliers in directions that they leave open, which link clusters."""
    away = np.empty(candidates.shape[1])
    for node in range(len(near)):
        others = candidates[node % len(candidates)]
        for i in range(len(others)):
            away[i] = np.inf if others[i] == node else _leg(costs, node, others[i])
            if not symmetric and others[i] != node:
                away[i] = min(away[i], _leg(costs, others[i], node))
        chosen, chosen_costs = near[node], near_costs[node]
        _pick_nearest(others, away, chosen, chosen_costs)
        if symmetric and len(chosen) == NEAREST + OUTLYING:
            for i in range(len(others)):
                if others[i] == len(near) - 1:  # a free sink is near all, and would hide them all
                    away[i] = np.inf
            _swap_in_outliers(costs, others, away, chosen, chosen_costs)


@inner
def _pick_nearest(others: Integers, away: Floats, chosen: Integers, chosen_costs: Floats) -> None:
    for place in range(len(chosen)):
        chosen[place], chosen_costs[place] = -1, np.inf
    for i in range(len(others)):
        if away[i] < chosen_costs[len(chosen) - 1] and not _holds(chosen, others[i]):
            _sort_in(chosen, chosen_costs, len(chosen) - 1, others[i], away[i])


@inner
def _swap_in_outliers(
    costs: Costs, others: Integers, away: Floats, chosen: Integers, chosen_costs: Floats
) -> None:
    """Walk outwards. Each node met hides those that are nearer to it than to the centre."""
    free_place = len(chosen) - 1
    while free_place >= NEAREST:
        met, met_cost = -1, np.inf
        for i in range(len(others)):
            if 0 < away[i] < met_cost:
                met, met_cost = others[i], away[i]
        if met < 0:
            break
        for i in range(len(others)):
            hidden = away[i] < np.inf and _leg(costs, met, others[i]) < 0.9 * away[i]
            if hidden or others[i] == met:
                away[i] = np.inf
        if not _holds(chosen, met):
            chosen[free_place], chosen_costs[free_place] = met, met_cost
            free_place -= 1
    for place in range(NEAREST, len(chosen)):
        _sort_in(chosen, chosen_costs, place, chosen[place], chosen_costs[place])


@inlined
def _sort_in(chosen: Integers, chosen_costs: Floats, place: int, node: int, cost: float) -> None:
    while place > 0 and chosen_costs[place - 1] > cost:
        chosen[place], chosen_costs[place] = chosen[place - 1], chosen_costs[place - 1]
        place -= 1
    chosen[place], chosen_costs[place] = node, cost


@inlined
def _holds(chosen: Integers, node: int) -> bool:
    found = False
    for place in range(len(chosen)):
        found |= chosen[place] == node
    return found

"""Ruin and recreate under simulated annealing, with a price on cost that follows the limit."""

import math

import numpy as np

from opbench.instance import Integers
from opbench_solvers.compiled import inlined, inner, kernel
from opbench_solvers.search.path import (
    REVERSED,
    insert,
    is_optional,
    is_visited,
    keep_if_best,
    load,
    recount,
    remove,
    undo_to,
)
from opbench_solvers.search.recreate import (
    bar,
    cheapest_place,
    current_worth,
    empty_pool,
    offer,
    offer_neighbours,
    recreate,
    trim,
)
from opbench_solvers.search.shorten import shorten, wake
from opbench_solvers.search.state import Search, below, uniform


@kernel
def construct(search: Search, trivial: Integers, waypoints: int) -> None:
    """Start afresh: a skeleton through random waypoints, then greedy insertion up to the limit."""
    totals, limit = search.totals, search.graph.limit
    load(search, trivial, len(trivial))
    keep_if_best(search)
    empty_pool(search)
    ceiling = totals.cost + (limit - totals.cost) * (0.4 + 0.5 * uniform(totals))
    for _ in range(min(waypoints, len(search.nodes) - totals.visited)):
        place = cheapest_place(search, _any_unvisited(search))
        if totals.cost + place.detour <= ceiling:
            insert(search, place.node, place.after)
    price, totals.price = totals.price, 0.0
    for _ in range(2):
        _shorten_all(search)
        empty_pool(search)
        for slot in range(totals.visited):
            offer_neighbours(search, search.members[slot], search.members[slot])
        recreate(search, len(search.nodes), limit)
    totals.price = price
    _shorten_all(search)
    keep_if_best(search)


@kernel
def anneal(search: Search, iterations: int, hot: float, cold: float) -> None:
    """Temperatures are in units of a typical leg, and fall geometrically."""
    totals = search.totals
    temperature, cooling = hot, (cold / hot) ** (1 / iterations)
    nudge = 1 + totals.t7 / (totals.visited + 20)
    recount(search)
    for _ in range(iterations):
        step(search, temperature, _any_visited(search))
        temperature *= cooling
        if totals.cost > search.graph.limit:
            totals.price = min(totals.price * nudge, 1e4 / totals.unit)
        else:
            totals.price = max(totals.price / nudge, 1e-3 / totals.unit)


@inner
def step(search: Search, temperature: float, centre: int) -> None:
    totals = search.totals
    leg_worth = totals.price * totals.unit
    prize, cost = totals.prize, totals.cost
    threshold = current_worth(search) + temperature * leg_worth * math.log(1 - uniform(totals))
    empty_pool(search)
    _ruin(search, centre)
    recreate(search, int(totals.t8 + uniform(totals)), np.inf)
    if current_worth(search) > threshold - totals.t9 * leg_worth:
        _wake_changed(search)
        shorten(search)
        if (
            totals.cost > search.graph.limit
            and current_worth(search) > threshold - totals.t10 * leg_worth
        ):
            trim(search, int(totals.t11))
        keep_if_best(search)
    if current_worth(search) >= threshold:
        _accept(search)
    else:
        undo_to(search, totals.edits * 0)
        totals.prize, totals.cost = prize, cost


@inlined
def _ruin(search: Search, centre: int) -> None:
    totals, near = search.totals, search.graph.near
    unvisited = len(search.nodes) - totals.visited
    leap = unvisited > 0 and uniform(totals) < totals.t12
    longest = totals.t13
    if uniform(totals) < totals.t14 * 30 / (30 + totals.visited):
        longest = totals.visited ** (0.5 + 0.5 * uniform(totals))
    strings, node = 1 + below(totals, totals.t15), centre
    barred = uniform(totals) < (totals.t16 if leap else totals.t17)
    for place in range(near.shape[1]):
        if is_visited(search, node) and is_optional(search, node):
            _cut_string(search, node, 1 + below(totals, longest), barred)
            strings, barred, longest = strings - 1, False, totals.t13
            if not strings:
                break
        node = near[centre, place]
    if leap:
        _leap(search)
    for _ in range(min(unvisited, int(totals.t18))):
        if totals.visited < len(search.nodes):
            offer(search, _any_unvisited(search), centre)


@inlined
def _cut_string(search: Search, through: int, length: int, barred: bool) -> None:
    """Remove up to `length` consecutive nodes, and pool them and their surroundings."""
    nodes, totals = search.nodes, search.totals
    gap = nodes[through].pred
    for _ in range(below(totals, length)):
        if is_optional(search, gap):
            gap = nodes[gap].pred
    first_edit = totals.edits
    for _ in range(length):
        node = nodes[gap].succ
        if is_optional(search, node):
            remove(search, node)
            if barred:
                bar(search, node)
            offer(search, node, gap)
    for edit in range(first_edit, totals.edits):
        offer_neighbours(search, search.journal[edit].first, gap)


@inlined
def _leap(search: Search) -> None:
    """Force in an unvisited node, however far, so that recreating can grow a cluster around it."""
    node = _any_unvisited(search)
    if search.nodes[node].pooled != search.totals.pool_stamp:
        insert(search, node, cheapest_place(search, node).after)
        offer_neighbours(search, node, node)


@inlined
def _wake_changed(search: Search) -> None:
    """Wake the ends of new edges. Most steps put most nodes back where they were."""
    for index in range(search.totals.edits):
        edit = search.journal[index]
        for end in (edit.first, edit.second):
            node = search.nodes[end]
            if is_visited(search, end):
                for other in (node.succ, node.pred):
                    if other != node.kept_succ and other != node.kept_pred:
                        wake(search, end)
                        wake(search, other)


@inlined
def _accept(search: Search) -> None:
    for index in range(search.totals.edits):
        edit = search.journal[index]
        for end in (edit.first, edit.second):
            node = search.nodes[end]
            node.kept_succ = node.kept_pred = -1
            if is_visited(search, end):
                for other in (end, node.succ, node.pred):
                    _remember_neighbours(search, other)
    search.totals.edits = 0


@inlined
def _remember_neighbours(search: Search, node: int) -> None:
    links = search.nodes[node]
    links.kept_succ, links.kept_pred = links.succ, links.pred


@inner
def _shorten_all(search: Search) -> None:
    totals = search.totals
    for slot in range(totals.visited):
        wake(search, search.members[slot])
    totals.edits = 0
    shorten(search)
    totals.edits = 0
    for slot in range(totals.visited):
        _remember_neighbours(search, search.members[slot])


@inlined
def _any_visited(search: Search) -> int:
    return int(search.members[below(search.totals, search.totals.visited)])


@inlined
def _any_unvisited(search: Search) -> int:
    visited = search.totals.visited
    return int(search.members[visited + below(search.totals, len(search.nodes) - visited)])

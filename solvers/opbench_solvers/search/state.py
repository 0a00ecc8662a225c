"""The arrays that one search works in. All are made once, so the kernels never allocate."""

from typing import Any, NamedTuple

import numpy as np

from opbench.instance import Floats, Integers
from opbench_solvers.compiled import inlined
from opbench_solvers.search.graph import Graph

Records = Any  # a numpy record array, or one record: compiled code reads its fields as attributes


def record(integers: str, floats: str) -> np.dtype[np.void]:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype(fields, align=True)


NODE = record(
    # The path is a doubly linked list, closed by an edge from the sink to the source that no move
    # may touch. `rank` rises along it. `slot` is the node's place in `Search.members`.
    # `kept_*` are its neighbours in the last accepted path; `pooled` and `awake` mark membership.
    "succ pred rank slot kept_succ kept_pred pooled awake",
    "leg prize",  # `leg` is the cost to `succ`
)
CANDIDATE = record("node after", "detour weight")
EDIT = record("kind first second", "")
TOTALS = record(
    "visited pool_size pool_stamp edits awake best_length random steps",
    # `price` is the prize that a unit of cost over the limit forfeits, and `slack_share` the part
    # of it that a unit left under the limit earns. `unit` is a typical leg. Prizes average 1.
    "cost prize best_cost best_prize price slack_share unit",
)
POOL_SIZE = 400
ABSENT = -1
MULTIPLIER, INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


class Search(NamedTuple):
    graph: Graph
    nodes: Records
    members: Integers
    """Every node, the visited ones first, so that either kind can be drawn at random."""
    pool: Records
    """The unvisited nodes that the current step may insert, each with its best place."""
    journal: Records
    """The edits since the last accepted path, to undo them."""
    queue: Integers
    """The nodes around which the path may still be shortened."""
    loop: Integers
    loop_of: Integers
    """With `loop`, room for mending a cover of loops into a path."""
    best: Integers
    totals: Records


def new_search(graph: Graph, prizes: Floats, seed: int) -> Search:
    size = len(prizes)
    nodes = np.zeros(size, NODE)
    nodes["prize"], nodes["succ"], nodes["slot"] = prizes, ABSENT, np.arange(size)
    totals = np.zeros(1, TOTALS)
    totals["random"], totals["best_prize"] = seed, -1.0
    return Search(
        graph,
        nodes,
        members=np.arange(size),
        pool=np.zeros(POOL_SIZE + 1, CANDIDATE),
        journal=np.zeros(12 * size + 1_000, EDIT),
        queue=np.zeros(size, np.int64),
        loop=np.zeros(size, np.int64),
        loop_of=np.zeros(size, np.int64),
        best=np.zeros(size, np.int64),
        totals=totals[0],
    )


@inlined
def uniform(totals: Records) -> float:
    """A draw from [0, 1): the top bits of Knuth's 64-bit congruential generator."""
    totals.random = np.uint64(totals.random) * MULTIPLIER + INCREMENT
    return float((totals.random >> 11) & (2**53 - 1)) / 2.0**53


@inlined
def below(totals: Records, bound: float) -> int:
    return int(uniform(totals) * bound)


@inlined
def variable(constant: int) -> int:
    """Hide that an argument is a constant, or numba compiles its callee once more for it."""
    return constant + 0

"""Training examples: states cut from a teacher's routes, and siblings for the Q-function."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor

from opbench_solvers.learned.policy import Policy
from opbench_solvers.learned.states import BARRED, OPEN, Problems, States, stack, take
from opbench_solvers.learned.training.teacher import prize_of
from opbench_solvers.learned.view import distances_in_reach, slots_needed
from opbench_solvers.path_form import SOURCE

SHORTENED_SHARE = 0.15
# Few distinct shapes, because the CPU's half-precision kernels are compiled for each.
BATCH_SLOTS = (7, 10, 12, 14, 16, 19, 22, 26, 32, 40, 48, 54, 64, 80, 96, 104, 128, 160, 208)


@dataclass(frozen=True)
class Examples:
    """The fields of `States`, then the labels. A parent's children follow it directly."""

    problem: Tensor
    current: Tensor
    sink: Tensor
    left: Tensor
    collected: Tensor
    order: Tensor
    ranks: Tensor
    """How the teacher goes on; all 0 where it was not asked."""
    value: Tensor
    """The prize still to come; NaN where unknown."""
    is_child: Tensor

    @classmethod
    def of(cls, states: States, ranks: Tensor, value: Tensor, is_child: bool) -> "Examples":
        flags = torch.full_like(value, is_child, dtype=torch.bool)
        return cls(**vars(states), ranks=ranks, value=value, is_child=flags)

    @property
    def states(self) -> States:
        return States(*(getattr(self, field.name) for field in fields(States)))

    @property
    def parents(self) -> Tensor:
        """Each child's parent row, and each other row itself."""
        rows = torch.arange(len(self.problem), device=self.problem.device)
        return rows.masked_fill(self.is_child, 0).cummax(0).values


@dataclass(frozen=True)
class Batch:
    problems: Problems
    examples: Examples
    rows: Tensor
    slots: int


def cut_routes(problems: Problems, ranks: Tensor, rng: torch.Generator) -> Examples:
    """Every suffix of each route, half of them reversed where costs allow, some cut short too.

    Any stretch of an optimal route is optimal for the budget that the rest leaves it.
    """
    start, stops = problems.start(), ranks.amax(1).long()
    places = ranks.long().masked_fill(ranks == 0, -1)
    places[:, SOURCE], places[start.problem, start.sink] = 0, stops + 1
    path = places.masked_fill(places < 0, places.shape[1]).argsort(dim=1, stable=True)
    path = path.where(torch.arange(path.shape[1], device=path.device) <= stops[:, None] + 1, 0)
    legs = problems.legs(start.problem[:, None], path[:, :-1], path[:, 1:])
    spent = torch.nn.functional.pad(legs.cumsum(1), (1, 0))
    slack = start.left - spent[start.problem, stops + 1]

    problem, first = (torch.arange(path.shape[1], device=path.device) < stops[:, None]).nonzero().T
    last = end = stops[problem] + 1
    shorten, length, reverse = torch.rand((3, len(problem)), generator=rng, device=path.device)
    last = last.where(shorten > SHORTENED_SHARE, last - (length * (last - first - 1)).long())
    reversible = [form.instance.symmetric and not form.free_sink for form in problems.forms]
    reverse = (reverse < 0.5) & torch.tensor(reversible, device=path.device)[problem]
    first, last = first.where(~reverse, end - first), last.where(~reverse, end - last)

    ahead = (places[problem] - first[:, None]) * (last - first).sign()[:, None]
    inside = (places[problem] >= 0) & (ahead > 0) & (ahead < (last - first).abs()[:, None])
    unused = (places < 0) & (start.order == OPEN)
    states = States(
        problem=problem,
        current=path[problem, first],
        sink=path[problem, last],
        left=slack[problem] + (spent[problem, last] - spent[problem, first]).abs(),
        collected=torch.zeros_like(slack[problem]),
        order=torch.where(inside | unused[problem], OPEN, BARRED).int(),
    )
    onward = (ahead * inside).int()
    examples = Examples.of(states, onward, prize_of(problems, states, onward), is_child=False)
    return take(examples, (slack[problem] >= 0).nonzero()[:, 0])


def with_children(
    policy: Policy, parents: Examples, finish: Callable[[States], Examples], teacher_knows: bool
) -> Examples:
    """The states where the pointer hesitates, each followed by one child per candidate.

    `finish` labels children. With `teacher_knows`, the child on the teacher's route needs none.
    """
    proposals = policy.propose(parents.states)
    hesitant = proposals.valid[:, 1:].any(1).nonzero()[:, 0]
    parents, proposals = take(parents, hesitant), take(proposals, hesitant)
    row, column = proposals.valid.nonzero(as_tuple=True)
    nodes = proposals.nodes[row, column]
    after = policy.problems.advance(take(parents.states, row), nodes)
    known = (parents.ranks[row, nodes] == 1) & teacher_knows
    followers, ranks = take(after, known), (parents.ranks[row[known]] - 1).clamp(min=0)
    value = prize_of(policy.problems, followers, ranks)
    children = [Examples.of(followers, ranks, value, is_child=True), finish(take(after, ~known))]
    family = torch.cat([torch.arange(len(hesitant), device=row.device), row[known], row[~known]])
    if not teacher_knows:
        parents = replace(parents, value=torch.full_like(parents.value, torch.nan))
    return take(stack([parents, *children]), family.argsort(stable=True))


def batches(
    problems: Problems, examples: Examples, slots: int, rng: torch.Generator
) -> list[Batch]:
    """Batches of about `slots` slots in all, each of states of one size, with families whole."""
    parents = examples.parents
    needed = slots_needed(distances_in_reach(problems, examples.states))
    needed = needed.scatter_reduce(0, parents, needed, "amax")
    sizes = torch.tensor(BATCH_SLOTS, device=needed.device)
    bucket = torch.searchsorted(sizes, needed)
    shuffled = bucket + torch.rand(len(bucket), generator=rng, device=bucket.device).double()
    order = shuffled[parents].argsort(descending=True, stable=True)
    widths, is_child = sizes[bucket[parents][order]].tolist(), examples.is_child[order].tolist()
    result, first = [], 0
    while first < len(order):
        count = max(16, slots // widths[first])
        last = min(first + count, len(order))
        while last < len(order) and is_child[last]:
            last -= 1
        # Repeating the first rows keeps the shape.
        rows = first + torch.arange(count, device=order.device) % (last - first)
        result.append(Batch(problems, examples, order[rows], widths[first]))
        first = last
    return result

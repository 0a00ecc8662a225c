"""The decision process of section 2.2, for many problems at once on one device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from opbench_solvers.path_form import SOURCE, PathForm

MOST_DENSE_NODES = 1024
OPEN, BARRED = 0, -1

Rows = TypeVar("Rows")


def take(rows: Rows, index: Tensor) -> Rows:
    """Some rows of a dataclass of tensors."""
    table: Any = rows
    picked: Rows = type(table)(*(getattr(table, f.name)[index] for f in fields(table)))
    return picked


def stack(parts: Sequence[Rows]) -> Rows:
    """The rows of several dataclasses of tensors, in order."""
    first: Any = parts[0]
    columns = (torch.cat([getattr(part, f.name) for part in parts]) for f in fields(first))
    joined: Rows = type(first)(*columns)
    return joined


@dataclass(frozen=True)
class States:
    """One row per partial route. Costs and prizes are float64, as in the checker."""

    problem: Tensor
    current: Tensor
    sink: Tensor
    left: Tensor
    """The budget not yet spent."""
    collected: Tensor
    order: Tensor
    """Per node: its place in the route from 1, or OPEN, or BARRED."""

    def __len__(self) -> int:
        return len(self.problem)


@dataclass(frozen=True)
class Problems:
    forms: Sequence[PathForm]
    prizes: Tensor
    """Per problem and node, as shares of the problem's largest prize."""
    sizes: Tensor
    has_shortcuts: Tensor
    """Whether a detour can be cheaper than a direct leg from the source or to the sink."""
    legs: Callable[[Tensor, Tensor, Tensor], Tensor]
    """The cost for each problem, origin and destination. The arguments broadcast."""

    @classmethod
    def of(cls, forms: Sequence[PathForm], device: torch.device) -> Self:
        """A problem of more than MOST_DENSE_NODES must come alone: it gets no matrix."""
        prizes = np.zeros((len(forms), max(form.size for form in forms)))
        for row, form in zip(prizes, forms, strict=True):
            row[1 : form.sink] = form.prizes[1:-1]
        prizes /= prizes.max(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
        sizes = torch.tensor([form.size for form in forms], device=device)
        lazy = len(forms) == 1 and forms[0].size > MOST_DENSE_NODES
        return cls(
            forms,
            torch.tensor(prizes, device=device),
            sizes,
            torch.tensor([_has_shortcuts(form) for form in forms], device=device),
            _legs_on_demand(forms[0]) if lazy else _stored_legs(forms, sizes),
        )

    def start(self) -> States:
        nodes = torch.arange(self.prizes.shape[1], device=self.sizes.device)
        optional = (nodes != SOURCE) & (nodes < self.sizes[:, None] - 1)
        return States(
            problem=torch.arange(len(self.forms), device=nodes.device),
            current=torch.full_like(self.sizes, SOURCE),
            sink=self.sizes - 1,
            left=self.prizes.new_tensor([form.limit for form in self.forms]),
            collected=self.prizes.new_zeros(len(self.forms)),
            order=torch.where(optional, OPEN, BARRED).int(),
        )

    def advance(self, states: States, nodes: Tensor) -> States:
        """The transition: go to a node, pay for the leg and take its prize as the reward."""
        place = states.order.amax(1, keepdim=True).clamp(min=0) + 1
        return replace(
            states,
            current=nodes,
            left=states.left - self.legs(states.problem, states.current, nodes),
            collected=states.collected + self.prizes[states.problem, nodes],
            order=states.order.scatter(1, nodes[:, None], place),
        )


def _has_shortcuts(form: PathForm) -> bool:
    if form.instance.metric is not None:
        return False
    if form.size > MOST_DENSE_NODES:
        return True
    costs, inner = form.costs, form.costs[1:-1, 1:-1]
    outward, homeward = costs[SOURCE, 1:-1], costs[1:-1, -1]
    rounding = 1 + 1e-12
    return bool(
        ((inner + homeward) * rounding < homeward[:, None]).any()
        or ((outward[:, None] + inner) * rounding < outward).any()
    )


def _stored_legs(
    forms: Sequence[PathForm], sizes: Tensor
) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    # The matrices lie end to end, so that problems of any sizes share a batch without padding.
    flat = torch.from_numpy(np.concatenate([form.costs.ravel() for form in forms])).to(sizes.device)
    offsets = (sizes * sizes).cumsum(0) - sizes * sizes

    def legs(problem: Tensor, origins: Tensor, destinations: Tensor) -> Tensor:
        return flat.take(offsets[problem] + origins * sizes[problem] + destinations)

    return legs


def _legs_on_demand(form: PathForm) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    def legs(problem: Tensor, origins: Tensor, destinations: Tensor) -> Tensor:
        costs = form.leg_costs(origins.cpu().numpy(), destinations.cpu().numpy())
        return torch.from_numpy(costs).to(problem.device)

    return legs

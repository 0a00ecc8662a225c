"""The decision process of section 2.2, for many problems at once on one device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

from opbench_solvers.learned.packing import MOST_DENSE_NODES, Packed, pack
from opbench_solvers.path_form import SOURCE, PathForm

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
    """`Packed` on a device, with a row of prizes per problem."""

    sizes: Tensor
    limits: Tensor
    has_shortcuts: Tensor
    reversible: Tensor
    prizes: Tensor
    legs: Callable[[Tensor, Tensor, Tensor], Tensor]
    """The cost for each problem, origin and destination. The arguments broadcast."""

    @classmethod
    def of(cls, forms: Sequence[PathForm], device: torch.device) -> Self:
        """A problem of more than MOST_DENSE_NODES must come alone: it gets no matrix."""
        problems = cls.unpack(pack(forms), device)
        if forms[0].size > MOST_DENSE_NODES:
            return replace(problems, legs=_legs_on_demand(forms[0]))
        return problems

    @classmethod
    def unpack(cls, packed: Packed, device: torch.device) -> Self:
        arrays = vars(packed) | {"prizes": packed.rows(packed.prizes)}
        tensors = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        legs = _stored_legs(tensors.pop("costs"), tensors["sizes"])
        return cls(**tensors, legs=legs)

    def start(self) -> States:
        nodes = torch.arange(self.prizes.shape[1], device=self.sizes.device)
        optional = (nodes != SOURCE) & (nodes < self.sizes[:, None] - 1)
        return States(
            problem=torch.arange(len(self.sizes), device=nodes.device),
            current=torch.full_like(self.sizes, SOURCE),
            sink=self.sizes - 1,
            left=self.limits,
            collected=torch.zeros_like(self.limits),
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


def _stored_legs(flat: Tensor, sizes: Tensor) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    offsets = (sizes * sizes).cumsum(0) - sizes * sizes

    def legs(problem: Tensor, origins: Tensor, destinations: Tensor) -> Tensor:
        return flat.take(offsets[problem] + origins * sizes[problem] + destinations)

    return legs


def _legs_on_demand(form: PathForm) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    def legs(problem: Tensor, origins: Tensor, destinations: Tensor) -> Tensor:
        costs = form.leg_costs(origins.cpu().numpy(), destinations.cpu().numpy())
        return torch.from_numpy(costs).to(problem.device)

    return legs

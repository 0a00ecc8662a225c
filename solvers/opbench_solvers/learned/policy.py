"""From states to moves: the pointer proposes (18), and the Q-function judges (19)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from opbench_solvers.learned.calls import Call, snug_calls
from opbench_solvers.learned.network import Output
from opbench_solvers.learned.states import Problems, States, stack, take
from opbench_solvers.learned.view import MOST_SLOTS, View, distances_in_reach, observe, slots_needed

NODES_AT_ONCE = {"cpu": 1 << 21, "cuda": 1 << 26}


class OutOfTimeError(Exception):
    """The policy's clock ran out. Decoding ends with the best routes so far."""


@dataclass(frozen=True)
class Proposals:
    """Each state's candidates, likeliest first. Prizes are in the unit of `Problems`."""

    nodes: Tensor
    log_probabilities: Tensor
    """Minus infinity where a state has no further candidate."""
    q_values: Tensor
    """Judged from the state alone."""
    value: Tensor
    trust: Tensor
    prize_unit: Tensor
    whole: Tensor

    @property
    def valid(self) -> Tensor:
        return self.log_probabilities.isfinite()


@dataclass(frozen=True)
class Policy:
    network: Callable[[View], Output]
    problems: Problems
    lam: Tensor
    """λ for each problem."""
    cutoff: float = 0.0
    """Candidates less likely than this share of the likeliest are dropped."""
    out_of_time: Callable[[], bool] = lambda: False
    gamma: float = 1.0
    calls: Callable[[list[int], str], Iterator[Call]] = snug_calls

    @torch.no_grad()
    def propose(self, states: States) -> Proposals:
        at_once = max(1, NODES_AT_ONCE[states.order.device.type] // states.order.shape[1])
        if len(states) > at_once:
            parts_of = torch.split(torch.arange(len(states), device=states.order.device), at_once)
            return stack([self.propose(take(states, some)) for some in parts_of])
        distances = distances_in_reach(self.problems, states)
        width = min(int(self.lam.max()), MOST_SLOTS)
        needed, by_size = slots_needed(distances).sort(descending=True, stable=True)
        parts = []
        for call in self.calls(needed.tolist(), distances.device.type):
            if self.out_of_time():
                raise OutOfTimeError
            rows = by_size[call.rows(by_size.device)]
            some = take(states, rows)
            view = observe(self.problems, some, distances[rows], call.slots)
            output = self.network(view)
            parts.append(self._top(view, output, self.lam[some.problem], width))
        return take(stack(parts), by_size.argsort())

    def _top(self, view: View, output: Output, lam: Tensor, width: int) -> Proposals:
        """(18)."""
        ranked = output.log_probabilities.masked_fill(~view.legal, -torch.inf)
        likelihoods, slots = ranked.sort(dim=1, descending=True, stable=True)
        rank = torch.arange(width, device=lam.device)
        column = rank.clamp(max=slots.shape[1] - 1)  # the last column is never legal
        likelihoods, slots = likelihoods[:, column], slots[:, column]
        kept = (rank < lam[:, None]) & ((likelihoods - likelihoods[:, :1]).exp() >= self.cutoff)
        return Proposals(
            nodes=view.nodes.gather(1, slots),
            log_probabilities=likelihoods.masked_fill(~kept, -torch.inf),
            q_values=direct_q_values(view, output).gather(1, slots),
            value=output.value * view.prize_unit,
            trust=output.trust,
            prize_unit=view.prize_unit,
            whole=view.whole,
        )

    def look_ahead(self, states: States, proposals: Proposals) -> tuple[Tensor, States, Proposals]:
        """Q of every candidate, and the states that the valid ones lead to, row by row."""
        row, column = proposals.valid.nonzero(as_tuple=True)
        after = self.problems.advance(take(states, row), proposals.nodes[row, column])
        onward = self.propose(after)
        rewards = (after.collected - states.collected[row]).float()
        q_values = torch.full_like(proposals.q_values, -torch.inf)
        q_values[row, column] = blended_q_values(
            proposals.q_values[row, column],
            rewards,
            self.gamma * onward.value,
            proposals.trust[row],
        )
        return q_values, after, onward


def direct_q_values(view: View, output: Output) -> Tensor:
    """The dueling head: the state's value plus each move's advantage."""
    return (output.value[:, None] + output.advantages) * view.prize_unit[:, None]


def blended_q_values(direct: Tensor, rewards: Tensor, onward: Tensor, trust: Tensor) -> Tensor:
    """(19), with the network's value at s′ as the maximum, blended with the estimate made at s."""
    return torch.lerp(direct, rewards + onward, trust)

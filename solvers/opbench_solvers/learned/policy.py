"""From states to moves: the pointer proposes (18), and the Q-function judges (19)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from opbench_solvers.learned.calls import Call, snug_calls
from opbench_solvers.learned.judge import Judge, Moves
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
    summary: Tensor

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
            summary=output.summary,
        )

    @torch.no_grad()
    def look_ahead(
        self, judge: Judge, states: States, proposals: Proposals
    ) -> tuple[Tensor, States, Proposals]:
        """Q of every candidate, and the states that the valid ones lead to, row by row."""
        row, column = proposals.valid.nonzero(as_tuple=True)
        after = self.problems.advance(take(states, row), proposals.nodes[row, column])
        onward = self.propose(after)
        rewards = (after.collected - states.collected[row]).float()
        q_values = proposals.q_values.masked_fill(~proposals.valid, -torch.inf)
        if len(rivals := (proposals.valid.sum(1) > 1)[row].nonzero()[:, 0]):
            row, column = row[rivals], column[rivals]
            moves = self.moves(take(proposals, row), column, rewards[rivals], take(onward, rivals))
            q_values[row, column] = judge(moves)
        return q_values, after, onward

    def moves(self, before: Proposals, columns: Tensor, rewards: Tensor, after: Proposals) -> Moves:
        """One candidate of each row of `before`, which leads to that row of `after`."""
        return Moves(
            log_probabilities=before.log_probabilities.gather(1, columns[:, None])[:, 0],
            rewards=rewards,
            direct=before.q_values.gather(1, columns[:, None])[:, 0],
            onward=self.gamma * after.value,
            value=before.value,
            trust=before.trust,
            prize_unit=before.prize_unit,
            before=before.summary,
            after=after.summary,
        )


def direct_q_values(view: View, output: Output) -> Tensor:
    """The dueling head: the state's value plus each move's advantage."""
    return (output.value[:, None] + output.advantages) * view.prize_unit[:, None]

"""Q(s, a) by (19), from what the network makes of the states before and after the move."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from opbench_solvers.learned.arithmetic import Linear
from opbench_solvers.learned.view import CURRENT, View

POOLS = 5
# Training seldom shows the judge a less likely move, so there its correction could grow unchecked.
LEAST_LOG_PROBABILITY = -5.0


@dataclass(frozen=True)
class Moves:
    """One row per move from s to s′. Prizes are in the unit of `Problems`."""

    log_probabilities: Tensor
    rewards: Tensor
    direct: Tensor
    """Q, judged from s alone."""
    onward: Tensor
    """The discounted value of s′."""
    value: Tensor
    """Of s, like `trust` and `prize_unit`."""
    trust: Tensor
    prize_unit: Tensor
    before: Tensor
    """The summary of s."""
    after: Tensor


def summarise(view: View, hidden: Tensor, visits: Tensor, next_moves: Tensor) -> Tensor:
    """The current node's vector, and those of the open, likely, doubtful and next nodes, pooled."""
    visits = visits * view.optional
    weights = torch.stack(
        [view.optional, visits, visits * (1 - visits), next_moves * view.legal], 1
    )
    pooled = (weights / (weights.sum(2, keepdim=True) + 0.5)) @ hidden
    return torch.cat([hidden[:, CURRENT], pooled.flatten(1)], 1)


class Judge(nn.Module):
    """Blends the estimates made at s and at s′, and corrects the blend.

    The value of s′ is learned on the teacher's routes, so it flatters moves that leave them.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_before = Linear(POOLS * width, width, bias=False)
        self.from_after = Linear(POOLS * width, width, bias=False)
        self.from_move = nn.Linear(3, width)
        self.output = nn.Linear(width, 2, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, moves: Moves) -> Tensor:
        backed_up, unit = moves.rewards + moves.onward, moves.prize_unit
        facts = [
            (backed_up - moves.value) / unit,
            moves.rewards / unit,
            moves.log_probabilities.clamp(min=LEAST_LOG_PROBABILITY) / 2,
        ]
        states = self.from_before(moves.before) + self.from_after(moves.after)
        hidden = nn.functional.gelu(states / 3 + self.from_move(torch.stack(facts, 1)))
        trust, correction = self.output(hidden).unbind(1)
        blend = torch.lerp(moves.direct, backed_up, (moves.trust + trust).sigmoid())
        return blend.addcmul(correction / 4, unit)

"""An encoder with two heads, the pointer and the Q-function, and the judge of their moves."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from opbench_solvers.learned.encoders import AttentionEncoder, Design, LstmEncoder
from opbench_solvers.learned.features import describe
from opbench_solvers.learned.judge import Judge, summarise
from opbench_solvers.learned.view import CURRENT, View

IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class Output:
    """Per slot of a view, except `value`, `trust` and `summary`. Prizes are in the view's unit."""

    log_probabilities: Tensor
    value: Tensor
    """The prize still to come."""
    advantages: Tensor
    """Q(s, a) - V(s), judged from s alone."""
    trust: Tensor
    """The log-odds of the weight that the estimate made at s′ deserves against that one."""
    visit_logits: Tensor
    """Whether the route will visit the slot at all."""
    hidden: Tensor
    summary: Tensor


class Network(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design, width = design, design.width
        lstm = design.encoder == "lstm"
        self.encoder = LstmEncoder() if lstm else AttentionEncoder(width, design.layers)
        self.normalise = nn.LayerNorm(width)
        self.pointer = nn.Linear(width, 2)
        self.q_function = nn.Linear(width, 4)
        # Only training asks which slot follows each of the others.
        self.successor = nn.Linear(width, 33)
        nn.init.zeros_(self.q_function.weight)
        self.judge = Judge(width)

    def forward(self, view: View, half: torch.dtype | None = None) -> Output:
        """With `half`, the encoder runs in that type; the features and the heads never do."""
        features = describe(view)
        with torch.autocast(view.costs.device.type, half, enabled=half is not None):
            hidden = self.encoder(view, features)
        hidden = self.normalise(hidden.float())
        scores, visit_logits = (2 * self.pointer(hidden)).unbind(2)
        log_probabilities = scores.masked_fill(~view.legal, IMPOSSIBLE).log_softmax(1)  # (17)
        share, advantages, trust, doubt = self.q_function(hidden).unbind(2)
        visits = visit_logits.sigmoid()
        # A sum over slots carries over to sizes that training never saw.
        value = (view.prizes * (visits + share / 8)).sum(1) + share[:, CURRENT]
        # Q starts out ranking the moves as the pointer does.
        prior = log_probabilities.detach().clamp(min=-12) * doubt[:, :1].sigmoid() / 4
        return Output(
            log_probabilities,
            value * view.legal.any(1),
            advantages / 4 + prior,
            trust[:, CURRENT],
            visit_logits,
            hidden,
            summarise(view, hidden, visits.detach(), log_probabilities.detach().exp()),
        )

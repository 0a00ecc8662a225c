"""The two ways to turn a view into one vector per slot."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from opbench.errors import InputError
from opbench_solvers.learned.acceleration import fusable
from opbench_solvers.learned.arithmetic import Linear, lstm_step, tanh
from opbench_solvers.learned.attention import attend
from opbench_solvers.learned.features import FEATURES, Features
from opbench_solvers.learned.view import View

Encoder = Literal["lstm", "attention"]
HIDDEN = 128
HEADS = 4
WIDTH, LAYERS = 64, 5
# Wider heads could overflow the attention's unshifted exponential.
WIDTHS, MOST_LAYERS = range(16, 257, 8), 32


@dataclass(frozen=True)
class Design:
    encoder: Encoder
    width: int = WIDTH
    layers: int = LAYERS

    def __post_init__(self) -> None:
        if self.encoder == "lstm" and (self.width, self.layers) != (WIDTH, LAYERS):
            raise InputError("width and layers are for the attention encoder; the LSTM is fixed")
        if not isinstance(self.width, int) or self.width not in WIDTHS:
            raise InputError(
                f"the width is {self.width}, but must be a multiple of {WIDTHS.step} "
                f"from {WIDTHS[0]} to {WIDTHS[-1]}"
            )
        if not isinstance(self.layers, int) or not 1 <= self.layers <= MOST_LAYERS:
            raise InputError(f"layers is {self.layers}, but must be from 1 to {MOST_LAYERS}")


def _embedding(width: int) -> nn.Module:
    return nn.Sequential(
        Linear(FEATURES, 2 * width), nn.ReLU(inplace=True), Linear(2 * width, width)
    )


class LstmEncoder(nn.Module):
    """The paper's encoder and decoder, (11) to (17), run afresh on each remaining problem."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = _embedding(WIDTH)
        self.encoder = nn.LSTM(WIDTH // 2, HIDDEN)
        self.decoder = nn.LSTMCell(HIDDEN, HIDDEN)
        self.from_slot = Linear(HIDDEN + WIDTH, WIDTH)
        self.from_decoder = Linear(2 * HIDDEN, WIDTH)
        self.output = Linear(WIDTH, WIDTH)

    def forward(self, view: View, features: Features) -> Tensor:
        present = features.present.T  # slots come first below, as the LSTM wants them
        states = torch.arange(present.shape[1], device=present.device)
        slots = torch.arange(len(present), device=present.device)[:, None]
        # Farthest first and the current node last, so that likely moves have seen the rest.
        backwards = (present.sum(0) - 1 - slots).where(present, slots)
        embedded = self.embed(_pick(features.slots, states, backwards))
        encoded, _ = self.encoder(embedded[..., : WIDTH // 2])  # (11), (12)
        previous = _pick(encoded, backwards[0], states)
        energies = (previous * encoded).sum(2) / HIDDEN**0.5  # (16)
        attention = energies.masked_fill(~present, -torch.inf).softmax(0)  # (15)
        context = (attention[..., None] * encoded).sum(0)  # (14)
        decoded = lstm_step(self.decoder, context, previous)  # (13)
        own = self.from_slot(torch.cat([encoded, embedded], 2))
        shared = self.from_decoder(torch.cat([decoded, context], 1))
        hidden = embedded + self.output(own.add_(shared).relu_())  # f of (17)
        return _pick(hidden, backwards.T, states[:, None])


def _pick(vectors: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """`vectors[first, second]`, but copying whole vectors at a time."""
    return nn.functional.embedding(first * vectors.shape[1] + second, vectors.flatten(0, 1))


class AttentionEncoder(nn.Module):
    """Self-attention in which each head is drawn to slots that are close in its own sense."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.embed = _embedding(width)
        self.layers = nn.ModuleList(_AttentionLayer(width) for _ in range(layers))

    def forward(self, view: View, features: Features) -> Tensor:
        # A copy is no view, so the first layer can share the others' compiled code.
        hidden: Tensor = self.embed(features.slots).clone()
        spacing = features.spacing[:, None, None]
        local = (view.costs / -spacing).clamp_(min=-30)
        senses = [local, local.mT / 2, view.costs * -3, (features.legs * 20 + 0.02).log_()]
        closeness = torch.stack([sense.to(hidden.dtype) for sense in senses], 1)
        closeness.masked_fill_(~features.present[:, None, None], -1e4)
        for layer in self.layers:
            hidden = layer(hidden, closeness)
        return hidden


class _AttentionLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before_attention = nn.LayerNorm(width, elementwise_affine=False)
        self.project = Linear(width, 3 * width, bias=False)
        self.slope = Linear(width, HEADS)
        self.merge = Linear(width + HEADS, width, bias=False)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width, elementwise_affine=False),
            Linear(width, 3 * width),
            nn.ReLU(),
            Linear(3 * width, width, bias=False),
        )

    @fusable
    def forward(self, hidden: Tensor, closeness: Tensor) -> Tensor:
        states, slots, _ = hidden.shape
        normal = self.before_attention(hidden)
        projected = self.project(normal).view(states, slots, 3, HEADS, -1)
        queries, keys, values = projected.permute(2, 0, 3, 1, 4).contiguous()
        # Bounded scores keep long training stable. A slope above zero keeps the padding out.
        slopes = (6 * (self.slope(normal) - 2).sigmoid() + 0.02).mT[..., None].contiguous()
        found, how_close = attend(tanh(queries), tanh(keys), values, slopes, closeness)
        gathered = [found.transpose(1, 2).flatten(2), how_close[..., 0].mT / 2]
        hidden = hidden + self.merge(torch.cat(gathered, 2))
        result: Tensor = hidden + self.feed_forward(hidden)
        return result

"""The two ways to turn a view into one vector per slot."""

import torch
from torch import Tensor, nn

from opbench_solvers.learned.attention import attend
from opbench_solvers.learned.features import FEATURES, Features
from opbench_solvers.learned.view import View

HIDDEN = 128
WIDTH = 64
HEADS = 4
LAYERS = 5


def _embedding() -> nn.Module:
    return nn.Sequential(nn.Linear(FEATURES, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, WIDTH))


class LstmEncoder(nn.Module):
    """The paper's encoder and decoder, (11) to (17), run afresh on each remaining problem."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = _embedding()
        self.encoder = nn.LSTM(WIDTH // 2, HIDDEN, batch_first=True)
        self.decoder = nn.LSTMCell(HIDDEN, HIDDEN)
        self.from_slot = nn.Linear(HIDDEN + WIDTH, WIDTH)
        self.from_decoder = nn.Linear(2 * HIDDEN, WIDTH)
        self.output = nn.Linear(WIDTH, WIDTH)

    def forward(self, view: View, features: Features) -> Tensor:
        present = features.present
        rows = torch.arange(len(present), device=present.device)[:, None]
        slots = torch.arange(present.shape[1], device=present.device)
        # Farthest first and the current node last, so that likely moves have seen the rest.
        backwards = (present.sum(1, keepdim=True) - 1 - slots).where(present, slots)
        embedded = self.embed(features.slots[rows, backwards])
        encoded, _ = self.encoder(embedded[..., : WIDTH // 2])  # (11), (12)
        previous = encoded[rows, backwards[:, :1]]
        energies = (previous * encoded).sum(2) / HIDDEN**0.5  # (16)
        attention = energies.masked_fill(~present, -torch.inf).softmax(1)  # (15)
        context = (attention[..., None] * encoded).sum(1)  # (14)
        decoded, _ = self.decoder(context, (previous[:, 0], previous[:, 0]))  # (13)
        own = self.from_slot(torch.cat([encoded, embedded], 2))
        shared = self.from_decoder(torch.cat([decoded, context], 1))
        hidden: Tensor = embedded + self.output((own + shared[:, None]).relu_())  # f of (17)
        return hidden.gather(1, backwards[..., None].expand_as(hidden))


class AttentionEncoder(nn.Module):
    """Self-attention in which each head is drawn to slots that are close in its own sense."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = _embedding()
        self.layers = nn.ModuleList(_AttentionLayer() for _ in range(LAYERS))

    def forward(self, view: View, features: Features) -> Tensor:
        hidden: Tensor = self.embed(features.slots)
        spacing = features.spacing[:, None, None]
        local = (view.costs / -spacing).clamp_(min=-30)
        senses = [local, local.mT / 2, view.costs * -3, (features.legs * 20 + 0.02).log_()]
        closeness = torch.stack([sense.to(hidden.dtype) for sense in senses], 1)
        closeness.masked_fill_(~features.present[:, None, None], -1e4)
        for layer in self.layers:
            hidden = layer(hidden, closeness)
        return hidden


class _AttentionLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.before_attention = nn.LayerNorm(WIDTH, elementwise_affine=False)
        self.project = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.slope = nn.Linear(WIDTH, HEADS)
        self.merge = nn.Linear(WIDTH + HEADS, WIDTH, bias=False)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH, elementwise_affine=False),
            nn.Linear(WIDTH, 3 * WIDTH),
            nn.ReLU(),
            nn.Linear(3 * WIDTH, WIDTH, bias=False),
        )

    def forward(self, hidden: Tensor, closeness: Tensor) -> Tensor:
        states, slots, _ = hidden.shape
        normal = self.before_attention(hidden)
        projected = self.project(normal).view(states, slots, 3, HEADS, -1)
        queries, keys, values = projected.permute(2, 0, 3, 1, 4).contiguous()
        # Bounded scores keep long training stable. A slope above zero keeps the padding out.
        slopes = (6 * (self.slope(normal) - 2).sigmoid() + 0.02).mT[..., None].contiguous()
        found, how_close = attend(queries.tanh(), keys.tanh(), values, slopes, closeness)
        gathered = [found.transpose(1, 2).flatten(2), how_close[..., 0].mT / 2]
        hidden = hidden + self.merge(torch.cat(gathered, 2))
        result: Tensor = hidden + self.feed_forward(hidden)
        return result

"""Algorithm 1 as printed: one graph, a few episodes, and one update of each network per episode.

The pointer's weights θ and the Q-function's φ are separate networks here, as in the paper.
"""

import random
import time
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from opbench import Instance
from opbench_solvers.learned.calls import FEWEST_SLOTS
from opbench_solvers.learned.decoding import BestRoutes
from opbench_solvers.learned.encoders import Design
from opbench_solvers.learned.network import Network
from opbench_solvers.learned.policy import direct_q_values
from opbench_solvers.learned.states import Problems, States, stack, take
from opbench_solvers.learned.view import View, distances_in_reach, observe, slots_needed
from opbench_solvers.learned.weights import new_network
from opbench_solvers.path_form import PathForm

LEARNING_RATE = 1e-3
EPSILON = 0.1
REPLAY_BATCH = 32
TARGET_EVERY = 5


@dataclass(frozen=True)
class EpisodeRecord:
    pointer_loss: float
    """(22), summed over the optimal route's moves."""
    q_loss: float
    """(21), the mean over the replayed moves, in prizes squared."""
    pointer_seconds: float
    q_seconds: float


@dataclass(frozen=True)
class Moves:
    """The replay buffer: each move's state, and the node that it went to."""

    states: States
    nodes: Tensor


class Agent:
    """Ptr-Net is its pointer alone, and PQN is that same pointer with the Q-function."""

    def __init__(self, seed: int, lam: int, device: torch.device) -> None:
        self.pointer = new_network(Design("lstm"), 2 * seed).to(device)
        self.q_function = new_network(Design("lstm"), 2 * seed + 1).to(device)
        self.lam, self.device, self.rng = lam, device, random.Random(seed)
        self.optimisers = {
            network: torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
            for network in (self.pointer, self.q_function)
        }

    def route(self, instance: Instance, with_q: bool) -> list[int]:
        forms = [PathForm.of(instance)]
        problems = Problems.of(forms, self.device)
        best = BestRoutes(problems)
        best.offer(self._play(problems, with_q, epsilon=0)[-1])
        return best.routes(forms)[0]

    def train(self, instance: Instance, optimal: list[int], episodes: int) -> list[EpisodeRecord]:
        form = PathForm.of(instance)
        problems = Problems.of([form], self.device)
        truth = [problems.start()]
        for node in form.path(optimal)[1:-1]:
            truth.append(problems.advance(truth[-1], problems.sizes.new_tensor([node])))
        played: list[list[States]] = []
        largest_prize = float(form.prizes[1:].max())
        records = []
        for episode in range(episodes):
            started = time.process_time()
            pointer_loss = self._imitate(problems, _moves([truth])) if len(truth) > 1 else 0.0
            imitated = time.process_time()
            if episode % TARGET_EVERY == 0:
                target = deepcopy(self.q_function)
            played.append(self._play(problems, True, EPSILON))
            q_loss = 0.0
            if len(truth) > 1:
                q_loss = self._bootstrap(problems, _moves(played), target, largest_prize)
            seconds = (imitated - started, time.process_time() - imitated)
            records.append(EpisodeRecord(pointer_loss, q_loss, *seconds))
        return records

    @torch.no_grad()
    def _play(self, problems: Problems, with_q: bool, epsilon: float) -> list[States]:
        states = [problems.start()]
        while (view := _view(problems, states[-1])).legal.any():
            candidates = self._candidates(view, self.lam if with_q else 1)[0]
            if self.rng.random() < epsilon:
                slot = self.rng.choice(candidates.nonzero()[:, 0].tolist())
            elif with_q:
                q_values = direct_q_values(view, self.q_function(view))[0]
                slot = int(q_values.masked_fill(~candidates, -torch.inf).argmax())  # (20)
            else:
                slot = int(candidates.nonzero())
            states.append(problems.advance(states[-1], view.nodes[:, slot]))
        return states

    def _candidates(self, view: View, lam: int) -> Tensor:
        """(18)."""
        ranking = self.pointer(view).log_probabilities.argsort(dim=1, descending=True)
        return view.legal.logical_and(ranking.argsort(1) < lam)

    def _imitate(self, problems: Problems, moves: Moves) -> float:
        view = _view(problems, moves.states)
        chosen = (view.nodes == moves.nodes[:, None]) & view.legal
        return self._descend(self.pointer, -self.pointer(view).log_probabilities[chosen].sum())

    def _bootstrap(
        self, problems: Problems, replay: Moves, target: Network, largest_prize: float
    ) -> float:
        drawn = self.rng.sample(range(len(replay.nodes)), min(REPLAY_BATCH, len(replay.nodes)))
        rows = replay.nodes.new_tensor(drawn)
        before, nodes = take(replay.states, rows), replay.nodes[rows]
        with torch.no_grad():
            after = _view(problems, problems.advance(before, nodes))
            onward = direct_q_values(after, target(after))
            onward = onward.masked_fill(~self._candidates(after, self.lam), -torch.inf)
            returns = problems.prizes[0, nodes] + onward.amax(1).nan_to_num(neginf=0)  # (19)
        view = _view(problems, before)
        chosen = (view.nodes == nodes[:, None]) & view.legal
        errors = direct_q_values(view, self.q_function(view))[chosen] - returns
        return self._descend(self.q_function, (largest_prize * errors).square().mean())

    def _descend(self, network: Network, loss: Tensor) -> float:
        network.zero_grad()
        torch.autograd.backward(loss)
        self.optimisers[network].step()
        return loss.item()


def _view(problems: Problems, states: States) -> View:
    distances = distances_in_reach(problems, states)
    slots = max(FEWEST_SLOTS, int(slots_needed(distances).max()))
    return observe(problems, states, distances, slots)


def _moves(episodes: list[list[States]]) -> Moves:
    before = stack([state for episode in episodes for state in episode[:-1]])
    return Moves(
        before, torch.cat([state.current for episode in episodes for state in episode[1:]])
    )

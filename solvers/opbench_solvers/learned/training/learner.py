"""A network, its target network and its optimisers: all that a gradient step changes."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from opbench_solvers.learned.device import half_type
from opbench_solvers.learned.network import Network
from opbench_solvers.learned.policy import Policy
from opbench_solvers.learned.states import Problems, take
from opbench_solvers.learned.training import losses
from opbench_solvers.learned.training.examples import Batch
from opbench_solvers.learned.training.plan import Plan
from opbench_solvers.learned.view import distances_in_reach, observe

TARGET_RATE = 0.02
WARM_UP_STEPS = 30
CANDIDATES = 4
CUTOFF = 0.03


class Learner:
    def __init__(self, network: Network, plan: Plan) -> None:
        self.network, self.plan = network, plan
        self.target = deepcopy(network).requires_grad_(False)
        self.device = next(network.parameters()).device
        self.half = half_type(self.device)
        self.steps = 0
        weights = list(network.parameters())
        matrices = [p for p in weights if p.ndim == 2 and min(p.shape) > 33]
        others = [p for p in weights if not any(p is matrix for matrix in matrices)]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon(matrices, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def target_policy(self, problems: Problems) -> Policy:
        lam = torch.full_like(problems.sizes, CANDIDATES)
        return Policy(self.target, problems, lam, CUTOFF, gamma=self.plan.gamma, half=self.half)

    def learn(self, batch: Batch, progress: float, with_q: bool) -> Tensor:
        """One step. Returns the pointer's loss and the Q-function's."""
        examples = take(batch.examples, batch.rows)
        distances = distances_in_reach(batch.problems, examples.states)
        view = observe(batch.problems, examples.states, distances, batch.slots)
        output = self.network(view, self.half)
        pointer_loss = losses.cross_entropy(view, output, examples)
        q_loss = torch.zeros_like(pointer_loss)
        loss = pointer_loss + losses.route_loss(self.network, view, output, examples)
        if with_q and self.plan.returns == "one-step":
            target = self.target_policy(batch.problems)
            q_loss = losses.one_step_loss(view, output, examples, target)
        else:
            loss = loss + losses.value_loss(view, output, examples)
            if with_q:
                q_loss = losses.sibling_loss(view, output, examples, self.plan.gamma)
        self.network.zero_grad()
        torch.autograd.backward(loss + q_loss)
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        self._descend(progress)
        return torch.stack([pointer_loss, q_loss]).detach()

    @torch.no_grad()
    def _descend(self, progress: float) -> None:
        self.steps += 1
        rate = min(self.steps / WARM_UP_STEPS, 1, max(0.02, 1.4 * (1 - progress)))
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.plan.learning_rate * rate
            optimiser.step()
        for slow, fast in zip(self.target.parameters(), self.network.parameters(), strict=True):
            slow.lerp_(fast, max(TARGET_RATE, 3 / (self.steps + 2)))

    def tensors(self) -> dict[str, Tensor]:
        tensors = self.network.state_dict(prefix="network/") | self.target.state_dict(
            prefix="target/"
        )
        for number, optimiser in enumerate(self.optimisers):
            for weight, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{weight}/{name}": value for name, value in state.items()}
        return tensors | {"steps": torch.tensor(self.steps)}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.steps = int(tensors["steps"])
        self.network.load_state_dict(_under("network", tensors))
        self.target.load_state_dict(_under("target", tensors))
        for number, optimiser in enumerate(self.optimisers):
            saved = _under(str(number), tensors)
            state = {int(w): _under(w, saved) for w in {name.partition("/")[0] for name in saved}}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    start = f"{prefix}/"
    return {k.removeprefix(start): v for k, v in tensors.items() if k.startswith(start)}

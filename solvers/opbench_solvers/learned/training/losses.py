"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from opbench_solvers.learned.network import IMPOSSIBLE, Network, Output
from opbench_solvers.learned.policy import Policy, blended_q_values, direct_q_values
from opbench_solvers.learned.training.examples import Examples
from opbench_solvers.learned.view import CURRENT, SINK, View

SIBLING_WEIGHT = 6.0
SIBLING_TOLERANCE = 0.3


def cross_entropy(view: View, output: Output, examples: Examples) -> Tensor:
    """(22), against the teacher's next move."""
    chosen = (_ranks(view, examples) == 1) & view.legal
    return -_mean(output.log_probabilities, chosen)


def route_loss(network: Network, view: View, output: Output, examples: Examples) -> Tensor:
    """The rest of the teacher's route: which nodes it visits, and which follows which.

    Each state then teaches as many lessons as it has nodes, where (22) teaches one.
    """
    ranks = _ranks(view, examples)
    visited, taught = ranks > 0, ranks.any(1, keepdim=True)
    visits = functional.binary_cross_entropy_with_logits(
        output.visit_logits, visited.float(), reduction="none"
    )
    queries, keys, slopes = network.successor(output.hidden).split([16, 16, 1], 2)
    targets = view.optional.clone()
    targets[:, SINK] = True
    itself = torch.eye(ranks.shape[1], dtype=torch.bool, device=ranks.device)
    penalties = view.costs * (-4 * targets.sum(1).sqrt()[:, None, None])
    penalties.masked_fill_(itself | ~targets[:, None], IMPOSSIBLE)
    scores = torch.addcmul(queries / 2 @ keys.mT, functional.softplus(slopes) + 0.02, penalties)
    slots = torch.arange(ranks.shape[1], device=ranks.device).expand_as(ranks)
    slot_of_rank = torch.full_like(ranks, SINK).scatter(1, ranks.clamp(max=len(itself) - 1), slots)
    successors = slot_of_rank.gather(1, (ranks + 1).clamp(max=len(itself) - 1))
    following = scores.log_softmax(2).gather(2, successors[..., None])[..., 0]
    return _mean(visits, view.optional & taught) - _mean(following, visited)


def value_loss(view: View, output: Output, examples: Examples) -> Tensor:
    target = examples.value.nan_to_num() / view.prize_unit
    errors = (output.value - target) / (1 + target).sqrt()
    return _mean(_huber(errors, 0.2), examples.value.isfinite())


def sibling_loss(view: View, output: Output, examples: Examples, gamma: float) -> Tensor:
    """Fit the differences between the returns of a state's candidates.

    Candidates differ by a hundredth of their return, and (21) spends its effort on the rest.
    """
    parents, children = examples.parents, examples.is_child
    direct, rewards = _moves(view, output, examples)
    onward = gamma * output.value * view.prize_unit
    blended = blended_q_values(direct, rewards, onward, output.trust[parents])
    returns = rewards + gamma * examples.value.nan_to_num()
    errors = (torch.stack([direct, blended]) - returns) / view.prize_unit[parents] * children
    siblings = torch.zeros_like(returns).index_add(0, parents, children.float()).clamp(min=1)
    shared = torch.zeros_like(errors).index_add(1, parents, errors) / siblings
    direct_loss, blended_loss = _huber(errors - shared[:, parents], SIBLING_TOLERANCE)
    return SIBLING_WEIGHT * _mean(blended_loss + direct_loss / 2, children)


def one_step_loss(view: View, output: Output, examples: Examples, target: Policy) -> Tensor:
    """(21), with the maximum at s′ taken by the target network."""
    direct, rewards = _moves(view, output, examples)
    onward = target.propose(examples.states)
    best = onward.q_values.masked_fill(~onward.valid, -torch.inf).amax(1).nan_to_num(neginf=0)
    errors = (direct - (rewards + target.gamma * best)) / view.prize_unit[examples.parents]
    return _mean(errors.square(), examples.is_child)


def _moves(view: View, output: Output, examples: Examples) -> tuple[Tensor, Tensor]:
    """For each child, its parent's Q of the move that led to it, and that move's reward."""
    parents = examples.parents
    moved = (view.nodes[parents] == view.nodes[:, CURRENT, None]) & view.optional[parents]
    rewards = (examples.collected - examples.collected[parents]).float()
    return (direct_q_values(view, output)[parents] * moved).sum(1), rewards


def _ranks(view: View, examples: Examples) -> Tensor:
    return examples.ranks.gather(1, view.nodes).long() * view.optional


def _huber(errors: Tensor, tolerance: float) -> Tensor:
    return functional.smooth_l1_loss(
        errors, torch.zeros_like(errors), reduction="none", beta=tolerance
    )


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)

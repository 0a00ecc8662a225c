"""Attention whose scores are `queries · keys + slopes * closeness`, with its own gradient.

Autograd would keep and revisit several arrays of all pairs, which takes half as long again.
"""

from typing import Any

import torch
from torch import Tensor

from opbench_solvers.learned.arithmetic import LOG2_E


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, slopes: Tensor, closeness: Tensor
) -> tuple[Tensor, Tensor]:
    """Each query's weighted mean of the values, and of the closeness: what it found, and where."""
    result: tuple[Tensor, Tensor] = _Attention.apply(  # type: ignore[no-untyped-call]
        queries, keys, values, slopes, closeness
    )
    return result


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        memory: Any,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        slopes: Tensor,
        closeness: Tensor,
    ) -> tuple[Tensor, Tensor]:
        # The caller bounds the scores, which spares the softmax its maximum: slow on short rows.
        weights = ((LOG2_E * queries) @ keys.mT).addcmul_(LOG2_E * slopes, closeness)
        weights.clamp_(min=-60 * LOG2_E).exp2_()
        weights.mul_(1 / weights.sum(3, keepdim=True))
        found, how_close = weights @ values, (weights * closeness).sum(3, keepdim=True)
        memory.save_for_backward(queries, keys, values, weights, closeness, found, how_close)
        return found, how_close

    @staticmethod
    def backward(memory: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, values, weights, closeness, found, how_close = memory.saved_tensors
        by_found, by_close = (gradient.contiguous() for gradient in gradients)
        mean = (by_found * found).sum(3, keepdim=True) + by_close * how_close
        by_score = (by_found @ values.mT).addcmul_(by_close, closeness).sub_(mean).mul_(weights)
        by_slope = (by_score * closeness).sum(3, keepdim=True)
        return by_score @ keys, by_score.mT @ queries, weights.mT @ by_found, by_slope, None

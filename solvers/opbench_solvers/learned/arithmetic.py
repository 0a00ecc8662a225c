"""Ways round MKL, whose products, exp and tanh are two to five times slower on AMD's processors."""

import math

import torch
from torch import Tensor, nn

LOG2_E = math.log2(math.e)
"""exp(x) is exp2(LOG2_E * x)."""
# oneDNN builds a kernel for each new shape, which small inputs do not repay.
FEWEST_ROWS = 160
_HAS_ONEDNN: bool = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


def tanh(values: Tensor) -> Tensor:
    return (2 * values).sigmoid_().mul(2).sub_(1)


def linear(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    plain_inference = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
    large = values.is_cpu and values.numel() >= FEWEST_ROWS * weight.shape[1]
    if not (_HAS_ONEDNN and plain_inference and large):
        return nn.functional.linear(values, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    return result


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def lstm_step(cell: nn.LSTMCell, values: Tensor, state: Tensor) -> Tensor:
    """The cell's output, with `state` as both its memory and its previous output."""
    gates = linear(values, cell.weight_ih, cell.bias_ih)
    admit, keep, news, emit = (gates + linear(state, cell.weight_hh, cell.bias_hh)).chunk(4, 1)
    return emit.sigmoid() * tanh(keep.sigmoid() * state + admit.sigmoid() * tanh(news))

import pytest
import torch

from opbench_solvers.learned.arithmetic import lstm_step
from opbench_solvers.learned.attention import attend


def test_attention_and_its_gradient_match_a_plain_softmax():
    rng = torch.Generator().manual_seed(0)
    queries, keys, values, slopes, closeness = (
        torch.randn((2, 2, 5, width), generator=rng, dtype=torch.float64)
        for width in (3, 3, 3, 1, 5)
    )
    weights = (queries @ keys.mT + slopes * closeness).softmax(3)
    expected = weights @ values, (weights * closeness).sum(3, keepdim=True)
    torch.testing.assert_close(attend(queries, keys, values, slopes, closeness), expected)
    learned = [tensor.requires_grad_() for tensor in (queries, keys, values, slopes)]
    assert torch.autograd.gradcheck(attend, (*learned, closeness))


@pytest.mark.parametrize("rows", [3, 300])
@torch.no_grad()
def test_the_fast_lstm_step_matches_pytorchs(rows):
    torch.manual_seed(0)
    cell, values, state = torch.nn.LSTMCell(16, 8), torch.randn(rows, 16), torch.randn(rows, 8)
    torch.testing.assert_close(lstm_step(cell, values, state), cell(values, (state, state))[0])

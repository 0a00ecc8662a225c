"""Where the networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from opbench.errors import InputError, unknown_name
from opbench_solvers.learned.encoders import Encoder

DEVICES = ("auto", "cpu", "cuda")


def choose_device(name: str) -> torch.device:
    if name not in DEVICES:
        raise unknown_name("device", name, DEVICES)
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("the device is cuda, but PyTorch finds no CUDA GPU; use cpu or auto")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def half_type(device: torch.device, encoder: Encoder) -> torch.dtype | None:
    """bfloat16 where the hardware computes in it; emulated, it is slower than float32."""
    if device.type == "cuda":
        # cuDNN's LSTM would turn to float16, in which small gradients vanish.
        native = encoder != "lstm" and torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else None

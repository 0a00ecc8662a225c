"""Plans, worker processes and the store. Names load on first use: every worker imports this."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opbench.running.loading import load_run as load_run


def __getattr__(name: str) -> Any:
    if name != "load_run":
        raise AttributeError(f"module 'opbench.running' has no attribute {name!r}")
    return import_module("opbench.running.loading").load_run

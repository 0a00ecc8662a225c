"""Compare learned and classical solvers of the Orienteering Problem."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opbench.conformance.checks import check_solver as check_solver
    from opbench.datasets import load_dataset as load_dataset
    from opbench.errors import InfeasibleRouteError as InfeasibleRouteError
    from opbench.errors import InputError as InputError
    from opbench.formats import read as read
    from opbench.formats import read_all as read_all
    from opbench.formats import write as write
    from opbench.generators import generate as generate
    from opbench.instance import Instance as Instance
    from opbench.registry import list_solvers as list_solvers
    from opbench.reporting.rebuild import report as report
    from opbench.route import check_route as check_route
    from opbench.running.importing import import_routes as import_routes
    from opbench.running.loading import load_run as load_run
    from opbench.running.runs import run as run
    from opbench.running.verification import verify as verify
    from opbench.solver import Context as Context
    from opbench.solver import Solution as Solution
    from opbench.solver import Solver as Solver
    from opbench.solving.result import solve as solve
    from opbench.studies import study as study
    from opbench.training import train as train

# Names load on first use, so that `--help` and worker processes pay only for what they need.
_HOMES = {
    "Context": "solver",
    "InfeasibleRouteError": "errors",
    "InputError": "errors",
    "Instance": "instance",
    "Solution": "solver",
    "Solver": "solver",
    "check_route": "route",
    "generate": "generators",
    "list_solvers": "registry",
    "load_dataset": "datasets",
    "load_run": "running.loading",
    "read": "formats",
    "read_all": "formats",
    "report": "reporting.rebuild",
    "run": "running.runs",
    "check_solver": "conformance.checks",
    "import_routes": "running.importing",
    "verify": "running.verification",
    "solve": "solving.result",
    "study": "studies",
    "train": "training",
    "write": "formats",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'opbench' has no attribute {name!r}")
    return getattr(import_module(f"opbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

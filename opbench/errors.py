"""The errors that opbench raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A user's mistake. The command line prints its message as one line and exits with 2."""


class SolverImportError(InputError):
    """A solver's code failed to import. A run records that in its rows and goes on."""


class InfeasibleRouteError(ValueError):
    """The checker refused a route; the message says why."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    choices = sorted(known)
    if not choices:
        return InputError(f"unknown {kind} {name!r}; there are none")
    close = get_close_matches(name.lower(), choices, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return InputError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(choices)}")

"""What a run records of how it was started."""

import inspect
import reprlib
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path


def command_of(function: Callable[..., object], arguments: Mapping[str, object]) -> str:
    """The command line, or from Python the call, since a script's name would reproduce nothing."""
    program = Path(sys.argv[0])
    if program.name == "opbench" or program.parts[-2:] == ("opbench", "__main__.py"):
        return shlex.join(["opbench", *sys.argv[1:]])
    brief = reprlib.Repr()
    brief.maxlist = brief.maxtuple = brief.maxdict = 30
    brief.maxstring = brief.maxother = 1_000
    defaults = {name: p.default for name, p in inspect.signature(function).parameters.items()}
    given = (
        f"{name}={text}"
        for name, value in arguments.items()
        if (text := brief.repr(value)) != repr(defaults.get(name))
    )
    return f"opbench.{function.__name__}({', '.join(given)})"

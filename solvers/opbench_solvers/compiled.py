"""The decorator for numba kernels, with a disk cache that cannot go stale.

numba checks only a function's own file, yet compiles its callees into it. So the cache folder is
named for every source that a kernel may call: the files beside it, and the distance rules.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from opbench import distance
from opbench.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_CONFIG: Any = numba.config
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Counting references to a tuple of arrays at each call can cost more than the call's own work.
_INNER_OPTIONS: dict[str, Any] = dict(
    _OPTIONS, _nrt=False, no_cpython_wrapper=True, no_rewrites=True
)


def inner(function: Function) -> Function:
    """A step that only compiled code calls. It cannot allocate, and so compiles and runs faster."""
    return cast(Function, numba.njit(**_INNER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """An `inner` step so small that a call would cost more than it does."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, so that threads and watchdogs keep running."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    users_folder = _CONFIG.CACHE_DIR
    _CONFIG.CACHE_DIR = _cache_for(Path(inspect.getfile(function)).parent)
    with suppress(RuntimeError):  # no folder is writable: compile in every process instead
        dispatcher.enable_caching()
    _CONFIG.CACHE_DIR = users_folder
    return cast(Function, dispatcher)


@cache
def _cache_for(source_folder: Path) -> str:
    sources = [*sorted(source_folder.glob("*.py")), Path(distance.__file__), Path(__file__)]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    return str(cache_folder() / "numba" / digest.hexdigest()[:16])

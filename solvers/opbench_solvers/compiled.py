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


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, so that threads and watchdogs keep running."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_for(Path(inspect.getfile(function)).parent)
    with suppress(RuntimeError):  # no folder is writable: compile in every process instead
        dispatcher.enable_caching()
    numba.config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)


@cache
def _cache_for(source_folder: Path) -> str:
    sources = [*sorted(source_folder.glob("*.py")), Path(distance.__file__), Path(__file__)]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    return str(cache_folder() / "numba" / digest.hexdigest()[:16])

"""numba compilation, cached safely."""

from collections.abc import Callable
from typing import Any

import numba
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock

from sgrdb.common.code import code_digest
from sgrdb.common.files import cache_folder

# Everything in fastmath but the promise that no value is NaN or infinite.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"}}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on first use, and keep the machine code.

    numba's cache misses changes to callees in other files, so ours is keyed by all the code that it reaches.
    A process that needs it while another is compiling it waits for that one.
    """
    default, folder = numba.config.CACHE_DIR, cache_folder("numba") / code_digest(function)
    numba.config.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = default
    load_or_compile = dispatcher.compile

    def once(signature: Any) -> Any:
        with global_compiler_lock, FileLock(folder.with_suffix(".lock"), is_singleton=True):
            return load_or_compile(signature)

    dispatcher.compile = once
    return dispatcher


def inline[F: Callable[..., Any]](function: F) -> F:
    """A helper that is compiled into the kernels that call it. It cannot allocate, so counts no references."""
    return numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function)

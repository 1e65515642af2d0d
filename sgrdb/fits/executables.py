"""JAX's machine code, kept whole. Its own cache would trace each function again, which takes seconds."""

import pickle
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jaxlib
import numpy as np
from filelock import FileLock
from jax.experimental.serialize_executable import deserialize_and_load, serialize

from sgrdb.common.digests import digest
from sgrdb.common.files import atomic, cache_folder

_WIDE = {"xla_cpu_prefer_vector_width": 512}  # XLA stops at 256 bits unless it is told
_loaded: dict[str, Any] = {}


@contextmanager
def float64() -> Iterator[None]:
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        yield


def executable(function: Callable[..., Any], key: Any, *like: Any) -> Callable[..., Any]:
    """`function`, compiled for arguments like these, giving NumPy's arrays. `key` must change whenever it does."""
    shapes = jax.tree.map(lambda each: f"{each.shape} {each.dtype}", like)
    name = digest(
        key, repr(shapes), jax.__version__, jaxlib.__version__, socket.gethostname()
    )  # machine code suits one processor only
    path = cache_folder("jax") / f"{name}.pickle"
    if name not in _loaded:
        with float64(), FileLock(path.with_suffix(".lock")):
            if path.exists():
                code, inputs, outputs = pickle.loads(path.read_bytes())
                _loaded[name] = deserialize_and_load(code, inputs, outputs, "cpu", jax.devices("cpu")[:1])
            else:
                _loaded[name] = jax.jit(function, compiler_options=_WIDE).lower(*like).compile()
                with atomic(path) as scratch:
                    scratch.write_bytes(pickle.dumps(serialize(_loaded[name])))

    def call(*arguments: Any) -> Any:
        with float64():
            return jax.tree.map(np.asarray, _loaded[name](*arguments))

    return call

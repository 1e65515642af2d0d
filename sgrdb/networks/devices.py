"""Where the networks run: on a card of this process's own if it has one that works, and otherwise on the processor."""

import ctypes
import functools
import itertools
import socket
import warnings

lazy import torch
lazy from filelock import FileLock, Timeout

from sgrdb.common.errors import SgrdbError
from sgrdb.common.files import cache_folder
from sgrdb.common.threads import wanted_device
lazy from sgrdb.common.progress import console


def device() -> str:
    """As torch names it."""
    return _working(wanted_device())


def _has_cuda() -> bool:
    """Without NVIDIA's driver, torch need not be loaded to know."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return torch.cuda.is_available()


@functools.cache
def _place() -> tuple[int, FileLock]:
    """This process's number among those on its machine, which it holds until it ends. No scheduler need tell it."""
    for number in itertools.count():
        lock = FileLock(cache_folder("cards") / f"{socket.gethostname()}-{number}", timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        break
    return number, lock


@functools.cache
def _working(wanted: str) -> str:
    if wanted == "cpu" or (wanted == "auto" and not _has_cuda()):
        return "cpu"
    name = wanted if ":" in wanted else f"cuda:{_place()[0] % max(torch.cuda.device_count(), 1)}"
    try:
        with warnings.catch_warnings(action="ignore"):
            trial = torch.ones(8, 8, device=name)
            (trial @ trial).softmax(0).sum().item()
    except (RuntimeError, AssertionError) as error:  # the second from a torch built without CUDA
        problem = f"The GPU {name} cannot run this torch ({str(error).strip().partition('\n')[0]})."
        if wanted != "auto":
            raise SgrdbError(f'{problem} Install a torch that suits it, or set [compute] device = "auto".') from None
        console.print(f"{problem} The processor is used instead.")
        return "cpu"
    return name

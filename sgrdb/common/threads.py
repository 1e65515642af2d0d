"""What a job may use: the one thread budget that DuckDB, torch and our own kernels keep to, and the device."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
lazy from concurrent.futures import ThreadPoolExecutor

lazy from threadpoolctl import ThreadpoolController

_budget: ContextVar[int | None] = ContextVar("budget", default=None)
_device = ContextVar("device", default="auto")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_budget() -> int:
    """A job's share of its machine; outside a job, all of it."""
    return _budget.get() or cores()


def wanted_device() -> str:
    """As in [compute] device."""
    return _device.get()


@contextmanager
def limited(threads: int | None, device: str | None = None) -> Iterator[None]:
    with _budget.set(threads or _budget.get()), _device.set(device or _device.get()):
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def in_parallel[T, R](work: Callable[[T], R], pieces: Iterable[T]) -> list[R]:
    """Share the budget out, one thread to a piece. That beats the threads of BLAS on our small matrices."""
    wanted, pieces = wanted_device(), list(pieces)

    def alone(piece: T) -> R:
        with limited(1, wanted):
            return work(piece)

    with _libraries().limit(limits=1, user_api="blas"):
        if min(thread_budget(), len(pieces)) <= 1:
            return list(map(work, pieces))
        with ThreadPoolExecutor(thread_budget()) as pool:
            return list(pool.map(alone, pieces))

"""The one thread budget that DuckDB, torch and our own kernels keep to."""

import os
from contextvars import ContextVar

budget: ContextVar[int | None] = ContextVar("budget", default=None)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_budget() -> int:
    """A job's share of its machine; outside a job, all of it."""
    return budget.get() or cores()

"""Timing, memory, and the rows of the table."""

import importlib.util
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

SGRDB = str(Path(sys.executable).with_name("sgrdb"))


class Row(NamedTuple):
    work: str
    ours: str
    peers: str = ""
    target: str = ""
    met: bool | None = None


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def timed(action: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The best time, and the last result."""
    best, result = float("inf"), None
    for _ in range(repeats):
        started = time.perf_counter()
        result = action()
        best = min(best, time.perf_counter() - started)
    return best, result


def measured(*command: object) -> tuple[float, float, str]:
    """Seconds, the peak GB of the process and all its children, and what it printed."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        with suppress(subprocess.TimeoutExpired):
            output = process.communicate(timeout=0.1)[0]
            break
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - started, peak / 1e9, output


def agree(condition: object, what: str) -> None:
    if not condition:
        raise RuntimeError(f"The answers differ: {what}")


def race(work: str, ours: float, peers: dict[str, float | None], factor: float | None, more: str = "") -> Row:
    """Seconds for the same work. `factor` is the target against the fastest peer that ran."""
    ran = [seconds for seconds in peers.values() if seconds]
    listed = (
        f"{name} {seconds:.3g} s ({seconds / ours:.1f}x)" if seconds else f"{name} not run"
        for name, seconds in peers.items()
    )
    return Row(
        work,
        f"{ours:.3g} s{more}",
        "; ".join(listed),
        f"{factor:g}x" if factor else "",
        min(ran) >= factor * ours if ran and factor else None,
    )

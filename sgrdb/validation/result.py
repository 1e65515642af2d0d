"""A row of the validation table."""

from collections.abc import Iterable
from typing import NamedTuple


class Result(NamedTuple):
    check: str
    measured: str
    target: str = ""
    met: bool | None = None


def markdown(results: Iterable[Result]) -> str:
    rows = ((*result[:3], "" if result.met is None else "met" if result.met else "**missed**") for result in results)
    return "".join(f"| {' | '.join(row)} |\n" for row in [("Check", "Measured", "Target", ""), ("---",) * 4, *rows])

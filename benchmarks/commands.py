"""Whole commands, with warm caches."""

from collections.abc import Iterator
from pathlib import Path

from pyarrow import csv

from benchmarks.harness import SGRDB, Row, measured
from benchmarks.stars import observed_stars
from sgrdb.validation.mocks import as_table


def run(folder: Path) -> Iterator[Row]:
    def row(work: str, limit: float, *arguments: object, repeats: int = 3) -> Row:
        seconds = min(measured(SGRDB, *arguments)[0] for _ in range(repeats))
        return Row(work, f"{seconds:.3g} s", "", f"{limit:g} s", seconds <= limit)

    measured(SGRDB, "demo", "-C", folder / "compiles", "--seed", 1)
    yield row("`sgrdb demo`", 150, "demo", "-C", demo := folder / "demo", repeats=1)
    yield row("`sgrdb --help`", 0.5, "--help")
    yield row("`sgrdb status`", 0.5, "status", "-C", demo)
    yield row("`sgrdb sql`, a count", 0.5, "sql", "-C", demo, "SELECT count(*) FROM members")
    yield row("`sgrdb run` with nothing to do", 2, "run", "-C", demo)
    csv.write_csv(as_table(observed_stars(1000, 0.5)), folder / "stars.csv")
    yield row("`sgrdb predict`, 1000 stars", 5, "predict", folder / "stars.csv", "-o", folder / "out.csv")

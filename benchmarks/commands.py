"""Whole commands, and the same work from Python and as a flow, with warm caches."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from pyarrow import csv

import sgrdb
from benchmarks.harness import SGRDB, Row, measured, timed
from benchmarks.stars import observed_stars
from sgrdb.validation.mocks import as_table

FLOW = "import sys; from sgrdb.flows.pipeline import pipeline; pipeline(sys.argv[1])"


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
    os.environ["PREFECT_HOME"] = str(folder / "prefect")
    seconds = min(measured(sys.executable, "-c", FLOW, demo)[0] for _ in range(2))
    yield Row("The flow `pipeline` with nothing to do, on Prefect's own temporary server", f"{seconds:.3g} s")
    csv.write_csv(as_table(observed_stars(1000, 0.5)), folder / "stars.csv")
    yield row("`sgrdb predict`, 1000 stars", 5, "predict", folder / "stars.csv", "-o", folder / "out.csv")
    seconds = timed(lambda: sgrdb.predict(folder / "stars.csv"), 3)[0]
    yield Row("`sgrdb.predict`, the same stars, after a first call", f"{seconds:.3g} s")

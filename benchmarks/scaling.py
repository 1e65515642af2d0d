"""The crossmatch command, as its inputs grow tenfold."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.crossmatch import write_sky
from benchmarks.harness import SGRDB, Row, measured


def run(folder: Path) -> Iterator[Row]:
    seconds, memory, _ = measured(SGRDB, "crossmatch", *write_sky(folder, 10**7, False), "-o", folder / "out.parquet")
    yield Row("`sgrdb crossmatch`, 1,000,000 x 10,000,000", f"{seconds:.2f} s, {memory:.1f} GB")
    longer, memory, _ = measured(SGRDB, "crossmatch", *write_sky(folder, 10**8, False), "-o", folder / "out.parquet")
    met = memory <= 3 and longer <= 12 * seconds
    yield Row("Ten times the rows on both sides", f"{longer:.1f} s, {memory:.1f} GB", "", "3 GB; 12x the time", met)

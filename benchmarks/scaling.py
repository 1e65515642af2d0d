"""The crossmatch command and the gradient fit, as their inputs grow tenfold."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import gradient
from benchmarks.crossmatch import write_sky
from benchmarks.harness import SGRDB, Row, measured


def run(folder: Path) -> Iterator[Row]:
    seconds, memory, _ = measured(SGRDB, "crossmatch", *write_sky(folder, 10**7, False), "-o", folder / "out.parquet")
    yield Row("`sgrdb crossmatch`, 1,000,000 x 10,000,000", f"{seconds:.2f} s, {memory:.1f} GB")
    longer, memory, _ = measured(SGRDB, "crossmatch", *write_sky(folder, 10**8, False), "-o", folder / "out.parquet")
    met = memory <= 3 and longer <= 12 * seconds
    yield Row("Ten times the rows on both sides", f"{longer:.1f} s, {memory:.1f} GB", "", "3 GB; 12x the time", met)

    gradient.ours(10_000)  # compiles
    small, large = gradient.ours(10_000)[0], gradient.ours(100_000)[0]
    yield Row(
        "Gradient of 10,000 and of 100,000 stars", f"{small:.1f} s and {large:.0f} s", "", "linear", large <= 11 * small
    )

"""Gaia-like tables: `predict` on bright stars with all of phase space, and a project of faint ones with astrometry."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import sgrdb
from benchmarks.harness import SGRDB, Row, agree, measured, race, timed
from benchmarks.peers import plain_ensemble
from benchmarks.release import NAME, released
from benchmarks.stars import gaia_like
from benchmarks.survey import first_run

MILLION = 10**6


def write_stars(path: Path, rows: int, nearby_6d: bool) -> Path:
    with pq.ParquetWriter(path, gaia_like(100, 0, nearby_6d).schema, use_dictionary=False) as writer:
        for seed, first in enumerate(range(0, rows, MILLION)):
            writer.write_table(gaia_like(min(rows - first, MILLION), seed, nearby_6d), row_group_size=250_000)
    return path


def predict(folder: Path) -> Iterator[Row]:
    def on(rows: int, *sides: tuple[str, ...]) -> list[tuple[float, float, str]]:
        stars = write_stars(folder / "stars.parquet", rows, True)
        return [measured(*side, SGRDB, "predict", stars, "-o", folder / "out.parquet") for side in sides]

    on(1000, (), released(folder))  # compiles
    (ours, memory, _), (theirs, used, _) = on(MILLION, (), released(folder))
    peer = {f"{NAME} ({used:.1f} GB)": theirs}
    yield race("`sgrdb predict`, a million mostly nearby 6D stars", ours, peer, 2, f", {memory:.1f} GB")
    ((_, memory, _),) = on(10 * MILLION, ())
    yield Row("The memory for ten million of them", f"{memory:.1f} GB", "", "3 GB", memory <= 3)


def project(folder: Path) -> Iterator[Row]:
    folder.mkdir()
    (folder / "sgrdb.toml").write_text(
        '[sources.gaia]\nkind = "stars"\npath = "stars.parquet"\n[report]\nwrite = false\n'
    )
    stars = write_stars(folder / "stars.parquet", MILLION, False)
    plain, p_sgr = timed(lambda: plain_ensemble(stars))
    shorter, _ = first_run(folder)
    with sgrdb.connect(folder) as db:
        kept = db.sql("SELECT p_sgr IS NOT NULL AS kept FROM stars ORDER BY star").fetchnumpy()["kept"]
    print(f"The screen lost {np.sum(~kept[p_sgr > 0.5])} of {np.sum(p_sgr > 0.5)} probable stars")
    agree(kept[p_sgr > 0.5].mean() > 0.999, "the probable stars")
    yield race("A project of a million stars without velocities", shorter, {"plain torch": plain}, None)
    write_stars(stars, 10 * MILLION, False)
    seconds, memory = first_run(folder)
    row = race("Ten million of them", seconds, {"plain torch, scaled,": 10 * plain}, 10, f", {memory:.1f} GB")
    yield row._replace(target="10x; 3 GB", met=row.met and memory <= 3)


def run(folder: Path) -> Iterator[Row]:
    yield from project(folder / "project")
    yield from predict(folder)

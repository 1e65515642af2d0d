"""The waits of a first try: the real K giants, and a small table. Each side is a whole command."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from pyarrow import csv

import sgrdb
from benchmarks.harness import SGRDB, Row, agree, measured, race, timed
from benchmarks.release import NAME, python, released
from benchmarks.stars import observed_stars
from sgrdb.validation.mocks import as_table

SEGUE = Path(__file__).parents[2] / "shared" / "data" / "segue"
SETTINGS = f"""
[sources.kgiants]
kind = "spectra"
path = "{SEGUE}/kgiants_xue2014.mrt"
[sources.kgiants.columns]
ra = "RAdeg"
dec = "DEdeg"
vlos = "HRV"
vlos_error = "e_HRV"
distance = "Dis"
distance_error = "e_Dis"
mh = "FeH"
mh_error = "e_FeH"
[sources.gaia]
kind = "astrometry"
path = "{SEGUE}/gaia_dr2_kgiants.csv"
"""
FLOW = python("import sys; from sgrdb.flows.pipeline import pipeline; pipeline(sys.argv[1])")


def run(folder: Path) -> Iterator[Row]:
    sides = ("env", f"SGRDB_CACHE={folder / 'cache'}"), released(folder)
    if SEGUE.exists():
        yield from k_giants(folder / "kgiants", *sides)
    csv.write_csv(as_table(observed_stars(1000, 0.5)), stars := folder / "stars.csv")
    times = [
        [measured(*side, SGRDB, "predict", stars, "-o", folder / "out.csv")[0] for side in sides] for _ in range(4)
    ]
    ours, theirs = map(min, zip(*times, strict=True))
    yield race("`sgrdb predict`, 1000 stars", ours, {NAME: theirs}, 2)
    yield Row("`sgrdb.predict`, the same, after a first call", f"{timed(lambda: sgrdb.predict(stars), 3)[0]:.2g} s")


def k_giants(project: Path, now: tuple[str, ...], then: tuple[str, ...]) -> Iterator[Row]:
    def afresh(*command: str) -> float:
        shutil.rmtree(project, ignore_errors=True)
        project.mkdir()
        (project / "sgrdb.toml").write_text(SETTINGS)
        seconds = measured(*command, project)[0]
        with sgrdb.connect(project) as db:
            ((slope,),) = db.sql("SELECT slope FROM gradient WHERE model = 'paper' AND sample = 'all'").fetchall()
        agree(abs(slope - 0.378) < 0.01, "the paper's slope")
        return seconds

    first, *later = ([afresh(*side, SGRDB, "run", "-C") for side in (then, now)] for _ in range(3))
    theirs, ours = map(min, zip(*later, strict=True))
    yield race("`sgrdb run` on the 6036 real K giants, with the report", ours, {NAME: theirs}, 3)
    yield race("The same, as the first run on a machine", first[1], {NAME: first[0]}, 2)
    seconds = afresh(*now, *python("import sys, sgrdb; sgrdb.run(sys.argv[1])"))
    yield Row("The same, by `sgrdb.run`", f"{seconds:.3g} s")
    os.environ["PREFECT_HOME"] = str(project.with_name("prefect"))
    yield Row("The same, as a flow on Prefect's own temporary server", f"{afresh(*now, *FLOW):.3g} s")
    for *arguments, limit in (("status", 0.5), ("sql", "SELECT count(*) FROM members", 0.5), ("run", 2)):
        seconds = min(measured(*now, SGRDB, *arguments, "-C", project)[0] for _ in range(3))
        yield Row(
            f"`sgrdb {arguments[0]}` on that finished project", f"{seconds:.2g} s", "", f"{limit} s", seconds <= limit
        )
    seconds = measured(*now, SGRDB, "archive", "-C", project, "-o", project.with_suffix(".zip"))[0]
    yield Row("`sgrdb archive` of it", f"{seconds:.2g} s")

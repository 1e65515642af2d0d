"""The paper's whole job from local files, on mock surveys of the real size."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import sgrdb
from benchmarks.harness import SGRDB, Row, agree, installed, measured, race
from benchmarks.schemas import full_schemas
from sgrdb.mock.demo import write_demo


def keep_only_gradient(folder: Path, model: str) -> None:
    """Make a demo project run one model, with no mixture fit, report or table of the truth."""
    config = folder / "sgrdb.toml"
    settings = f'[stripping]\nmodel = "{model}"\nalso = []\n'
    settings += "[mixture]\nmin_stars = 1_000_000_000\n[report]\nwrite = false\n"
    config.write_text(config.read_text().replace('truth = "', '# truth = "') + settings)


def write_project(folder: Path, size: float) -> Path:
    write_demo(folder, size, 0.3, 0, full_schemas())
    keep_only_gradient(folder, "paper")
    return folder


def first_run(folder: Path) -> tuple[float, float]:
    """Seconds and GB, with nothing kept from an earlier run of the project."""
    shutil.rmtree(folder / ".sgrdb", ignore_errors=True)
    os.sync()  # or the run would share the machine with the writing of its inputs
    return measured(SGRDB, "run", "-C", folder)[:2]


def run(folder: Path) -> Iterator[Row]:
    tenth = write_project(folder / "tenth", 0.1)
    seconds, memory = min(first_run(tenth) for _ in range(2))  # the first one compiles
    yield Row("The paper's job at a tenth of the real size", f"{seconds:.0f} s, {memory:.1f} GB")
    yield whole_job(write_project(folder / "full", 1))


def whole_job(full: Path) -> Row:
    seconds, memory = min(first_run(full) for _ in range(2))  # so that both sides find the files in the page cache
    with sgrdb.connect(full) as db:
        rows = dict(db.sql("SELECT kind, sum(rows) / 1e6 FROM sources GROUP BY kind").fetchall())
        members, slope = db.sql(
            "SELECT (SELECT count(*) FROM members), slope FROM gradient WHERE sample = 'all'"
        ).fetchall()[0]
    peers: dict[str, float | None] = {"baseline script": None}
    if installed("agama"):
        best, used, output = measured(sys.executable, "-m", "benchmarks.baseline", full / "mock")
        count, found = map(float, output.split()[-2:])
        agree(
            abs(count / members - 1) < 0.03 and abs(found - slope) < 0.02,
            f"{count} members and {found}, against {members} and {slope}",
        )
        peers = {f"baseline script ({used:.0f} GB)": best}
    work = (
        "The paper's job: {spectra:.1f} million spectra, {distances:.1f} million distances, "
        "{astrometry:.0f} million Gaia rows"
    )
    row = race(work.format(**rows), seconds, peers, 8, f", {memory:.1f} GB")
    return row._replace(target="8x; 300 s; 4 GB", met=row.met and seconds <= 300 and memory <= 4)

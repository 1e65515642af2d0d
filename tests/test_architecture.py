"""The layers, the jobs' keys, and how jobs go through Dask."""

import ast
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from sgrdb.common.files import PACKAGE
from sgrdb.engine.cluster import DaskWorkers, dask_client
from sgrdb.engine.graph import Graph, Watcher
from sgrdb.engine.settings import Compute
from sgrdb.engine.store import Store
from sgrdb.flows.launch import status
from sgrdb.project.folder import Project
from tests.helpers import quick_run, run_here, source, stream_stars

LAYERS = """common io dynamics simulation fits networks engine project report pipeline mock calibration validation
training plots publishing flows"""
MODULES = [path for layer in LAYERS.split() for path in (PACKAGE / layer).glob("**/*.py")]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from ((node, f"{node.module}.{each.name}") for each in node.names)
        elif isinstance(node, ast.Import):
            yield from ((node, each.name) for each in node.names)


def test_imports_run_one_way_between_the_layers():
    order = LAYERS.split()
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(order)
    assert [path.name for path in PACKAGE.glob("*.py")] == ["__init__.py"]
    for path in MODULES:
        layer = path.relative_to(PACKAGE).parts[0]
        for node, name in imports(path):
            top, _, rest = name.partition(".")
            assert node.col_offset == 0, f"{path} imports {name} within a block: use `lazy import`"
            assert top != "prefect" or layer == "flows", path
            assert not name.startswith(("prefect.server", "prefect._")) and "._" not in name, (path, name)
            if top == "sgrdb" and layer != "flows":
                assert order.index(rest.partition(".")[0]) <= order.index(layer), (path, name)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    quick_run(folder, source(folder, "mine", "spectra", stream_stars(20)))
    return folder


def status_by(package, folder, before="pass"):
    """The last line of `sgrdb status`, by the sgrdb in that folder, and the modules that it loaded."""
    script = (
        f"import sys; {before}; from sgrdb.flows.launch import status, Project; "
        f"print(status(Project({str(folder)!r})).splitlines()[-1]); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=package, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_status_loads_no_heavy_library(finished):
    said, loaded = status_by(PACKAGE.parent, finished)
    assert said == "Everything is up to date."
    assert not {"numpy", "pyarrow", "duckdb", "prefect", "distributed", "matplotlib"} & set(loaded.split())


@pytest.mark.parametrize(
    ("file", "old", "new", "pending"),
    [
        ("sql/published/stars.sql", "Right ascension", "The right ascension", "publishing"),
        ("report/report.html.jinja", "<body>", "<body><p>Hello", "publishing"),
        ("sql/membership.sql", "-- The stars", "-- Reworded. The stars", None),
        ("dynamics/settings.py", "Monte Carlo draws", "Draws", None),
        ("dynamics/orbits.py", "One row a star.", "A row for each star.", None),
        ("pipeline/orbits.py", "settings = run.settings", "settings = (run.settings)\n    assert settings", None),
        ("sql/membership.sql", "distance > $min", "distance >= $min", "membership (mine)"),
        ("dynamics/frames.py", "KM_S = 4.74", "KM_S = 4.75", "orbits (mine)"),
        ("fits/mixture/momenta.py", "(count - 1)", "count", "momenta (mine)"),
    ],
)
def test_an_edit_outdates_what_it_can_change_and_no_more(finished, tmp_path, file, old, new, pending):
    shutil.copytree(PACKAGE, tmp_path / "sgrdb", ignore=shutil.ignore_patterns("*.pyc"))
    path = tmp_path / "sgrdb" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert status_by(tmp_path, finished)[0].startswith(f"Out of date: {pending}" if pending else "Everything is up")


@pytest.mark.parametrize(("library", "pending"), [("numba", "orbits"), ("torch", "stripping"), ("rich", None)])
def test_a_librarys_version_outdates_the_jobs_that_compute_with_it(finished, library, pending):
    upgrade = (
        f"from importlib import metadata as m; v = m.version; m.version = lambda n: v(n) + '1' * (n == '{library}')"
    )
    said = status_by(PACKAGE.parent, finished, upgrade)[0]
    assert said.startswith(f"Out of date: {pending}" if pending else "Everything is up")


def test_a_readme_beside_a_table_is_part_of_its_input(tmp_path):
    stars = stream_stars(5)[["ra", "dec", "vlos", "distance", "pmra", "pmdec"]]
    stars = stars.assign(**{f"{name}_error": 0.1 for name in stars.columns[2:]})
    (tmp_path / "t.dat").write_text("".join(f"{''.join(f'{v:12.6f}' for v in row)}\n" for row in stars.values))
    rule, units = "-" * 80, ["deg", "deg", "km/s", "kpc", *["mas/yr"] * 2, "km/s", "kpc", *["mas/yr"] * 2]
    fields = [
        f" {12 * i + 1:3}-{12 * i + 12:3}  F12.6  {unit:8} {name:16} A column"
        for i, (name, unit) in enumerate(zip(stars, units, strict=True))
    ]
    lines = ["Byte-by-byte Description of file: t.dat", rule, "   Bytes Format Units Label Explanations", rule]
    (tmp_path / "ReadMe").write_text(readme := "\n".join([*lines, *fields, rule, ""]))
    quick_run(tmp_path, {"mine": {"kind": "spectra", "path": "t.dat"}})
    (tmp_path / "ReadMe").write_text(readme.replace("km/s", "m/s "))
    assert "Out of date: ingest (mine)" in status(Project(tmp_path))
    assert ("orbits", "mine") in run_here(tmp_path)


@pytest.mark.acceptance
def test_a_local_cluster_starts_with_all_its_workers(tmp_path):
    for _ in range(20):
        with dask_client(Compute(workers=3), tmp_path) as client:
            assert len(client.nthreads()) == 3


def timed(folder, name, earlier=None):
    assert earlier is None or earlier.path.exists()
    while not (folder.parents[1] / "go").exists():
        time.sleep(0.01)
    time.sleep(0.05)
    (folder / "rows.parquet").touch()
    return {"ended": time.time()}


def test_a_partition_goes_all_the_way_without_waiting_for_the_others(tmp_path):
    with ExitStack() as resources:
        graph = Graph(Store(tmp_path), DaskWorkers(Compute(workers=1), tmp_path / "dask", resources), Watcher())
        steps = [[graph.job(timed)(f"first {part}") for part in range(8)]]
        for name in ("second", "third"):
            graph.dispatch()
            steps.append([graph.job(timed)(name, job.rows) for job in steps[-1]])
        graph.dispatch()
        client = graph.workers.connect().result()
        while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) < 24:
            time.sleep(0.01)
        (tmp_path / "go").touch()
        assert steps[2][0].facts["ended"] < steps[0][-1].facts["ended"] < steps[2][-1].facts["ended"]

"""Journal tables, citations, the archive, and the way from a notebook."""

import io
import json
import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import sgrdb
from sgrdb.common.files import MODELS
from sgrdb.io.tables.export import write_table
from sgrdb.io.tables.typed import with_units
from sgrdb.project.folder import Project
from sgrdb.publishing.citations import bibtex, for_a_paper
from tests.helpers import (
    ROOT,
    SGRDB,
    assert_same_tables,
    command,
    kgiant_sources,
    query,
    quick_run,
    run_here,
    source,
    stream_stars,
    write_project,
)


def assert_reads_back(table, path):
    back = Table.read(path, format="ascii.mrt")
    assert back.colnames == table.column_names
    for name, column in zip(back.colnames, table.columns, strict=True):
        read = back[name].astype("f4") if column.type == pa.float32() else back[name]
        assert read.tolist() == column.to_pylist(), name
    return back


def test_astropy_reads_a_machine_readable_table_back_equal(demo, tmp_path):
    rows = "SELECT * EXCLUDE (ts_posterior) FROM members ORDER BY star LIMIT 40"
    command("sql", "-C", demo, rows, "-o", path := tmp_path / "members.mrt")
    with sgrdb.connect(demo) as db:
        back = assert_reads_back(db.sql(rows).to_arrow_table(), path)
    assert (
        back["pmra"].unit == "mas/yr"
        and back["ts"].unit == "kpc s/km"
        and "Gaia source" in back["source_id"].description
    )
    refused = command("sql", "-C", demo, "FROM members", "-o", tmp_path / "all.mrt", ok=False).stderr
    assert "'ts_posterior' holds arrays" in refused and not (tmp_path / "all.mrt").exists()


@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(-(2**63) + 1, 2**63 - 1),
            st.none() | st.floats(-1e30, 1e30).filter(lambda x: x == 0 or abs(x) > 1e-90),
            st.none() | st.integers(-9999, 9999).map(lambda n: n / 100),
            st.none() | st.from_regex(r"[a-z|#]([ -~]{0,8}[a-z])?", fullmatch=True),
            st.none() | st.booleans(),
        ),
        min_size=1,
        max_size=5,
    )
)
def test_any_values_survive_a_machine_readable_table(tmp_path, rows):
    kinds = {"id": pa.int64(), "x": pa.float64(), "y": pa.float64(), "name": pa.string(), "flag": pa.bool_()}
    table = pa.table(list(map(list, zip(*rows, strict=True))), schema=pa.schema(kinds))
    table = table.add_column(0, "row", pa.array(range(len(rows))))
    write_table(table, tmp_path / "any.mrt")
    assert_reads_back(table, tmp_path / "any.mrt")


def test_latex_keeps_text_as_text(tmp_path):
    table = pa.table({"a_b": [r"\input{/etc/x} & 5%", None], "id": [2**62 + 1, -3], "v": [1.5e-7, None]})
    write_table(with_units(table, {"v": "km/s"}), tmp_path / "t.tex")
    text = (tmp_path / "t.tex").read_text()
    assert r"\textbackslash{}input\{/etc/x\} \& 5\% & $4611686018427387905$ & $1.5 \times 10^{-7}$" in text
    assert r"a\_b & id & v" in text and r"\mathrm{km\,s^{-1}}" in text and r"\ldots & $-3$ & \ldots" in text


def test_cite_names_just_what_the_run_used(demo):
    run = Project(demo).run()
    text = " ".join(command("cite", "-C", demo).stdout.split())
    assert f"{sgrdb.read_gradient(demo).slope:.3f} \\pm" in text and "MOCK" in text
    cited = set(",".join(re.findall(r"cite[pt]?\{(.*?)\}", text)).split(","))
    assert cited == set(re.findall(r"@\w+\{(\w+),", text)) and "Phan2019" in cited
    assert "Yanny2009" not in cited
    run["settings"]["mock"] = False
    assert "Yanny2009" in bibtex(run) and "Gaia2021" in bibtex(run) and "Gaia2023" not in bibtex(run)
    run["settings"]["sources"]["segue"]["credit"] = ""
    assert "cite them yourself: segue" in for_a_paper(run) and "Yanny2009" not in bibtex(run)


def test_a_run_repeats_from_its_archive_and_its_inputs(tmp_path):
    first, second, path = tmp_path / "first", tmp_path / "second", tmp_path / "run.zip"
    sources = source(first, "mine", "spectra", stream_stars(40))
    (MODELS / "paper").copy(first / "own")
    quick_run(first, sources, stripping={"also": ["own"]})
    command("archive", "-C", first, "-o", path)
    with zipfile.ZipFile(path) as archive:
        archive.extractall(second)
        assert pq.read_table(io.BytesIO(archive.read("results/tables/stars.parquet"))).num_rows == 40
    (row,) = json.loads((second / "inputs.json").read_text())
    (first / row["address"]).copy(second / row["address"])
    run_here(second)
    assert_same_tables(first, second, ("stars", "stream", "stripping_times", "sources", "funnel"))
    assert f"numpy=={np.__version__}" in (second / "requirements.txt").read_text().split()
    assert "name a new file" in command("archive", "-C", first, "-o", path, ok=False).stderr
    source(first, "mine", "spectra", stream_stars(41))
    assert "no longer the last run's" in command("archive", "-C", first, "-o", tmp_path / "b.zip", ok=False).stderr


def test_fits_show_in_a_notebook_and_go_to_arviz(demo):
    import arviz

    fit, mixture = sgrdb.read_gradient(demo), sgrdb.read_mixture(demo)
    assert f"{fit.slope:.3f} ± {fit.slope_error:.3f}" in fit._repr_html_() and "<td>sgr</td>" in mixture._repr_html_()
    assert float(arviz.ess(fit.to_arviz())["slope"]) == pytest.approx(fit.ess, rel=0.4)
    ly = query(demo, "SELECT ly FROM mixture WHERE component = 'sgr'").ly[0]
    assert float(mixture.to_arviz().posterior["ly"].sel(component="sgr").median()) == pytest.approx(ly, rel=1e-3)
    with pytest.raises(sgrdb.SgrdbError, match=r"no sgrdb\.toml"):
        sgrdb.run(demo / "figures")


@pytest.mark.acceptance
def test_the_tutorial_runs(tmp_path, monkeypatch):
    """With copies of the catalogues in place of their archives."""
    import nbclient
    import nbformat

    write_project(tmp_path / "kgiants", kgiant_sources())
    monkeypatch.setenv("PATH", f"{Path(SGRDB).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbclient.execute(nbformat.read(ROOT / "docs/tutorial.ipynb", 4), cwd=tmp_path, timeout=600)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in each for each in shown) and any("Fit of" in each.get("text/html", "") for each in shown)
    assert len(Table.read(tmp_path / "old_wrap.mrt", format="ascii.mrt")) > 50
    assert "6,036 rows" in (tmp_path / "methods.tex").read_text() and zipfile.is_zipfile(tmp_path / "run.zip")

"""The screen, and `predict` in batches."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import sgrdb
from benchmarks.stars import gaia_like
from sgrdb.common.files import MODELS
from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.settings import Draws
from sgrdb.flows.cli import cli
from sgrdb.io.tables.arrays import in_batches
from sgrdb.networks.examples import observed_anyhow
from sgrdb.networks.model import find_model
from sgrdb.pipeline import prediction, stripping_times
from tests.helpers import assert_same_tables, funnel, observed_stream, query, quick_run, real_sources, shared
from tools.stream import MEMBER_COLUMNS


def lost_to_the_screen(stars):
    """Of the stars that would be probable even with a prior ten times the card's; and how many those are."""
    model = find_model("ensemble")
    probable = model.infer(stars, Draws(), shares=True)["p_sgr"].to_numpy() > 1 / 11
    return model.rules_out(stars[probable], stripping_times._SCREEN_ODDS).mean(), probable.sum()


def test_the_screen_keeps_the_probable_stars_of_simulations_that_it_never_saw():
    true = Observations.from_table(pq.read_table(MODELS / "test_stars.parquet")).values
    lost, count = lost_to_the_screen(observed_anyhow(np.tile(true, (25, 1)), np.random.default_rng(0)))
    assert lost < 0.001 and count > 10_000


@pytest.mark.parametrize("name", ["rrlyrae", "lamost", "members"])
def test_the_screen_keeps_the_probable_stars_of_real_catalogues(name):
    sources = real_sources() | {"members": {"path": shared("sgr-members/sgr_members.csv"), "columns": MEMBER_COLUMNS}}
    rows = prediction.staged_rows(sources[name]["path"], columns=sources[name]["columns"])
    lost, count = lost_to_the_screen(Observations.from_table(rows.filter(rows["reason"].is_null())))
    print(name, lost, count)
    assert lost < 0.001 and count > 50


def test_the_screen_hardly_changes_what_predict_gives():
    stars, model = Observations.from_table(gaia_like(20_000)), find_model("ensemble")
    quick, full = (model.infer(stars, Draws(), shares).to_pandas() for shares in (False, True))
    assert (quick.p_sgr == 0).mean() > 0.8 and (full.p_sgr > 0).all()
    assert quick.p_sgr.values == pytest.approx(full.p_sgr.values, abs=1e-4)
    same = quick.is_outlier == full.is_outlier
    assert same.mean() > 0.9998 and quick.observables.equals(full.observables)
    assert quick.ts[same].values == pytest.approx(full.ts[same].values, abs=1e-5, nan_ok=True)


def test_a_screened_survey_has_the_same_stream_and_share_whatever_its_partitions(tmp_path, monkeypatch):
    sgr = pa.Table.from_pandas(observed_stream(300).filter(regex="^(ra|dec|pm)"))
    pq.write_table(
        pa.concat_tables([gaia_like(30_000), sgr], promote_options="default"), path := tmp_path / "g.parquet"
    )
    sources = {"gaia": {"kind": "stars", "path": path}}
    quick_run(whole := tmp_path / "whole", sources)
    monkeypatch.setattr(stripping_times, "_UNSCREENED", 3000)
    quick_run(screened := tmp_path / "screened", sources)
    quick_run(tmp_path / "parts", sources, compute={"partition_rows": 300})
    assert_same_tables(screened, tmp_path / "parts", ("stars", "stream", "surveys", "funnel"))

    left = funnel(screened, "gaia")
    assert "ensemble: screen" not in funnel(whole, "gaia") and left["ensemble: screen"] < 0.2 * left["read"]
    assert query(screened, "SELECT count(p_sgr) AS n FROM stars").n[0] == left["ensemble: screen"]
    before, after = (query(each, "FROM surveys").iloc[0] for each in (whole, screened))
    assert abs(after.sgr_share - before.sgr_share) < before.sgr_share_error < after.sgr_share_error
    sure = query(whole, "SELECT star FROM stream WHERE p_sgr > 0.6").star
    assert len(sure) > 150 and sure.isin(query(screened, "FROM stream").star).all()


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(1, 12))
def test_batches_keep_every_row_in_order(sizes, rows):
    tables = [pa.table({"n": part}) for part in np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])]
    batches = list(in_batches(tables, rows))
    assert pa.concat_tables(batches)["n"].to_pylist() == list(range(sum(sizes)))
    assert all(len(batch) == rows for batch in batches[:-1]) and bool(sum(sizes)) <= len(batches[-1]) <= rows


@pytest.mark.parametrize("ending", ["csv", "parquet", "fits"])
def test_predict_gives_the_same_in_any_batches(tmp_path, monkeypatch, ending):
    stars = observed_stream(50).assign(note=[None] * 49 + ["=last"])
    stars.loc[:19, "vlos"] = np.nan
    stars.to_csv(path := tmp_path / "in.csv", index=False)
    said = []
    for rows in (1000, 16):
        monkeypatch.setattr(prediction, "_ROWS", rows)
        done = CliRunner().invoke(cli, ["predict", str(path), "-o", str(tmp_path / f"{rows}.{ending}")])
        said.append(done.output.splitlines()[-1].rpartition(":")[0])
    assert said[0] == said[1] and said[0].startswith("50 rows") and "20 have no orbit" in said[0]
    one, many = (sgrdb.crossmatch(tmp_path / f"{rows}.{ending}", stars[["ra", "dec"]]) for rows in (1000, 16))
    pd.testing.assert_frame_equal(one.to_pandas(), many.to_pandas(), rtol=1e-4, atol=1e-5)
    assert len(many) == 50

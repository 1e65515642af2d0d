import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import sgrdb
from benchmarks.peers import plain_network
from sgrdb.common.exponential import exp32, exp64
from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.frames import to_observables
from sgrdb.dynamics.settings import Draws
from sgrdb.fits.posterior import PASSAGES, TIMES
from sgrdb.networks import backends
from sgrdb.networks.model import find_model
from sgrdb.networks.muon import Muon
from sgrdb.simulation.parameters import SUN
from sgrdb.simulation.sample import stream_sample
from sgrdb.simulation.snapshot import LAYOUT
from tests.helpers import command, stream_stars


def test_paper_inference_is_equations_6_and_7():
    stars, model = Observations.from_table(pa.Table.from_pandas(stream_stars(5))), find_model("paper")
    drawn = np.concatenate([np.repeat(stars.values[:, None, :2], 100, axis=1), stars.draw(100, 0)], axis=2)
    with torch.no_grad():
        mean, s = plain_network(model)(torch.tensor(drawn, dtype=torch.float32)).numpy().T
    found = model.infer(stars, Draws())
    assert found["ts"].to_numpy() == pytest.approx(mean.mean(axis=0), abs=1e-5)
    assert found["ts_error"].to_numpy() ** 2 == pytest.approx(
        np.exp(s.clip(-9.2, 2.2)).mean(axis=0) + mean.var(axis=0, ddof=1), rel=1e-4
    )


@pytest.mark.parametrize("name", ["ensemble", "paper"])
def test_the_processors_answers_are_torchs(name, monkeypatch):
    stars = Observations.from_table(pa.Table.from_pandas(stream_stars(40)))
    ours = find_model(name).infer(stars, Draws()).to_pandas().select_dtypes(float)
    monkeypatch.setattr(backends, "NumpyBackend", backends.TorchBackend)
    theirs = find_model(name).infer(stars, Draws()).to_pandas().select_dtypes(float)
    assert not ours.equals(theirs) and ours.values == pytest.approx(theirs.values, abs=1e-4, nan_ok=True)


@given(st.floats(-60, 60))
def test_the_vectorised_exponentials_are_numpys(x):
    assert exp64(x) == pytest.approx(np.exp(x), rel=1e-13)
    assert exp32(np.float32(x)) == pytest.approx(np.exp(float(np.float32(x))), rel=1e-7 * (4 + abs(x)))


def test_predict_loads_neither_torch_nor_jax(tmp_path):
    stream_stars(3).to_csv(tmp_path / "in.csv")
    script = "import sys, sgrdb; sgrdb.predict('in.csv', settings={'compute': {'device': 'cpu'}}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "numba" in loaded and not {"torch", "jax"} & set(loaded)


def test_muon_steps_as_torchs_does():
    torch.manual_seed(0)
    stack = torch.randn(2, 12, 12)
    singles = [matrix.clone() for matrix in stack]
    ours, theirs = Muon([stack], 0.1), torch.optim.Muon(singles, 0.1, weight_decay=0.01)
    for _ in range(3):
        stack.grad = torch.randn(2, 12, 12)
        singles[0].grad, singles[1].grad = stack.grad.clone()
        ours.step(), theirs.step()
    assert stack.numpy() == pytest.approx(torch.stack(singles).numpy(), abs=0.01)  # theirs is in bfloat16


@given(st.integers(0, 10**6))
def test_a_posteriors_summaries_are_those_of_its_samples(seed):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(np.full(49, 0.3))[None]
    cells = np.repeat(np.arange(49), np.rint(probabilities[0] * 300_000).astype(int))
    samples = rng.uniform(TIMES.low[cells], TIMES.high[cells])
    assert np.ravel(TIMES.moments(probabilities)) == pytest.approx([samples.mean(), samples.std()], abs=0.002)
    (p16,) = TIMES.percentiles(probabilities, 0.16)[0]
    assert np.mean(samples < p16) <= 0.162 and np.mean(samples <= p16) >= 0.158
    assert TIMES.populations(probabilities)[0][0] == pytest.approx(
        np.histogram(samples, [-3, -1.75, -0.5, 0, 1])[0] / len(samples), abs=0.001
    )


def test_the_ensemble_recovers_times_in_a_simulation_outside_its_suite():
    sample, rows = stream_sample(), slice(None, None, 10)
    table = pd.DataFrame(
        to_observables(sample["xv"][rows], SUN), columns=["ra", "dec", "distance", "pmra", "pmdec", "vlos"]
    )
    found, truth = sgrdb.predict(table), sample["Tstrip"][rows]
    assert np.mean((found.ts - truth) ** 2) < 0.03 and found.is_outlier.mean() < 0.02
    assert found[list(PASSAGES)].sum(axis=1).values == pytest.approx(1, abs=1e-5)
    assert found.p_bound[truth == 0].mean() > 0.85 and found.p_sgr.median() > 0.9


def test_no_seam_at_ra_zero_and_no_confidence_off_the_stream():
    star = {"dec": -12.0, "distance": 24, "pmra": -1.5, "pmdec": -3.0, "vlos": -80}
    found = sgrdb.predict(
        pd.DataFrame(
            [star | {"ra": 359.9999}, star | {"ra": 0.0001}, star | {"ra": 90, "dec": -70, "distance": 2, "pmra": 90}]
        )
    )
    assert found.ts[0] == pytest.approx(found.ts[1], abs=1e-3)
    assert found.is_outlier.tolist() == [False, False, True] and found.p_sgr[2] < 0.01
    assert found.reason[2] == "outlier" and found.filter(regex="^(ts|energy|passage|arm|p_first)").iloc[2].isna().all()


def test_predict_returns_every_row_in_order_with_its_own_columns(tmp_path):
    stars = stream_stars(6).rename(columns={"vlos": "HRV"}).assign(ts="mine")
    stars.loc[1, "HRV"], stars.loc[3, "dec"], stars.loc[4, "pmra_error"] = -9999, 100, -1
    stars.to_csv(tmp_path / "in.csv", index=False, sep=";")
    command("predict", "in.csv", "-o", "out.ecsv", "--column", "vlos=HRV", "--model", "paper-noisy", cwd=tmp_path)
    found = Table.read(tmp_path / "out.ecsv")
    assert found["source_id"].tolist() == stars.source_id.tolist() and set(found["ts_input"]) == {"mine"}
    assert found["reason"].tolist() == [None, "vlos", None, "position", "proper_motion", None]
    assert found["ts"].mask.tolist() == (~found["reason"].mask).tolist() and found["ts"].unit.to(
        "Gyr"
    ) == pytest.approx(0.9778, abs=1e-4)
    assert len(sgrdb.predict(Table.from_pandas(stream_stars(3))[:0])) == 0


def test_training_from_the_published_layout(tmp_path):
    sample = stream_sample()
    rows = np.column_stack(
        [
            sample["xv"],
            to_observables(sample["xv"], SUN),
            np.zeros((len(sample["xv"]), 3)),
            sample["Tstrip"],
            sample["weight"],
        ]
    )
    np.savetxt(tmp_path / "stars.txt", rows, fmt="%.5f", header="a header that names nothing")
    command("train", "--simulation", tmp_path / "stars.txt", "-o", tmp_path / "paper", "--epochs", 15)
    card = json.loads((tmp_path / "paper" / "card.json").read_text())
    assert card["metrics"]["mse"] < 0.25 * 0.45 and card["earliest_stripping"] == pytest.approx(
        sample["Tstrip"].min(), abs=1e-4
    )
    assert sgrdb.predict(stream_stars(2), tmp_path / "paper")[["model", "simulation"]].values[0].tolist() == [
        "./paper",
        "stars.txt",
    ]
    (tmp_path / "paper" / "weights.safetensors").write_bytes(b"damaged")
    with pytest.raises(sgrdb.SgrdbError, match="not the file that its card describes"):
        sgrdb.predict(stream_stars(2), tmp_path / "paper")
    np.savetxt(tmp_path / "short.txt", rows[:9, :9])
    assert (
        f"has {len(LAYOUT)}"
        in command("train", "--simulation", tmp_path / "short.txt", "-o", tmp_path / "x", ok=False).stderr
    )

"""The choice of a GPU. The cards here are pretended; one that is not there fails as one without kernels would."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
import torch

import sgrdb
from sgrdb.networks import devices
from tests.helpers import stream_stars


@pytest.fixture
def broken_card(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("this machine has a card that works")
    devices._working.cache_clear()
    monkeypatch.setattr(devices, "_has_cuda", lambda: True)
    yield
    devices._working.cache_clear()


def test_a_card_that_cannot_run_gives_way_to_the_processor(broken_card, capfd):
    stars = stream_stars(5)
    expected = sgrdb.predict(stars, settings={"compute": {"device": "cpu"}})
    assert "GPU" not in capfd.readouterr().err
    assert sgrdb.predict(stars).equals(expected) and capfd.readouterr().err.count("processor is used instead") == 1
    with pytest.raises(sgrdb.SgrdbError, match=r"cuda:0 cannot run.*\[compute\] device"):
        sgrdb.predict(stars, settings={"compute": {"device": "cuda"}})


def test_each_process_takes_its_own_card(fresh_downloads):
    script = "from sgrdb.networks.devices import _place; print(_place()[0], flush=True); input()"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with ExitStack() as stack:
        workers = [stack.enter_context(subprocess.Popen([sys.executable, "-c", script], **options)) for _ in range(2)]
        assert sorted(int(worker.stdout.readline()) for worker in workers) == [0, 1]

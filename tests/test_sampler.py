"""The chains and their diagnostics, against posteriors that are known in closed form."""

from pathlib import Path

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpyro import diagnostics
from scipy import stats

from sgrdb.common.digests import file_digest
from sgrdb.fits.convergence import effective_size, r_hat
from sgrdb.fits.sampler import Sampler
from sgrdb.fits.traced import Model

# Waiting times of three kinds, each with a rate whose posterior is a gamma distribution.
RATES = Model(
    file_digest(Path(__file__)),
    lambda: {"rates": numpyro.sample("rates", dist.Gamma(np.full(3, 2.0), 1))},
    lambda p, stars: p["rates"].__array_namespace__().log(rate := p["rates"] @ stars["kind"]) - rate * stars["wait"],
)


def chance_of(draws, kind, wait):
    exact = stats.gamma(2 + np.bincount(kind), scale=1 / (1 + np.bincount(kind, wait)))
    return stats.kstest(exact.cdf(draws["rates"][:, ::5]).ravel(), "uniform").pvalue


@pytest.fixture
def waits():
    """So many that the chains follow a guide. One kind is rare."""
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 8000, p=[0.9, 0.099, 0.001])
    return kind, rng.exponential(1 + kind)


def sampled(kind, wait):
    stars = {"wait": wait, "kind": np.eye(3)[:, kind]}
    return Sampler(RATES, "rates").sample(stars, [{"rates": np.ones(3)}], 0, 100, 600)


def test_guided_chains_draw_from_the_whole_samples_posterior(waits):
    posterior = sampled(*waits)
    assert posterior.diagnostics["status"] == "ok" and chance_of(posterior.draws, *waits) > 0.01


def test_a_wrong_guide_leaves_the_posterior_as_it_is(waits, monkeypatch):
    guide = Sampler._guide

    def misled(corrected):
        def wrong(self, stars, *others):
            shifted = guide(self, stars | {"wait": stars["wait"] * (1 + 0.008 * stars["kind"][0])}, *others)
            return shifted | ({"whole": guide(self, stars, *others)["whole"]} if corrected else {})

        monkeypatch.setattr(Sampler, "_guide", wrong)
        return chance_of(sampled(*waits).draws, *waits)

    assert misled(corrected=True) > 0.01 and misled(corrected=False) < 1e-6


@given(st.integers(0, 2**32), st.integers(150, 600), st.floats(-0.3, 0.9))
def test_the_diagnostics_are_numpyros(seed, length, memory):
    chains = np.random.default_rng(seed).normal(size=(4, length, 2))
    for k in range(1, length):
        chains[:, k] += memory * chains[:, k - 1]
    assert r_hat(chains) == pytest.approx(diagnostics.split_gelman_rubin(chains))
    assert effective_size(chains) == pytest.approx(
        diagnostics.effective_sample_size(chains), rel=0.15
    )  # it refines the tail

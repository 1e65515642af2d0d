import jax
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from sgrdb.fits import paper
from sgrdb.fits.gradient import paper_gradient
from sgrdb.fits.limits import limits_of
from sgrdb.fits.posterior import TIMES
from sgrdb.fits.problem import Measured, Problem
from sgrdb.fits.scatter import GAUSSIAN, standardised
from sgrdb.fits.settings import Request, Sampling


def members(count):
    rng = np.random.default_rng(count)
    passage = rng.choice(3, count, p=[0.35, 0.45, 0.2])
    true = rng.normal(np.array([-2.3, -1.05, -0.1])[passage], np.array([0.12, 0.15, 0.05])[passage])
    ts_error, mh_error = rng.uniform(0.03, 0.3, count), rng.uniform(0.05, 0.2, count)
    return rng.normal(true, ts_error), ts_error, rng.normal(-0.77 + 0.3 * true, np.hypot(0.36, mh_error)), mh_error


def test_the_papers_likelihood_is_the_integral_over_the_latent_time():
    p = {
        "slope": 0.3,
        "intercept": -0.8,
        "scatter": 0.3,
        "weights": np.array([0.3, 0.5, 0.2]),
        "means": np.array([-2.3, -1, -0.1]),
        "widths": np.array([0.1, 0.2, 0.05]),
    }
    ts, ts_error, mh, mh_error = members(20)
    true = np.linspace(-4, 1, 20_001)[:, None]
    density = stats.norm.pdf(true, p["means"], p["widths"]) @ p["weights"]
    joint = (
        density[:, None]
        * stats.norm.pdf(ts, true, ts_error)
        * stats.norm.pdf(mh, -0.8 + 0.3 * true, np.hypot(0.3, mh_error))
    )
    with jax.enable_x64(True):
        ours = np.asarray(
            paper.log_likelihood(p, {"ts": ts, "ts_variance": ts_error**2, "mh": mh, "mh_variance": mh_error**2})
        )
    assert ours == pytest.approx(np.log(integrate.trapezoid(joint, true[:, 0], axis=0)), abs=1e-8)


def test_an_injected_line_comes_back_and_a_bad_fit_gives_no_slope():
    stars = pa.table(members(1500), names=["ts", "ts_error", "mh", "mh_error"])
    stars = stars.append_column("survey", pa.repeat("mock", len(stars)))
    fit = paper_gradient(stars, Request())
    for name, truth in {"slope": 0.3, "intercept": -0.77, "scatter": 0.36}.items():
        assert abs(fit.facts[name] - truth) < 3 * fit.facts[f"{name}_error"] < 0.07
    assert fit.draws["slope"].dtype == np.float64 and fit.facts["status"] == "ok"
    short = paper_gradient(stars, Request(sampling=Sampling(warmup=1, samples=4))).facts
    assert short["status"] == "not converged" and "slope" not in short


def test_the_ensembles_fit_undoes_the_cut_the_field_and_a_zero_point():
    """Exact posteriors of a toy observable, for a population that is not the prior."""
    rng, count, centres = np.random.default_rng(0), 9000, (TIMES.low + TIMES.high) / 2
    prior = np.exp(-(((centres[:, None] - [-2.3, -1.1]) / 0.15) ** 2)).sum(axis=1) + 2.0 * (centres == 0) + 1e-6
    population = prior * np.where(centres < -1.75, 0.4, 1)
    ts, is_field, survey = (
        rng.choice(centres, count, p=population / population.sum()),
        rng.random(count) < 0.1,
        rng.integers(2, size=count),
    )
    seen = np.where(is_field, rng.normal(-1, 1.5, count), rng.normal(ts, 0.35))
    weights = prior / prior.sum() * stats.norm.pdf(seen[:, None], centres, 0.35)
    odds = 0.1 * stats.norm.pdf(seen, -1, 1.5) / weights.sum(axis=1)
    mh = np.where(is_field, rng.normal(-1.5, 0.45, count), rng.normal(-0.7 + 0.3 * ts, 0.36)) + rng.normal(
        0.1 * survey - 0.05, 0.1
    )
    kept = mh < -0.5
    limits = np.full(kept.sum(), -np.inf), np.full(kept.sum(), -0.5)
    problem = Problem(Measured(mh[kept], np.full(kept.sum(), 0.1), *limits, survey[kept], np.array(["a", "b"])), TIMES)
    data = problem.stars((weights / weights.sum(axis=1, keepdims=True))[kept], odds[kept])
    best = problem.sampler.best(data, problem.starts)
    found = problem.unit * best["slope"], problem.moments(best)[0][0], problem.unit * np.diff(best["zero_points"])[0]
    assert found == pytest.approx((0.3, -0.7, 0.1), abs=0.035)
    assert np.polyfit(ts[kept & ~is_field], mh[kept & ~is_field], 1)[0] < 0.25  # what ignoring the cut would give


@given(st.floats(-0.7, 0.7), st.floats(0.02, 2))
def test_the_scatter_is_a_distribution_of_mean_0_and_variance_1(skew, taper):
    shape, x = standardised(np.array(skew), np.array(taper)), np.linspace(-40, 40, 40_001)
    moments = [integrate.trapezoid(shape.density(x) * x**power, x) for power in range(3)]
    assert moments == pytest.approx([1, 0, 1], abs=0.003)
    assert integrate.cumulative_trapezoid(shape.density(x), x, initial=0) == pytest.approx(shape.cdf(x), abs=1e-4)


def test_the_scatter_can_be_gaussian():
    x = np.linspace(-5, 5, 101)
    assert standardised(np.array(0.0), np.array(GAUSSIAN)).cdf(x) == pytest.approx(stats.norm.cdf(x), abs=0.0015)


@pytest.mark.parametrize("decimals", [2, 6])
def test_a_cut_is_noticed_and_a_tail_seldom_is(decimals):
    rng, alarms = np.random.default_rng(0), []
    for count in np.geomspace(300, 20_000, 40).astype(int):
        whole = rng.normal(-1.2, 0.45, count).round(decimals)
        assert limits_of(whole[whole < -1])[1] == pytest.approx(-1, abs=0.03)
        assert limits_of(whole[whole > -1.5])[0] == pytest.approx(-1.5, abs=0.03)
        leaky = np.log10(rng.exponential(size=count)).round(decimals)
        alarms += [*np.isfinite(limits_of(whole)), *np.isfinite(limits_of(leaky))]
    assert np.mean(alarms) < 0.05
    assert limits_of(rng.uniform(-2, -0.3, 1000) + rng.normal(0, 0.1, 1000)) == (-np.inf, np.inf)  # a blurred edge

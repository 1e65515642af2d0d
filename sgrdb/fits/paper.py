"""The paper's hierarchical fit: three Gaussians in true stripping time, and [M/H] linear in it.

Given its component, a star's measured time and metallicity are jointly Gaussian, so the latent true
time integrates out exactly. The paper gives no priors; each mean is kept within its passage's window.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import ndtr, softmax
lazy import numpyro
lazy import numpyro.distributions as dist

from sgrdb.common.code import code_digest
from sgrdb.fits.convergence import Posterior
from sgrdb.fits.posterior import TIME_EDGES
from sgrdb.fits.sampler import Sampler
from sgrdb.fits.traced import Model, Parameters, Stars

WINDOWS = np.array([[-3.0, -1.75], [-1.75, -0.5], [-0.5, 0.25]])


def prior() -> dict[str, jax.Array]:
    return {
        "slope": numpyro.sample("slope", dist.Normal(0, 2)),
        "intercept": numpyro.sample("intercept", dist.Normal(-1, 3)),
        "scatter": numpyro.sample("scatter", dist.LogNormal(np.log(0.3), 1)),
        "weights": numpyro.sample("weights", dist.Dirichlet(np.full(3, 2.0))),
        "means": numpyro.sample("means", dist.Uniform(*WINDOWS.T)),
        "widths": numpyro.sample("widths", dist.LogNormal(np.full(3, np.log(0.12)), 0.7)),
    }


def log_likelihood(p: Parameters, stars: Stars) -> jax.Array:
    exponents, heights = [], []
    for k in range(3):
        mean, variance = p["means"][k], p["widths"][k] ** 2
        offset, total = stars["ts"] - mean, variance + stars["ts_variance"]
        shrink = variance / total  # the true time, given the measured one, is mean + shrink * offset
        residual = stars["mh"] - p["intercept"] - p["slope"] * (mean + shrink * offset)
        spread = p["scatter"] ** 2 + stars["mh_variance"] + p["slope"] ** 2 * shrink * stars["ts_variance"]
        exponents.append(-(offset**2 / total + residual**2 / spread) / 2)
        heights.append(p["weights"][k] * jax.lax.rsqrt(total * spread))
    top = jax.lax.stop_gradient(functools.reduce(jnp.maximum, exponents))
    mixture = sum(height * jnp.exp(exponent - top) for height, exponent in zip(heights, exponents, strict=True))
    return top + jnp.log(mixture / (2 * np.pi))


def cdf(
    p: Parameters, ts: np.ndarray, ts_error: np.ndarray, mh_error: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Each star's probability of a metallicity below a value, given its measured time."""
    mean, variance = p["means"][:, None], p["widths"][:, None] ** 2
    total = variance + ts_error**2
    chances = softmax(np.log(p["weights"][:, None]) - ((ts - mean) ** 2 / total + np.log(total)) / 2, axis=0)
    centres = p["intercept"] + p["slope"] * (mean + variance / total * (ts - mean))
    spreads = np.sqrt(p["scatter"] ** 2 + mh_error**2 + p["slope"] ** 2 * variance / total * ts_error**2)
    return lambda mh: (chances * ndtr((mh[..., None, :] - centres) / spreads)).sum(axis=-2)


def on_grid(ts: np.ndarray, ts_error: np.ndarray) -> np.ndarray:
    """A Gaussian in time as a posterior on TIMES. A time within a cell of today counts as bound."""
    edges = np.append(TIME_EDGES[1:-1], TIME_EDGES[-2])
    return np.diff(ndtr((edges - ts[:, None]) / np.maximum(ts_error[:, None], 1e-6)), prepend=0, append=1)


@functools.cache
def _sampler() -> Sampler:
    return Sampler(Model(code_digest(__name__), prior, log_likelihood), "slope")


def fit_paper(
    ts: np.ndarray,
    ts_error: np.ndarray,
    mh: np.ndarray,
    mh_error: np.ndarray,
    *,
    seed: int,
    warmup: int,
    samples: int,
) -> Posterior:
    stars = {"ts": ts, "ts_variance": ts_error**2, "mh": mh, "mh_variance": mh_error**2}
    line = {"slope": 0.0, "intercept": np.mean(mh), "scatter": np.std(mh) + 0.01}
    starts = [
        line | {"weights": np.full(3, 1 / 3), "means": np.array(means), "widths": np.full(3, 0.2)}
        for means in ([-2.3, -1.1, -0.1], [-2.1, -0.8, -0.4], [-1.9, -1.2, -0.45])
    ]
    return _sampler().sample(stars, starts, seed, warmup, samples)

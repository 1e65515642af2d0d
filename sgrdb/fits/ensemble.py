"""The default fit's model: a measured quantity against one of which each star has a posterior.

A star's posterior, divided by the training prior, is the likelihood of its observation in each of four populations
(three passages and the bound remnant), with a mean and variance within each. Field stars are a fifth. A small share
of all five lies in a broad tail. The fit is of the quantity y given the observation, and given that y lies between
its source's limits:

    sum_c share_c likelihood_c f_c(y) / sum_c share_c likelihood_c (F_c(upper) - F_c(lower))

Because it is conditional on the observation, no selection on place, distance or motion can bias it.
The quantity is in standard units: less the sample's median, over its spread. docs/gradient.md has the priors' reasons.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
lazy import numpyro
lazy import numpyro.distributions as dist

from sgrdb.common.code import code_digest
from sgrdb.fits.sampler import Sampler
from sgrdb.fits.scatter import GAUSSIAN, Shape, standardised
from sgrdb.fits.traced import Model, Parameters, Stars

TAIL_WIDTH = 2.0
_LEAST_KEPT, _KEPT_STRENGTH = 0.05, 4
_TAIL = Shape(0.0, 0.0, 0.0, np.pi / 3**0.5)


def _priors(sources: int) -> dict[str, tuple[tuple[int, ...], float, Any]]:
    """The shape, mean and standard deviation of each parameter. All are Gaussian."""
    between_sources = {"zero_points": ((sources,), 0, 1), "log_widths": ((sources,), 0, 0.3)}
    return (between_sources if sources > 1 else {}) | {
        "slope": ((), 0, 4),
        "intercept": ((), 0, 4),
        "steps": ((4,), 0, 2),  # each population's own mean, where no line is assumed
        "log_scatter": ((), -0.2, 1),
        "log_scatter_steps": ((4,), 0, 0.3),
        "lean": ((), 0, 0.7),
        "lean_steps": ((4,), 0, 0.25),
        "log_taper": ((), np.log(GAUSSIAN) - 0.5, 1),
        # Relative to the shares that the posteriors assume. Were Sgr's looser, metallicity could overrule the motions.
        "log_shares": ((5, sources), 0, np.array([0.5, 0.5, 0.5, 0.5, 1])[:, None]),
        "field_mean": ((), -0.5, 1),
        "field_log_scatter": ((), 0, 0.3),
        "field_lean": ((), 0, 0.5),
        "tail_log_odds": ((), -5, 1.2),
        "tail_offset": ((), 0, 2),
    }


def _size(sources: int) -> int:
    return sum(int(np.prod(shape)) for shape, _, _ in _priors(sources).values())


def _prior(sources: int) -> Parameters:
    """One site for all parameters, which halves the time to compile."""
    return {"deviates": numpyro.sample("deviates", dist.Normal(np.zeros(_size(sources))))}


def _derived(sources: int, sites: Parameters) -> Parameters:
    """What the likelihood needs of the five populations, worked out once for all stars."""
    p, used = {}, 0
    for name, (shape, mean, deviation) in _priors(sources).items():
        p[name] = mean + deviation * sites["deviates"][used : used + int(np.prod(shape))].reshape(shape)
        used += p[name].size
    leans = jnp.append(p["lean"] + p["lean_steps"], p["field_lean"])
    return {
        **sites,
        **{name: p[name] for name in ("slope", "tail_offset", "zero_points", "log_widths") if name in p},
        **standardised(0.85 * jnp.tanh(leans), jnp.exp(p["log_taper"]))._asdict(),
        "intercepts": jnp.append(jnp.full(4, p["intercept"]), p["field_mean"]),
        "steps": jnp.append(p["steps"], 0),
        "variances": jnp.exp(2 * jnp.append(p["log_scatter"] + p["log_scatter_steps"], p["field_log_scatter"])),
        "shares": jnp.exp(p["log_shares"]),
        "tail_odds": jnp.exp(p["tail_log_odds"]),
    }


class _Part(NamedTuple):
    """Some populations, as arrays of (population, star) in NumPy or JAX."""

    weight: Any
    shape: Shape
    mean: Any
    precision: Any  # one over the standard deviation

    def densities(self, y: Any) -> Any:
        return self.weight * self.precision * self.shape.density((y - self.mean) * self.precision)

    def mass_below(self, y: Any) -> Any:
        return (self.weight * self.shape.cdf((y[..., None, :] - self.mean) * self.precision)).sum(axis=-2)


def _parts(p: Parameters, stars: Stars) -> tuple[_Part, _Part]:
    """The five populations, and the tail."""
    xp = stars["y"].__array_namespace__()
    offset, widening, shares = 0.0, 1.0, p["shares"]
    if "zero_points" in p:
        offset, widening = p["zero_points"] @ stars["contrast"], xp.exp(2 * p["log_widths"] @ stars["contrast"])
        shares = shares @ stars["source"]
    mean = p["intercepts"][:, None] + p["slope"] * stars["x"] + p["steps"][:, None] * stars["no_line"]
    variance = widening * p["variances"][:, None] + stars["y_variance"] + p["slope"] ** 2 * stars["x_variance"]
    shape = Shape(p["skew"][:, None], p["taper"], p["mean"][:, None], p["deviation"][:, None])
    weight, tail_mean = shares * stars["chances"], (stars["chances"] * mean).sum(axis=0) + p["tail_offset"]
    return (
        _Part(weight, shape, offset + mean, 1 / xp.sqrt(variance)),
        _Part(weight.sum(axis=0)[None] * p["tail_odds"], _TAIL, offset + tail_mean, 1 / TAIL_WIDTH),
    )


def _mass_at_limits(parts: tuple[_Part, ...], stars: Stars) -> tuple[Any, Any]:
    """A sample with no limit on one side has no column for it, and costs nothing for it."""
    low = sum(part.mass_below(stars["lower"]) for part in parts) if "lower" in stars else 0.0
    return low, sum(part.mass_below(stars["upper"]) if "upper" in stars else part.weight.sum(axis=0) for part in parts)


def log_likelihood(p: Parameters, stars: Stars) -> jax.Array:
    parts = _parts(p, stars)
    low, high = _mass_at_limits(parts, stars)
    each = jnp.log(sum(part.densities(stars["y"]).sum(axis=0) for part in parts) / (high - low))
    if "portion" not in stars:
        return each
    # A prior, shared out among the stars: a cut leaves some of Sgr. Else the tail alone could fit what is left.
    body = parts[0]._replace(weight=parts[0].weight.at[4].set(0))
    low, high = _mass_at_limits((body,), stars)
    kept = (high - low) / body.weight.sum(axis=0) + 1e-9
    return each + _KEPT_STRENGTH * stars["portion"] * jnp.log(kept / (kept + _LEAST_KEPT))


def cdf(p: Parameters, stars: Stars) -> Callable[[np.ndarray], np.ndarray]:
    """Each star's probability of a value below y, given its observation and its source's limits."""
    parts = _parts(p, stars)
    low, high = _mass_at_limits(parts, stars)
    return lambda y: np.clip((sum(part.mass_below(y) for part in parts) - low) / (high - low), 0, 1)


def memberships(p: Parameters, stars: Stars) -> np.ndarray:
    """(4, stars): each star's probability of being in each of Sgr's populations, given its value too."""
    body, tail = _parts(p, stars)
    joint = body.densities(stars["y"]) + tail.densities(stars["y"]) * body.weight / body.weight.sum(axis=0)
    return joint[:4] / joint.sum(axis=0)


@functools.cache
def sampler(sources: int, is_cut: bool) -> Sampler:
    """What lies beyond a cut is loosely known, which curves the posterior and calls for shorter steps."""
    prior, derive = functools.partial(_prior, sources), functools.partial(_derived, sources)
    model = Model((code_digest(__name__), sources), prior, log_likelihood, derive)
    return Sampler(model, "slope", 0.95 if is_cut else 0.8, stiff=True)


def start(sources: int) -> Parameters:
    return {"deviates": np.zeros(_size(sources))}

"""The mixture under the paper's likelihood, in NumPyro.

The priors are the paper's: flat in the fractions, in log |L| and over directions, and in each log width.
In a mean's own coordinates that prior has a spike at L = 0, which NUTS cannot climb. So the mean is a radial
map of the point that is sampled, which spreads the spike over a ball about as wide as the mean's error and
leaves the rest alone. A mean that the stars hardly constrain, and each width, is a map of standard normals.
"""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy.stats import chi, norm

from sgrdb.common.code import code_digest
from sgrdb.fits.convergence import Posterior
from sgrdb.fits.mixture.components import Guess, relabelled
from sgrdb.fits.mixture.density import gaussian, log_terms
from sgrdb.fits.mixture.momenta import COVARIANCES, MOMENTA, symmetric
from sgrdb.fits.mixture.search import shares
from sgrdb.fits.mixture.settings import Mixture
from sgrdb.fits.sampler import Sampler
from sgrdb.fits.traced import Model, Parameters, Stars

Range = tuple[float, float]

_UNIT = 1000.0  # of the sampled point, where it is the mean
_EM_STEPS = 15


class PaperModel:
    def __init__(self, stars: Stars, settings: Mixture) -> None:
        self.stars, self._settings = {name: stars[name] for name in MOMENTA + COVARIANCES}, settings
        self._momenta = np.column_stack([stars[name] for name in MOMENTA])
        self._covariance = symmetric(np.column_stack([stars[name] for name in COVARIANCES]))

    def log_terms(self, guess: Guess) -> np.ndarray:
        return log_terms(self.stars, guess["fractions"], guess["means"], guess["widths"])

    def _precision(self, width: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.linalg.inv(self._covariance[rows] + np.diag(width**2))

    def refined(self, guess: Guess) -> Guess:
        """By expectation-maximisation (Bovy et al. 2011)."""
        guess, floor = {name: values.copy() for name, values in guess.items()}, self._settings.width_range[0]
        for _ in range(_EM_STEPS):
            owned = shares(self, guess) + 1e-12
            guess["fractions"] = owned.sum(axis=1) / owned.sum()
            for share, mean, width in zip(owned, guess["means"], guess["widths"], strict=True):
                rows = np.flatnonzero(share > 1e-3 * share.max())
                weight, precision = share[rows], self._precision(width, rows)
                total = np.einsum("n,nij->ij", weight, precision)
                mean[:] = np.linalg.solve(total, np.einsum("n,nij,nj->i", weight, precision, self._momenta[rows]))
                pulled = np.einsum("nij,nj->ni", precision, self._momenta[rows] - mean)
                # The fixed point of the likelihood in each variance, which is far quicker than the usual step.
                width[:] = np.maximum(width * np.sqrt(weight @ pulled**2 / np.diag(total)).clip(0.3, 3), floor)
        return guess

    def sample(self, guess: Guess, seed: int) -> tuple[Posterior, Callable[[np.ndarray], float]]:
        settings, precisions = self._settings, [self._precision(width) for width in guess["widths"]]
        errors = np.linalg.eigvalsh(np.einsum("kn,knij->kij", shares(self, guess) + 1e-12, precisions))[:, 0] ** -0.5
        lengths = np.linalg.norm(guess["means"], axis=1)
        balls = tuple(_ball(*each, *settings.momentum_range) for each in zip(lengths, errors, strict=True))
        target = compiled(balls, settings.momentum_range, settings.width_range)
        starts, sampler = [target.start_at(guess)], target.sampler
        posterior = sampler.sample(self.stars, starts, seed, settings.warmup, settings.samples, relabelled)
        energy = sampler.energy_of(self.stars, posterior.points.shape[1])
        return posterior, lambda point: energy(point)[0]


def _ball(length: float, error: float, low: float, high: float) -> float | None:
    """In steps of two, so that similar samples share machine code."""
    if high - length < 5 * error:
        return None
    return low if length > 6 * error else max(2.0 ** round(math.log2(error / 2)), low)


class _Target:
    """The posterior, in the coordinates that are sampled."""

    def __init__(self, balls: tuple[float | None, ...], momentum_range: Range, width_range: Range) -> None:
        """`balls` has, for each component, the scale within which the spike is spread; None if it is unconstrained."""
        self.components, self._measured = len(balls), np.array([[ball is not None] for ball in balls])
        self._volumes = np.array([[ball or momentum_range[0]] for ball in balls], float) ** 3
        self._shifts = np.log(np.expm1(momentum_range[0] ** 3 / self._volumes))
        self._momenta, self._widths = np.log(momentum_range), np.log(width_range)
        key = code_digest(__name__), balls, momentum_range, width_range
        self.sampler = Sampler(Model(key, self.prior, self.log_likelihood, self.physical), "means", 0.92, delicate=True)

    def prior(self) -> Parameters:
        shape = self.components, 3
        place = numpyro.sample("place", dist.ImproperUniform(dist.constraints.real, (), shape))
        r = jnp.linalg.norm(place, axis=-1, keepdims=True)
        log_length = jnp.log(self._length(r))
        jacobian = jax.nn.log_sigmoid(self._depth(r)) + 3 * np.log(_UNIT)
        flat = jacobian - 3 * log_length - np.log(4 * np.pi * np.ptp(self._momenta))
        flat = jnp.where(log_length < self._momenta[1], flat, -1e9)
        numpyro.factor("place_prior", jnp.where(self._measured, flat, -r * r / 2 - 1.5 * np.log(2 * np.pi)).sum())
        parameters = {"place": place, "size": numpyro.sample("size", dist.Normal(np.zeros(shape), 1))}
        if self.components > 1:
            parameters["fractions"] = numpyro.sample("fractions", dist.Dirichlet(np.ones(self.components)))
        return parameters

    def _depth(self, r: jax.Array) -> jax.Array:
        return (_UNIT * r) ** 3 / self._volumes + self._shifts

    def _length(self, r: jax.Array) -> jax.Array:
        """Within the ball, volume goes as the logarithm of the length; outside it, as the volume of L."""
        return jnp.cbrt(self._volumes * jax.nn.softplus(self._depth(r)))

    def physical(self, p: Parameters) -> Parameters:
        r = jnp.linalg.norm(p["place"], axis=-1, keepdims=True)
        within = jax.lax.erf(r / np.sqrt(2)) - np.sqrt(2 / np.pi) * r * jnp.exp(-r * r / 2)  # of a 3D normal
        length = jnp.where(self._measured, self._length(r), jnp.exp(self._momenta[0] + np.ptp(self._momenta) * within))
        return {
            "fractions": p.get("fractions", jnp.ones(1)),
            "means": p["place"] * length / r,
            "widths": jnp.exp(self._widths[0] + np.ptp(self._widths) * jax.scipy.special.ndtr(p["size"])),
        }

    def start_at(self, physical: Parameters) -> Parameters:
        """The inverse of `physical`, kept just inside the priors."""

        def level(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
            return np.clip((np.log(values) - bounds[0]) / np.ptp(bounds), 0.01, 0.99)

        means = np.asarray(physical["means"]) + 1e-3
        length = np.linalg.norm(means, axis=1, keepdims=True)
        filled = np.maximum(length, 1.5 * np.exp(self._momenta[0])) ** 3 / self._volumes
        r = np.cbrt(self._volumes * (filled + np.log(-np.expm1(-filled)) - self._shifts)) / _UNIT
        place = means / length * np.where(self._measured, r, chi.ppf(level(length, self._momenta), 3))
        size = norm.ppf(level(physical["widths"], self._widths))
        return {"place": place, "size": size, "fractions": physical["fractions"]}

    def log_likelihood(self, p: Parameters, stars: Stars) -> jax.Array:
        pairs = [gaussian(stars, p["means"][k], p["widths"][k]) for k in range(self.components)]
        nearest = jax.lax.stop_gradient(functools.reduce(jnp.minimum, [square for square, _ in pairs]))
        terms = (
            p["fractions"][k] * jnp.sqrt(inverse) * jnp.exp((nearest - square) / 2)
            for k, (square, inverse) in enumerate(pairs)
        )
        return jnp.log(sum(terms)) - nearest / 2 - 1.5 * np.log(2 * np.pi)


compiled = functools.cache(_Target)

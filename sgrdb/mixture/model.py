"""The mixture in NumPyro.

The priors are the paper's: flat in the fractions, in log |L| and over directions, and in each log width.
They are written as maps of standard normals, which have no seam at phi = 0 and no edges.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy.stats import chi, norm

from sgrdb.fits.sampler import Parameters, Sampler, Stars
from sgrdb.mixture.density import gaussian

Range = tuple[float, float]


class MixtureModel:
    def __init__(self, components: int, momentum_range: Range, width_range: Range) -> None:
        self.components, self._momenta, self._widths = components, np.log(momentum_range), np.log(width_range)
        self.sampler = Sampler(self.prior, self.log_likelihood, self.physical, acceptance=0.95)  # the maps are curved

    def prior(self) -> Parameters:
        normal = dist.Normal(np.zeros((self.components, 3)), 1)
        parameters = {name: numpyro.sample(name, normal) for name in ("place", "size")}
        if self.components > 1:
            parameters["fractions"] = numpyro.sample("fractions", dist.Dirichlet(np.ones(self.components)))
        return parameters

    def physical(self, p: Parameters) -> Parameters:
        r = jnp.linalg.norm(p["place"], axis=-1, keepdims=True)
        within = jax.lax.erf(r / np.sqrt(2)) - np.sqrt(2 / np.pi) * r * jnp.exp(-r * r / 2)  # of a 3D normal
        return {
            "fractions": p.get("fractions", jnp.ones(1)),
            "means": p["place"] / r * jnp.exp(self._momenta[0] + np.ptp(self._momenta) * within),
            "widths": jnp.exp(self._widths[0] + np.ptp(self._widths) * jax.scipy.special.ndtr(p["size"])),
        }

    def start_at(self, physical: Parameters) -> Parameters:
        """The inverse of `physical`, kept just inside the priors."""

        def level(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
            return np.clip((np.log(values) - bounds[0]) / np.ptp(bounds), 0.01, 0.99)

        means = np.asarray(physical["means"]) + 1e-3
        length = np.linalg.norm(means, axis=1, keepdims=True)
        place = means / length * chi.ppf(level(length, self._momenta), 3)
        return {
            "place": place,
            "size": norm.ppf(level(physical["widths"], self._widths)),
            "fractions": physical["fractions"],
        }

    def log_likelihood(self, p: Parameters, stars: Stars) -> jax.Array:
        pairs = [gaussian(stars, p["means"][k], p["widths"][k]) for k in range(self.components)]
        nearest = jax.lax.stop_gradient(functools.reduce(jnp.minimum, [square for square, _ in pairs]))
        terms = (
            p["fractions"][k] * jnp.sqrt(inverse) * jnp.exp((nearest - square) / 2)
            for k, (square, inverse) in enumerate(pairs)
        )
        return jnp.log(sum(terms)) - nearest / 2 - 1.5 * np.log(2 * np.pi)


model = functools.cache(MixtureModel)

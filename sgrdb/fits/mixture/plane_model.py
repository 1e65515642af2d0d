"""The mixture under the likelihood on the plane, with its priors.

A survey sees only part of the sky, so each component is normalised over the places that the survey looked at. The
field stars mark those places: `footprint` weights each star by its probability of being one.

A point has a row for each component: the logarithm of its fraction before the fractions are scaled to add up to one,
three coordinates for its mean, three for its widths, and its radial slope. The priors are flat in the fractions, in
each width, and over the ball of the means, and Gaussian in the slopes.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from sgrdb.fits.convergence import Posterior
from sgrdb.fits.mixture import hamiltonian, plane
from sgrdb.fits.mixture.components import Guess, relabelled
from sgrdb.fits.mixture.momenta import PLANE_RADIUS
from sgrdb.fits.mixture.settings import Mixture

_UNIT = 1000.0  # of a mean's coordinates near L = 0, kpc km/s
_SLOPE_PRIOR = 2.0


class PlaneModel:
    def __init__(self, stars: dict[str, np.ndarray], settings: Mixture, footprint: np.ndarray) -> None:
        self.stars, self._settings, self._measured = stars, settings, plane.blocked(plane.measured(stars))
        places, area = plane.unmeasured(stars)
        matters = footprint >= 0.005 * footprint.max()
        self._places = plane.blocked(places[:, matters], footprint[matters] * area / footprint[matters].sum())
        self._longest, self._narrowest = settings.momentum_range[1], settings.width_range[0]
        self._width_range = settings.width_range[1] - self._narrowest

    def _over_places(self, components: np.ndarray) -> np.ndarray:
        """Each component's integral over the footprint, after that integral's derivatives."""
        return plane.sums(self._places, components, np.ones(len(components)), False)[0]

    def amplitudes(self, guess: Guess) -> np.ndarray:
        """What multiplies each component's density."""
        return guess["fractions"] / self._over_places(_packed(guess))[:, 7]

    def log_terms(self, guess: Guess) -> np.ndarray:
        exponents, factors = plane.exponents_and_factors(self._measured, _packed(guess))
        return (exponents + np.log(factors * self.amplitudes(guess)[:, None]))[:, : len(self.stars[PLANE_RADIUS])]

    def physical(self, points: np.ndarray) -> Guess:
        """The parameters at flattened points."""
        rows = points.reshape(*points.shape[:-1], -1, 8)
        weights, places = np.exp(rows[..., 0]), _UNIT * rows[..., 1:4]
        return {
            "fractions": weights / weights.sum(axis=-1, keepdims=True),
            "means": places / np.sqrt(1 + np.sum(places**2, axis=-1, keepdims=True) / self._longest**2),
            "widths": self._narrowest + self._width_range * expit(rows[..., 4:7]),
            "slopes": rows[..., 7],
        }

    def point(self, guess: Guess) -> np.ndarray:
        """The inverse of `physical`, kept just inside the priors."""
        filled = np.minimum(np.sum(guess["means"] ** 2, axis=1, keepdims=True) / self._longest**2, 0.99)
        levels = ((guess["widths"] - self._narrowest) / self._width_range).clip(1e-4, 0.999)
        weights, places = guess["fractions"] * len(filled), guess["means"] / np.sqrt(1 - filled) / _UNIT
        return np.column_stack([np.log(weights), places, logit(levels), guess["slopes"]]).ravel()

    def log_likelihood(self, p: Guess) -> tuple[float, np.ndarray, np.ndarray]:
        """Its value, each component's number of stars, and its gradient by the means, variances and slopes."""
        components = _packed(p)
        places = self._over_places(components)
        stars, value = plane.sums(self._measured, components, p["fractions"] / places[:, 7], True)
        return value, stars[:, 7], stars[:, :7] - places[:, :7] * (stars[:, 7:] / places[:, 7:])

    def energy(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the logarithm of the normalised prior times the likelihood, and its gradient."""
        rows, p = point.reshape(-1, 8), self.physical(point)
        value, counts, by = self.log_likelihood(p)
        gradient = np.empty_like(rows)

        # Exponential weights give flat fractions.
        weights = np.exp(rows[:, 0])
        value += np.sum(rows[:, 0] - weights)
        gradient[:, 0] = counts - counts.sum() * p["fractions"] + 1 - weights

        means = p["means"] / self._longest
        shrink = (1 + np.sum((rows[:, 1:4] * (_UNIT / self._longest)) ** 2, axis=1, keepdims=True)) ** -0.5
        value += 5 * np.log(shrink).sum() + len(rows) * math.log(3 / (4 * np.pi) * (_UNIT / self._longest) ** 3)
        outwards = np.sum(means * by[:, :3], axis=1, keepdims=True) + 5 / self._longest
        gradient[:, 1:4] = _UNIT * shrink * (by[:, :3] - means * outwards)

        below, above = expit(rows[:, 4:7]), expit(-rows[:, 4:7])
        value += np.log(below * above).sum()
        gradient[:, 4:7] = by[:, 3:6] * p["widths"] * (2 * self._width_range) * below * above + above - below

        value -= np.sum(rows[:, 7] ** 2) / (2 * _SLOPE_PRIOR**2) + len(rows) * math.log(_SLOPE_PRIOR * math.tau**0.5)
        gradient[:, 7] = by[:, 6] - rows[:, 7] / _SLOPE_PRIOR**2
        return -value, -gradient.ravel()

    def _mode(self, guess: Guess, tolerance: float) -> np.ndarray:
        start, options = self.point(guess), {"ftol": tolerance, "maxcor": 30, "maxfun": 1000}
        bounds = np.column_stack([start - 12, start + 12])  # a wild trial step must not overflow
        return minimize(self.energy, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options).x

    def refined(self, guess: Guess) -> Guess:
        return self.physical(self._mode(guess, 1e-8))

    def sample(self, guess: Guess, seed: int) -> tuple[Posterior, Callable[[np.ndarray], float]]:
        settings, mode = self._settings, self._mode(guess, 1e-11)
        posterior = hamiltonian.sample(
            self.energy, mode, lambda points: relabelled(self.physical(points)), seed, settings.warmup, settings.samples
        )
        return posterior, lambda point: self.energy(point)[0]


def _packed(guess: Guess) -> np.ndarray:
    return plane.packed(guess["means"], guess["widths"], guess["slopes"])

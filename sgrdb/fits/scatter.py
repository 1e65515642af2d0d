"""A distribution that can be skewed and heavy-tailed, and whose density and CDF cost one exponential.

The logit of its CDF is  x + skew (r - K) + taper x (r / K - 1),  with r = sqrt(x^2 + K^2). That rises for any
|skew| < 1 and taper >= 0. With both at zero it is the logistic distribution, whose tails are exponential. A taper of
GAUSSIAN gives the normal CDF to 0.0013, and a positive skew draws out the low side, as in a leaky box.

The functions take NumPy or JAX arrays.
"""

from typing import Any, NamedTuple

import numpy as np

GAUSSIAN = 0.3
_K = 2.5
_NODES = 2 * np.sinh(np.linspace(-4.6, 4.6, 48))


class Shape(NamedTuple):
    skew: Any
    taper: Any
    mean: Any = 0.0  # of x, so that the functions below can take a variable of mean 0 and variance 1
    deviation: Any = 1.0

    def _odds(self, standard: Any) -> tuple[Any, Any, Any]:
        """The lesser of the CDF's odds and their inverse, whether that is the inverse, and the logit's derivative."""
        xp, x = standard.__array_namespace__(), self.mean + self.deviation * standard
        r = xp.sqrt(x * x + _K**2)
        stretch, tilt = 1 + self.taper * (r / _K - 1), self.skew + self.taper / _K * x
        logit = x * stretch + self.skew * (r - _K)
        odds = xp.exp(xp.maximum(xp.where(logit > 0, -logit, logit), -60))  # so that single precision holds it
        return odds, logit > 0, self.deviation * (stretch + tilt * x / r)

    def density(self, standard: Any) -> Any:
        odds, _, rise = self._odds(standard)
        return rise * odds / (1 + odds) ** 2

    def cdf(self, standard: Any) -> Any:
        odds, is_inverse, _ = self._odds(standard)
        return odds.__array_namespace__().where(is_inverse, 1, odds) / (1 + odds)


def standardised(skew: Any, taper: Any) -> Shape:
    """One shape for each skew, with its moments by quadrature."""
    xp = skew.__array_namespace__()
    mass = Shape(skew[..., None], taper).density(xp.asarray(_NODES)) * np.hypot(_NODES, 2)
    mean, square = (mass @ _NODES**power / mass.sum(-1) for power in (1, 2))
    return Shape(skew, taper, mean, xp.sqrt(square - mean**2))

"""A catalogue's share of Sgr stars, fitted to its own stars and then used as their prior.

The network's probabilities assume one mix of Sgr, halo, disc and so on. The fit finds the factor by which each
population is commoner in this catalogue. With P a star's probabilities, and Q those from its place alone, it maximises

    sum over stars of  log(factors . P) - log(factors . Q),

the likelihood of the star's motion given where it is. So a footprint or a depth, such as a cone on the dwarf, is not
mistaken for evidence, and is not counted twice in p_sgr. Stars that have a distance and no motion give the likelihood
that this distance, of several from the same catalogue, is the one that goes with this position.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize

from sgrdb.dynamics.draws import Observations
from sgrdb.networks.card import SGR_PRIOR, SHARE_COLUMNS

_PRIOR_WIDTH = 2.5  # of each factor's logarithm: it holds a handful of stars, and yields to a few dozen
_HALO = 1  # whose factor is 1
_BLOCK = 2**16
_PAIRINGS = 6


class Share(NamedTuple):
    share: float  # the fraction of the catalogue's stars that are Sgr's
    error: float
    factors: tuple[float, ...]  # on the prior of each population; Sgr's is the first

    @property
    def prior(self) -> float:
        """Sgr's share of the halo over the whole sky that this catalogue implies. It replaces a card's `sgr_prior`."""
        return self.factors[0] * SGR_PRIOR / (self.factors[0] * SGR_PRIOR + 1 - SGR_PRIOR)


def fit_share(stars: pa.Table, motionless: Observations, infer: Callable[[Observations], pa.Table]) -> Share | None:
    """From the SHARE_COLUMNS that `infer` gave, or None if it gave none. Each row `stands_for` so many stars.

    `motionless` are those of the stars, or some of them, that have a distance and no motion.
    """
    if stars[SHARE_COLUMNS[0]].null_count == len(stars):
        return None
    populations, by_place = (_matrix(stars[name]) for name in SHARE_COLUMNS)
    weights = stars["stands_for"].filter(stars[SHARE_COLUMNS[0]].is_valid()).to_numpy()
    more = _pairings(motionless, infer) if len(motionless) > _PAIRINGS else None
    return fitted_share(populations, by_place, more, weights)


def _pairings(stars: Observations, infer: Callable[[Observations], pa.Table]) -> tuple[np.ndarray, np.ndarray]:
    """P and Q, in units of the field's density: with each star's own distance, and summed with field stars' too."""

    def relative(rows: np.ndarray) -> np.ndarray:
        moved = stars[rows]
        moved.values[:, :2] = stars.values[:, :2]
        populations = _matrix(infer(moved)[SHARE_COLUMNS[0]]).astype(float)
        return populations / populations[:, 1:].sum(axis=1, keepdims=True)

    own = relative(np.arange(len(stars)))
    in_field = 1 / (1 + own[:, 0])
    others = np.random.default_rng(0).choice(len(stars), (_PAIRINGS - 1, len(stars)), p=in_field / in_field.sum())
    return own, own + sum(map(relative, others))


def p_sgr(stars: pa.Table, share: Share) -> pa.Array:
    """Under that share. NULL where the model gave none."""
    column = stars[SHARE_COLUMNS[0]]
    answered, found = column.is_valid().to_numpy(), np.zeros(len(stars))
    found[answered] = reweighted(_matrix(column), np.array(share.factors))[:, 0]
    return pa.array(found, mask=~answered)


def reweighted(populations: np.ndarray, factors: np.ndarray) -> np.ndarray:
    weighted = populations * factors
    return weighted / weighted.sum(axis=1, keepdims=True)


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    present = column.drop_null().combine_chunks()
    return present.flatten().to_numpy().reshape(len(present), -1)


def _sums(populations: np.ndarray, factors: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The weighted sum of log(factors . populations), with its gradient and Hessian in the factors' logarithms."""
    value, gradient, outer = 0.0, np.zeros(len(factors)), np.zeros((len(factors),) * 2)
    for start in range(0, len(populations), _BLOCK):
        block, weight = populations[start : start + _BLOCK].astype(float), weights[start : start + _BLOCK]
        total = block @ factors
        value += np.log(total) @ weight
        gradient += (weight / total) @ block
        block /= total[:, None]
        outer += (block.T * weight) @ block
    gradient *= factors
    return value, gradient, np.diag(gradient) - outer * np.outer(factors, factors)


def fitted_share(
    populations: np.ndarray,
    by_place: np.ndarray,
    more: Sequence[np.ndarray] | None = None,
    weights: np.ndarray | None = None,
) -> Share:
    """`more` is another P and Q. A row with a weight was drawn by lot from so many.

    The error has the factors' uncertainty, the binomial scatter of so many stars, and the chance of those lots.
    """
    weights = np.ones(len(populations)) if weights is None else weights.astype(float)
    evidence = (
        [np.vstack(each) for each in zip((populations, by_place), more, strict=True)]
        if more
        else [populations, by_place]
    )
    all_weights = np.append(weights, np.ones(len(evidence[0]) - len(weights)))
    count, free = weights.sum(), np.arange(populations.shape[1]) != _HALO
    last: dict[bytes, tuple[float, np.ndarray, np.ndarray]] = {}

    def factors_of(logs: np.ndarray) -> np.ndarray:
        return np.insert(np.exp(logs), _HALO, 1)

    def surprise(logs: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        if logs.tobytes() not in last:
            (a, da, dda), (b, db, ddb) = (_sums(each, factors_of(logs), all_weights) for each in evidence)
            last[logs.tobytes()] = (
                b - a + logs @ logs / (2 * _PRIOR_WIDTH**2),
                (db - da)[free] + logs / _PRIOR_WIDTH**2,
                (ddb - dda)[free][:, free] + np.eye(len(logs)) / _PRIOR_WIDTH**2,
            )
        return last[logs.tobytes()]

    best = minimize(
        lambda logs: surprise(logs)[:2],
        np.zeros(free.sum()),
        jac=True,
        hess=lambda logs: surprise(logs)[2],
        method="trust-exact",
        options={"gtol": 1e-6, "max_trust_radius": 3},
    ).x
    _, members, response = _sums(populations, factors_of(best), weights)
    share, slope = members[0] / count, response[0, free] / count
    scatter = (members[0] + 0.5) * (count - members[0] + 0.5) / (count + 1) ** 2 / (count + 2)
    lever, drawn = np.linalg.solve(surprise(best)[2], slope), weights > 1
    after, before = (reweighted(each[drawn], factors_of(best)) for each in (populations, by_place))
    pulls = (after - before)[:, free] @ lever + (after[:, 0] - share) / count
    variance = slope @ lever + scatter + (weights * (weights - 1))[drawn] @ pulls**2
    return Share(float(share), float(min(np.sqrt(variance), 0.5)), tuple(factors_of(best).tolist()))

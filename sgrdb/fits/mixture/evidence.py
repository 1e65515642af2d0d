"""The evidence of the fitted mode, by bridge sampling (Meng & Wong 1996).

Nested sampling spends nearly all its time finding the posterior, which the chains have found already. A Student t is
fitted to half of the chains, and the bridge joins its draws to those of the other half. Then the halves swap.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, gammaln

from sgrdb.common.threads import in_parallel
from sgrdb.fits.convergence import effective_size

_DEGREES = 12
_PROPOSALS = 1200  # for each half


def log_evidence(energy: Callable[[np.ndarray], float], points: np.ndarray, seed: int) -> tuple[float, float]:
    """The logarithm of the integral of exp(-energy), and its error, given four chains from that density, end to end."""
    halves, rngs = np.split(points, 2), np.random.default_rng(seed).spawn(2)
    values, variances = np.transpose(in_parallel(lambda k: _bridged(energy, halves[k], halves[1 - k], rngs[k]), (0, 1)))
    return float(values.mean()), float(max(np.sqrt(variances.sum()), np.ptp(values)) / 2)


def _bridged(
    energy: Callable[[np.ndarray], float], fitted: np.ndarray, drawn: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """The estimate, and its variance (Fruehwirth-Schnatter 2004)."""
    centre, root = fitted.mean(axis=0), np.linalg.cholesky(np.cov(fitted.T))
    peak = gammaln((_DEGREES + 1) / 2) - gammaln(_DEGREES / 2) - np.log(_DEGREES * np.pi) / 2

    def log_ratios(white: np.ndarray) -> np.ndarray:
        proposal = (peak - (_DEGREES + 1) / 2 * np.log1p(white**2 / _DEGREES)).sum(axis=1) - np.log(np.diag(root)).sum()
        return np.nan_to_num([-energy(point) for point in centre + white @ root.T], nan=-np.inf) - proposal

    ours = log_ratios(np.linalg.solve(root, (drawn - centre).T).T)
    theirs = log_ratios(rng.standard_t(_DEGREES, (_PROPOSALS, len(centre))))
    level = brentq(lambda x: expit(theirs - x).sum() - expit(x - ours).sum(), ours.min() - 100, ours.max() + 100)
    of_theirs, of_ours = expit(theirs - level), expit(level - ours)
    independent = min(effective_size(of_ours.reshape(2, -1)), len(ours))
    variance = of_theirs.var() / of_theirs.mean() ** 2 / _PROPOSALS + of_ours.var() / of_ours.mean() ** 2 / independent
    return level + np.log(len(ours) / _PROPOSALS), variance

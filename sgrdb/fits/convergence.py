"""Whether chains have converged, as in Gelman et al. (2013). NumPyro's own functions would load JAX."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sgrdb.fits.result import CHAINS

MAX_ROUNDS = 8
MAX_DIVERGENT = 0.01  # of the transitions

Draws = dict[str, np.ndarray]


@dataclass(frozen=True)
class Posterior:
    draws: Draws  # (chain, draw, ...)
    points: np.ndarray  # (all draws, dimension), unconstrained, with the chains end to end
    diagnostics: dict[str, Any]


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """That within the chains, and the estimate of the posterior's."""
    return chains.var(axis=1, ddof=1).mean(axis=0), chains.var(axis=1).mean(axis=0) + chains.mean(axis=1).var(0, ddof=1)


def r_hat(chains: np.ndarray) -> np.ndarray:
    """Of (chain, draw, ...), with each chain split in two."""
    half = chains.shape[1] // 2
    within, whole = _variances(np.concatenate([chains[:, :half], chains[:, -half:]]))
    return np.sqrt(whole / within)


def effective_size(chains: np.ndarray) -> np.ndarray:
    """Of (chain, draw, ...), by Geyer's monotone sequence, and capped as in Stan."""
    (count, length), (within, whole) = chains.shape[:2], _variances(chains)
    power = np.abs(np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length, axis=1)) ** 2
    correlation = 1 - (within - np.fft.irfft(power.mean(axis=0), axis=0)[: length // 2 * 2] / length) / whole
    correlation[0] = 1
    pairs = correlation[::2] + correlation[1::2]
    time = 2 * np.minimum.accumulate(pairs.clip(0)).sum(axis=0) - 1
    return count * length / np.maximum(time, 1 / np.log10(count * length))


def diagnose(draws: Draws, main: str, divergences: int) -> dict[str, Any]:
    """R-hat is the worst of all parameters that are not constants; the effective size is that of the main one."""
    with np.errstate(all="ignore"):
        table = np.concatenate([each.reshape(*each.shape[:2], -1) for each in draws.values()], axis=2)
        worst = float(np.max(r_hat(table[..., np.ptp(table, axis=(0, 1)) != 0]), initial=-np.inf))
        ess = float(np.min(effective_size(draws[main])))
    converged = 0 < worst < 1.05 and ess > 200 and divergences <= MAX_DIVERGENT * CHAINS * draws[main].shape[1]
    numbers = {key: value if np.isfinite(value) else None for key, value in (("r_hat", worst), ("ess", ess))}
    return numbers | {"status": "ok" if converged else "not converged", "divergences": divergences}

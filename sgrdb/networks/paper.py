"""The network of the stripping-time paper, and its Monte Carlo average over errors."""

from collections.abc import Mapping

import numpy as np

from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.settings import Draws
from sgrdb.networks.backends import Array, Backend, Weights, inference_backend

_ONE_SIGMA = 0.9944578832097535  # the 84th percentile of a unit Gaussian


def mean_and_log_variance(weights: Weights, observed: Array, backend: Backend) -> tuple[Array, Array]:
    """Of the stripping time, from rows of observables as in frames.OBSERVABLES."""
    values = (observed - weights["centre"]) / weights["scale"]
    for layer in (0, 2, 4):
        values = backend.relu(values @ weights[f"layers.{layer}.weight"].T, weights[f"layers.{layer}.bias"])
    values = values @ weights["layers.6.weight"].T + weights["layers.6.bias"]
    return values[:, 0], values[:, 1].clip(-9.2, 2.2)


class PaperNetwork:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._backend = inference_backend()
        self._weights = {name: self._backend.array(values) for name, values in weights.items()}

    def __call__(self, observed: np.ndarray) -> np.ndarray:
        """The mean and the log-variance, as two rows."""
        backend, found = self._backend, np.empty((2, len(observed)))
        for first in range(0, len(observed), 2 * backend.rows):
            rows = slice(first, first + 2 * backend.rows)
            outputs = mean_and_log_variance(self._weights, backend.array(observed[rows]), backend)
            found[:, rows] = list(map(backend.numpy, outputs))
        return found

    def infer(self, stars: Observations, draws: Draws) -> dict[str, np.ndarray]:
        """Equations 6 and 7. The percentiles are those of a Gaussian with that mean and variance."""
        moments = []
        for block in stars.chunks(2**18 // draws.count):
            sky = np.broadcast_to(block.values[:, None, :2], (len(block), draws.count, 2))
            observed = np.concatenate([sky, block.draw(draws.count, draws.seed)], axis=-1, dtype=np.float32)
            mean, log_variance = self(observed.reshape(-1, 6)).reshape(2, -1, draws.count)
            moments.append([mean.mean(1), np.exp(log_variance).mean(1) + mean.var(1, ddof=1)])
        ts, variance = np.hstack(moments)
        error = np.sqrt(variance)
        return {
            "ts": ts,
            "ts_error": error,
            "ts_p50": ts,
            "ts_p16": ts - _ONE_SIGMA * error,
            "ts_p84": ts + _ONE_SIGMA * error,
        }

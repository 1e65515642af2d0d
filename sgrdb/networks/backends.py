"""The few operations that the networks are written in: on NumPy's arrays, or on torch's tensors.

Training and GPUs take torch. A trained network on the processor does not, since torch takes seconds to load.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import torch

from sgrdb.common.compiled import kernel
from sgrdb.common.exponential import exp32
from sgrdb.networks.devices import device

type Array = Any  # of either library
type Weights = Mapping[str, Array]  # by their names in a model's file


class NumpyBackend:
    rows = 512  # in one pass, so that it stays within the processor's cache
    stars = 4096  # in one piece of work

    def array(self, values: np.ndarray) -> Array:
        return np.asarray(values, np.float32)

    def numpy(self, values: Array) -> np.ndarray:
        return values

    def relu(self, products: Array, bias: Array) -> Array:
        """Of their sum. It may overwrite the products."""
        _relu(products, bias)
        return products

    def silu(self, products: Array, bias: Array) -> Array:
        """Of their sum, with members as the first axis. It may overwrite the products."""
        _silu(products, bias)
        return products

    def softmax(self, logits: Array) -> Array:
        """Over the last of three axes."""
        return _softmax(np.ascontiguousarray(logits))


class TorchBackend:
    rows = stars = 2**16

    def array(self, values: np.ndarray) -> Array:
        return torch.tensor(values, dtype=torch.float32, device=device())

    def numpy(self, values: Array) -> np.ndarray:
        return values.cpu().numpy()

    def relu(self, products: Array, bias: Array) -> Array:
        return products.add_(bias).relu_()

    def silu(self, products: Array, bias: Array) -> Array:
        return torch.nn.functional.silu(products.add_(bias))

    def softmax(self, logits: Array) -> Array:
        return logits.softmax(-1)


type Backend = NumpyBackend | TorchBackend


def inference_backend() -> Backend:
    return NumpyBackend() if device() == "cpu" else TorchBackend()


@kernel
def _relu(values: np.ndarray, bias: np.ndarray) -> None:
    for n in range(values.shape[0]):
        for k in range(values.shape[1]):
            values[n, k] = max(values[n, k] + bias[k], np.float32(0))


@kernel
def _silu(values: np.ndarray, bias: np.ndarray) -> None:
    for m in range(values.shape[0]):
        for n in range(values.shape[1]):
            for k in range(values.shape[2]):
                x = values[m, n, k] + bias[m, 0, k]
                values[m, n, k] = x / (np.float32(1) + exp32(-x))


@kernel
def _softmax(logits: np.ndarray) -> np.ndarray:
    out = np.empty_like(logits)
    for m in range(logits.shape[0]):
        for n in range(logits.shape[1]):
            top, total = logits[m, n, 0], np.float32(0)
            for k in range(logits.shape[2]):
                top = max(top, logits[m, n, k])
            for k in range(logits.shape[2]):
                out[m, n, k] = exp32(logits[m, n, k] - top)
                total += out[m, n, k]
            for k in range(logits.shape[2]):
                out[m, n, k] /= total
    return out

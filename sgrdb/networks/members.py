"""Networks of one shape from several seeds, run side by side."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from sgrdb.dynamics.draws import Observations
from sgrdb.fits.posterior import Posteriors
from sgrdb.networks.answers import Answers
from sgrdb.networks.backends import Array, Backend, Weights, inference_backend
from sgrdb.networks.card import EnsembleCard


def perceptrons(weights: Weights, inputs: Array, backend: Backend) -> Array:
    """From (star, feature), or (member, star, feature), to (member, star, output)."""
    last = len(weights) // 2 - 1
    for layer in range(last):
        inputs = backend.silu(inputs @ weights[f"weights.{layer}"], weights[f"biases.{layer}"])
    return inputs @ weights[f"weights.{last}"] + weights[f"biases.{last}"]


class Perceptrons:
    """Trained ones, whose last layer is cut into `heads`."""

    heads: Sequence[int]

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._backend, self.members = inference_backend(), len(weights["weights.0"])
        self._weights = {name: self._backend.array(values) for name, values in weights.items()}

    def outputs(self, inputs: np.ndarray, probabilities: int, wanted: slice = slice(None)) -> list[np.ndarray]:
        """The wanted heads' outputs, as (member, star, output). The first few of all heads are made probabilities."""
        backend, heads = self._backend, list(enumerate(itertools.pairwise(np.cumsum([0, *self.heads]))))[wanted]
        found = [np.empty((self.members, len(inputs), end - start), np.float32) for _, (start, end) in heads]
        for first in range(0, len(inputs), backend.rows):
            rows = slice(first, first + backend.rows)
            block = perceptrons(self._weights, backend.array(inputs[rows]), backend)
            for whole, (k, (start, end)) in zip(found, heads, strict=True):
                head = block[..., start:end]
                whole[:, rows] = backend.numpy(backend.softmax(head) if k < probabilities else head)
        return found


class Members(Perceptrons, ABC):
    @abstractmethod
    def answers(self, stars: Observations) -> Answers: ...

    def likelihoods_by_place(self, stars: Observations) -> np.ndarray | None:
        """(star, population), as the mean of `Answers.likelihoods`, but of where the star is and not how it moves.

        None from a network that cannot tell. No catalogue's share is fitted with that.
        """
        return None

    def posteriors(self, stars: Observations, card: EnsembleCard) -> Posteriors:
        return self.answers(stars).posteriors(card)

"""Training an ensemble's screen on the ensemble's own answers."""

from pathlib import Path

import numpy as np
import torch

from sgrdb.common.threads import in_parallel
from sgrdb.dynamics.draws import Observations
from sgrdb.networks.card import SCREEN, EnsembleCard
from sgrdb.networks.devices import device
from sgrdb.networks.ensemble import Ensemble
from sgrdb.networks.examples import draw_particles, observed_anyhow
from sgrdb.networks.features import FEATURES, features
from sgrdb.networks.runtime import as_batch, fit, save_weights
from sgrdb.networks.screen import CENTRE, LOG_ODDS, UNIT
from sgrdb.networks.trainable import TrainablePerceptrons
from sgrdb.simulation.snapshot import Snapshot

_EXAMPLES, _EPOCHS = 2_000_000, 12
_SHARES = np.array([0.15, 0.25, 0.45, 0.05, 0.1])  # of ensemble.POPULATIONS: most stars of a large table are the disc's
_CAUTION = 20  # how much worse too low an answer is than too high a one


class _Pupil(TrainablePerceptrons):
    def loss(self, inputs: torch.Tensor, log_odds: torch.Tensor) -> torch.Tensor:
        excess = CENTRE + UNIT * self(inputs)[0, :, 0] - log_odds.clamp(*LOG_ODDS)
        too_low, too_high = (-excess).relu() * (log_odds > LOG_ODDS[0]), excess.relu() * (log_odds < LOG_ODDS[1])
        return (_CAUTION * too_low**2 + too_high**2).mean()


def train_screen(
    network: Ensemble, card: EnsembleCard, snapshots: list[Snapshot], others: list[np.ndarray], folder: Path, seed: int
) -> str:
    """Write it into the model's folder, and return its digest. `others` are as from `other_populations`."""
    rng, counts = np.random.default_rng([seed, 2]), np.rint(_EXAMPLES * _SHARES).astype(int)
    true = [draw_particles(snapshots, counts[0], rng).observed, *map(rng.choice, others, counts[1:], strict=True)]
    stars = observed_anyhow(rng.permutation(np.vstack(true)), rng)

    def log_odds(block: Observations) -> np.ndarray:
        answers = network.answers(block)
        populations = answers.populations(answers.likelihoods.mean(0), card)
        return np.log(populations[:, 0] / populations[:, 1:].sum(axis=1)).astype(np.float32)

    data = as_batch(features(stars), np.concatenate(in_parallel(log_odds, stars.chunks(4096))))
    validation, training = zip(*(each.tensor_split([len(stars) // 40]) for each in data), strict=True)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        pupil = _Pupil(1, (FEATURES, 64, 64, 64, 1)).to(device())
        hidden = list(pupil.weights)[1:-1]
        fit(pupil, lambda: training, validation, epochs=_EPOCHS, batch_size=4096, rate=4e-3, hidden=hidden)
    return save_weights(pupil, folder / SCREEN)

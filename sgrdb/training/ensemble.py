"""Training the ensemble on a suite of simulations."""

from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize

from sgrdb.common.digests import digest
from sgrdb.fits.posterior import RANKS, TIMES
from sgrdb.networks.card import SGR_PRIOR, Card, EnsembleCard
from sgrdb.networks.devices import device
from sgrdb.networks.ensemble import Ensemble
from sgrdb.networks.examples import draw_particles, examples, other_populations
from sgrdb.networks.runtime import as_batch, fit, save, weights_of
from sgrdb.networks.trainable import TrainableEnsemble
from sgrdb.simulation.noise import observe, survey_errors
from sgrdb.simulation.snapshot import Snapshot
from sgrdb.training.screen import train_screen
from sgrdb.validation.catalogues import scale_error
from sgrdb.validation.progenitor import radii_by_rank, radius_error
from sgrdb.validation.slopes import simulation_error

MEMBERS = 5
EXAMPLES = 500_000  # drawn in each epoch
REPEATS = 4  # how often each is shown, to one member or another


def train_ensemble(
    training: list[Snapshot], calibration: list[Snapshot], folder: Path, *, seed: int, epochs: int, command: str
) -> Card:
    """The calibration simulations choose the epoch and the blur, and give the metrics and the systematic errors."""
    rng = np.random.default_rng(seed)
    others = other_populations(12 * EXAMPLES, rng)
    judged_on = examples(calibration, others, EXAMPLES // 5, rng)
    order = rng.permutation(len(judged_on[0]))
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = TrainableEnsemble(MEMBERS).to(device())
        best = fit(
            network,
            lambda: as_batch(*examples(training, others, EXAMPLES, rng)),
            as_batch(*(each[order] for each in judged_on)),
            epochs=epochs,
            batch_size=MEMBERS * 2000,
            rate=4e-3,
            repeats=REPEATS,
            hidden=list(network.weights)[1:-1],
        )
    trained = {"epochs": epochs, "best_epoch": best}
    return _calibrate_and_save(network, training, calibration, others, folder, trained, seed, command)


def _best_blur(network: Ensemble, calibration: list[Snapshot], rng: np.random.Generator) -> tuple[float, float]:
    """A network is surer of a new simulation's timing than it should be; this blur makes the truth likeliest."""
    drawn = draw_particles(calibration, 40_000, rng)
    times = network.answers(observe(drawn.observed, survey_errors(drawn.observed, rng), rng)).times.mean(0)

    def surprise(blur: np.ndarray) -> float:
        return -np.log(np.sum(times * TIMES.blurring(*blur).T[TIMES.cell(drawn.ts)], axis=1) + 1e-9).mean()

    share, width = minimize(surprise, [0.3, 0.06], method="Nelder-Mead", bounds=[(0, 1), (0.01, 0.2)]).x.round(3)
    return float(share), float(width)


def _calibrate_and_save(
    module: TrainableEnsemble,
    training: list[Snapshot],
    calibration: list[Snapshot],
    others: list[np.ndarray],
    folder: Path,
    trained: dict[str, int],
    seed: int,
    command: str,
) -> Card:
    rng, network = np.random.default_rng([seed, 1]), Ensemble(weights_of(module))
    blur = _best_blur(network, calibration, rng)
    prior = draw_particles(training, 2_000_000, rng)
    card = EnsembleCard(
        members=MEMBERS,
        ts_prior=(TIMES.histogram(prior.ts) @ TIMES.blurring(*blur)).round(9).tolist(),
        rank_prior=RANKS.histogram(prior.rank).round(9).tolist(),
        sgr_prior=SGR_PRIOR,
        blur=blur,
        simulation_error=0,
        radii=radii_by_rank(prior),
    )
    test = draw_particles(calibration, 20_000, rng, shares=(0.5, 0.5, 0))
    times = network.posteriors(observe(test.observed, survey_errors(test.observed, rng), rng), card).times.mean(0)
    shuffled = rng.permutation(len(times))
    measured = {
        "simulation_error": simulation_error(network, card, calibration, rng),
        "scale_error": scale_error(network, card, calibration, rng),
        "radius_error": radius_error(network, card, calibration, rng),
        "screen_digest": train_screen(network, card, training, others, folder, seed),
    }
    return save(
        module,
        folder,
        format=2,
        recipe="ensemble",
        simulation=f"a suite of {len(training)} sgrdb simulations",
        training={
            "simulations": [snapshot.name for snapshot in training],
            "calibration": [snapshot.name for snapshot in calibration],
            "digest": digest([snapshot.digest for snapshot in training]),
            **trained,
        },
        seed=seed,
        earliest_stripping=float(min(snapshot.ts.min() for snapshot in training)),
        test=tuple(values[shuffled] for values in (test.ts, *TIMES.moments(times))),
        command=command,
        ensemble=card.model_copy(update=measured),
    )

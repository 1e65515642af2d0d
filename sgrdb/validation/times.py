"""How well the models recover stripping times, and whether their intervals can be trusted."""

from collections.abc import Iterator

import numpy as np
import torch

from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.settings import Draws
from sgrdb.fits.posterior import TIMES
from sgrdb.networks.card import EnsembleCard
from sgrdb.networks.devices import device
from sgrdb.networks.ensemble import Ensemble
from sgrdb.networks.examples import draw_particles
from sgrdb.networks.features import features
from sgrdb.networks.members import Members
from sgrdb.networks.model import Model
from sgrdb.networks.runtime import Batch, as_batch, fit, scores, weights_of
from sgrdb.networks.trainable import TrainableEnsemble
from sgrdb.simulation.noise import observe, survey_errors
from sgrdb.simulation.snapshot import OLD_WRAP, Snapshot, balanced
from sgrdb.validation.result import Result


def mean_times(model: Model, stars: Observations) -> np.ndarray:
    """An outlier is scored as if it had been given the prior's mean, so that calling a star one gains nothing."""
    ts, card = model.infer(stars, Draws())["ts"], model.card.ensemble
    return (ts.fill_null(float(TIMES.moments(np.array(card.ts_prior))[0])) if card else ts).to_numpy()


def levels(posterior: np.ndarray, ts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The posterior's mass below the truth. A bound star takes a random place in the point mass, as if it had width."""
    cell, rows = TIMES.cell(ts), np.arange(len(ts))
    within = np.where(ts == 0, rng.random(len(rows)), (ts - TIMES.low[cell]) / (TIMES.high[0] - TIMES.low[0]))
    return np.cumsum(posterior, axis=1)[rows, cell] - (1 - within) * posterior[rows, cell]


def covered(level: np.ndarray) -> tuple[float, float]:
    """The percentages inside the central 68% and 95% intervals."""
    inner, outer = (100 * float(np.mean(np.abs(level - 0.5) < half)) for half in (0.34, 0.475))
    return inner, outer


def errors(
    models: dict[str, Model], snapshots: list[Snapshot], label: str, rng: np.random.Generator
) -> Iterator[Result]:
    """On 6000 stripped particles, half old and half young, with one error model for all networks."""
    picked = [(each, balanced(each.ts, -(-3000 // len(snapshots)), rng, each.name)) for each in snapshots]
    true, ts = (
        np.vstack([each.observed[rows] for each, rows in picked]),
        np.concatenate([each.ts[rows] for each, rows in picked]),
    )
    for relative, factor in ((0.05, 2), (0.15, 4)):
        stars = observe(true, survey_errors(true, rng, relative), rng)
        mse = {name: float(np.mean((mean_times(model, stars) - ts) ** 2)) for name, model in models.items()}
        limit = min(mse["paper"] / factor, mse["paper-noisy"])
        yield Result(
            f"T_s MSE, {label}, {relative:.0%} distance errors",
            "; ".join(f"{name} {value:.4f}" for name, value in mse.items()),
            f"{factor}x below paper, and below paper-noisy",
            mse["ensemble"] <= limit,
        )


def coverage(
    network: Members, card: EnsembleCard, snapshots: list[Snapshot], rng: np.random.Generator
) -> Iterator[Result]:
    """Of complete stars, by their distance errors and by their wrap."""
    drawn = draw_particles(snapshots, 60_000, rng)
    relative = rng.uniform(0, 0.3, len(drawn.ts))
    stated = survey_errors(drawn.observed, rng)
    stated[:, 0] = relative * drawn.observed[:, 2]
    posterior = network.posteriors(observe(drawn.observed, stated, rng), card).times.mean(0)
    level = levels(posterior, drawn.ts, rng)
    p_old = posterior[:, TIMES.high <= OLD_WRAP].sum(axis=1)
    groups = {"all stars": relative >= 0}
    groups |= {
        f"distance error {low:.0%} to {low + 0.1:.0%}": (relative >= low) & (relative < low + 0.1)
        for low in (0, 0.1, 0.2)
    }
    groups |= {
        f"P(old wrap) {low} to {high}": (p_old >= low) & (p_old <= high)
        for low, high in ((0, 0.1), (0.1, 0.9), (0.9, 1))
    }
    for name, chosen in groups.items():
        inner, outer = covered(level[chosen])
        yield Result(
            f"Coverage, {name}",
            f"{inner:.1f}%, {outer:.1f}%",
            "68 and 95, within 3",
            abs(inner - 68) <= 3 and abs(outer - 95) <= 3,
        )


def unseen_coverage(
    network: Members, card: EnsembleCard, snapshots: list[Snapshot], label: str, target: tuple[int, int],
    rng: np.random.Generator,
) -> Result:  # fmt: skip
    """Of stripped stars in simulations of a kind that training never saw."""
    drawn = draw_particles(snapshots, 30_000, rng, shares=(0.5, 0.5, 0))
    stars = observe(drawn.observed, survey_errors(drawn.observed, rng), rng)
    inner, outer = covered(levels(network.posteriors(stars, card).times.mean(0), drawn.ts, rng))
    return Result(
        f"Coverage, {label}, unseen in training",
        f"{inner:.1f}%, {outer:.1f}%",
        "{} to {}% for the first".format(*target),
        target[0] <= inner <= target[1],
    )


def papers_task(snapshot: Snapshot, rng: np.random.Generator) -> Result:
    """One network of the ensemble's design, trained and tested on one simulation, without noise."""
    held = balanced(snapshot.ts, 3000, rng, snapshot.name)
    old = snapshot.ts[held] < OLD_WRAP
    validation = np.concatenate([held[old][:500], held[~old][:500]])
    test = np.setdiff1d(held, validation)
    rest = np.setdiff1d(np.flatnonzero(snapshot.ts < 0), held)
    wraps = rest[snapshot.ts[rest] < OLD_WRAP], rest[snapshot.ts[rest] >= OLD_WRAP]
    stars = Observations(snapshot.observed, np.zeros((len(snapshot.ts), 5)), np.zeros(len(snapshot.ts), np.uint64))
    inputs = features(stars)

    def batch(rows: np.ndarray, blur: float = 0) -> Batch:
        labels = np.column_stack([TIMES.cell(snapshot.ts[rows]), np.full((len(rows), 3), -1)])
        return as_batch(
            inputs[rows] + blur * rng.standard_normal(inputs[rows].shape, np.float32),
            labels,
            np.full((len(rows), 4), np.nan, np.float32),
        )

    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = TrainableEnsemble(1).to(device())
        # A slight blur keeps it from learning the few old particles by heart.
        fit(
            network,
            lambda: batch(np.concatenate([rng.choice(wrap, 5 * len(wraps[0])) for wrap in wraps]), 0.02),
            batch(validation),
            epochs=25,
            batch_size=512,
            rate=4e-3,
        )
    found = scores(snapshot.ts[test], *TIMES.moments(Ensemble(weights_of(network)).answers(stars[test]).times[0]))
    measured = f"MSE {found['mse']:.4f}, MAE {found['mae']:.3f}"
    return Result(
        f"The paper's task, on {snapshot.name}",
        measured,
        "0.0065 and 0.03",
        found["mse"] <= 0.0065 and found["mae"] <= 0.03,
    )

"""The paper's training recipe, without noise and with that of its Appendix A."""

from pathlib import Path

import numpy as np
import torch

from sgrdb.common.threads import limited
from sgrdb.networks.card import Card
from sgrdb.networks.devices import device
from sgrdb.networks.runtime import Batch, fit, save, tensor
from sgrdb.networks.trainable import TrainablePaper
from sgrdb.simulation.noise import observe, survey_errors, visible_giants
from sgrdb.simulation.snapshot import OLD_WRAP, Snapshot, balanced

PER_WRAP = 5000


def chosen_rows(snapshot: Snapshot, seed: int) -> np.ndarray:
    """The first 80% train, the next 10% validate, and the last 10% test."""
    return balanced(snapshot.ts, PER_WRAP, np.random.default_rng(seed), snapshot.name)


def as_examples(snapshot: Snapshot, rows: np.ndarray, recipe: str, rng: np.random.Generator) -> Batch:
    """With noise, the examples are mock stars with G < 19: a near particle gives more of them than a far one."""
    if recipe == "paper":
        return tensor(snapshot.observed[rows]), tensor(snapshot.ts[rows])
    old, brightness = snapshot.ts[rows] < OLD_WRAP, visible_giants(snapshot.observed[rows, 2])
    rows = rng.choice(rows, len(rows), p=brightness / np.where(old, brightness[old].sum(), brightness[~old].sum()) / 2)
    true = snapshot.observed[rows]
    return tensor(observe(true, survey_errors(true, rng), rng).values), tensor(snapshot.ts[rows])


def train_paper(snapshot: Snapshot, folder: Path, *, recipe: str, seed: int, epochs: int, command: str) -> Card:
    rows, rng = chosen_rows(snapshot, seed), np.random.default_rng([seed, 1])
    splits = np.split(rows, [len(rows) * 8 // 10, len(rows) * 9 // 10])
    training, validation, test = (as_examples(snapshot, split, recipe, rng) for split in splits)

    with torch.random.fork_rng(), limited(1):  # the batches are too small to share out
        torch.manual_seed(seed)
        network = TrainablePaper().to(device())
        low, middle, high = training[0].quantile(tensor(np.array([0.16, 0.5, 0.84])), dim=0)
        network.centre[:], network.scale[:] = middle, (high - low) / 2
        best = fit(network, lambda: training, validation, epochs=epochs, batch_size=256, rate=6e-3, average=True)
    with torch.no_grad():
        mean, log_variance = (values.cpu().numpy() for values in network(test[0]))
    return save(
        network,
        folder,
        recipe=recipe,
        simulation=snapshot.name,
        training={"digest": snapshot.digest, "particles": len(rows), "epochs": epochs, "best_epoch": best},
        seed=seed,
        earliest_stripping=float(snapshot.ts.min()),
        test=(test[1].cpu().numpy(), mean, np.exp(log_variance / 2)),
        command=command,
    )

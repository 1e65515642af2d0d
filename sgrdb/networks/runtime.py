"""The loop that trains a network, and saving the result."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import torch

from sgrdb.common.digests import file_digest
from sgrdb.common.errors import SgrdbError
from sgrdb.common.files import atomic, write_text
from sgrdb.common.progress import working
from sgrdb.common.threads import thread_budget
from sgrdb.networks.card import CARD, TEST, WEIGHTS, Card
from sgrdb.networks.devices import device
from sgrdb.networks.muon import Muon

Batch = tuple[torch.Tensor, ...]


def tensor(values: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(values, dtype=torch.float32).to(device())


def as_batch(inputs: np.ndarray, *labels: np.ndarray) -> Batch:
    return tensor(inputs), *(torch.as_tensor(each).to(device()) for each in labels)


def weights_of(network: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: values.cpu().numpy() for name, values in network.state_dict().items()}


def fit(
    network: Any,
    epoch_data: Callable[[], Batch],
    validation: Batch,
    *,
    epochs: int,
    batch_size: int,
    rate: float,
    average: bool = False,
    repeats: int = 1,
    hidden: Sequence[torch.Tensor] = (),
) -> int:
    """Minimise `network.loss` with Adam, keep the epoch of least validation loss, and return its number.

    The learning rate falls on a cosine. With `average` it stays up, and a running average of the weights
    is what is judged and kept, which overfits a small training set less. An epoch shows its data `repeats` times.
    The `hidden` weights, each a stack of matrices, learn by Muon instead.
    """
    torch.set_num_threads(thread_budget())
    others = [each for each in network.parameters() if not any(each is stack for stack in hidden)]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(others, rate, fused=True)]
    if hidden:
        optimisers.append(Muon(hidden, 4 * rate))
    judged = copy.deepcopy(network) if average else network
    torch.set_flush_denormal(True)  # dead units' moments decay into numbers that are slow to compute with
    best, best_epoch, best_state = np.inf, 0, None
    with working("training", epochs) as advance, ThreadPoolExecutor(1) as ahead:
        coming = ahead.submit(copy_context().run, epoch_data)
        for epoch in range(epochs):
            data = coming.result()
            if epoch + 1 < epochs:  # so that a GPU need not wait for it
                coming = ahead.submit(copy_context().run, epoch_data)
            batches = (torch.randperm(repeats * len(data[0])) % len(data[0])).to(device()).split(batch_size)
            for step, rows in enumerate(batches):
                progress = (epoch + step / len(batches)) / epochs
                fall = 1 if average else (1 + np.cos(np.pi * progress)) / 2
                network.zero_grad()
                network.loss(*(values.index_select(0, rows) for values in data)).backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
                for optimiser in optimisers:
                    optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * min(50 * progress + 0.01, 1) * fall
                    optimiser.step()
                for mean, weight in zip(judged.parameters(), network.parameters(), strict=True) if average else ():
                    mean.data.lerp_(weight.data, min(50 / (epochs * len(batches)), 1))
            with torch.no_grad():
                if (score := float(judged.loss(*validation))) < best:
                    best, best_epoch, best_state = score, epoch + 1, copy.deepcopy(judged.state_dict())
            advance(1)
    torch.set_flush_denormal(False)
    if best_state is None:
        raise SgrdbError("Training gave no finite loss. Check the simulation's columns and units.")
    network.load_state_dict(best_state)
    return best_epoch


def scores(truth: np.ndarray, ts: np.ndarray, error: np.ndarray) -> dict[str, float]:
    miss = np.abs(ts - truth)
    return {
        "mse": float(np.mean(miss**2)),
        "mae": float(np.mean(miss)),
        "within_2_sigma": float(np.mean(miss < 2 * error)),
    }


def save_weights(network: torch.nn.Module, path: Path) -> str:
    """Returns the file's digest."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(weights_of(network)))
    return file_digest(path)


def save(network: torch.nn.Module, folder: Path, test: tuple[np.ndarray, ...], **described: Any) -> Card:
    """`test` is the true time, the predicted one and its error, for test particles in random order."""
    weights_digest = save_weights(network, folder / WEIGHTS)
    pq.write_table(
        pa.table([values[:1000].astype("f4") for values in test], ["truth", "ts", "ts_error"]),
        folder / TEST,
        use_dictionary=False,
    )
    card = Card(**described, metrics=scores(*test), weights_digest=weights_digest)
    write_text(folder / CARD, card.model_dump_json(indent=2, exclude_none=True) + "\n")
    return card

"""The card that says how a model's weights were made, and the names of its folder's files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

lazy import numpy as np
lazy from safetensors.numpy import load_file

from sgrdb.common.digests import digest
from sgrdb.common.schema import Section

CARD, WEIGHTS, SCREEN, TEST = "card.json", "weights.safetensors", "screen.safetensors", "test.parquet"
PHASE_SPACE = frozenset({"distance", "proper_motion", "vlos"})
SHARE_COLUMNS = ("populations", "populations_by_place")  # what shares.py needs of a model
# Makes Sgr 0.3 of the stars beyond 20 kpc and within 20 deg of its plane, as Penarrubia & Petersen (2021) find.
SGR_PRIOR = 0.06


class EnsembleCard(Section):
    members: int
    ts_prior: list[float]  # of training: one value for each of posterior.TIME_EDGES' bins, then for bound stars
    rank_prior: list[float]
    sgr_prior: float  # behind p_sgr: Sgr's share of all halo and thick-disc stars
    blur: tuple[float, float] = (0, 0)  # the share of each posterior that is blurred, and by what fraction of ts
    simulation_error: float  # the rms error of the slope on left-out simulations, as a fraction of the slope
    scale_error: float = 0  # the rms error of the distance scale on them, as a fraction
    radii: list[tuple[float, float]] | None = None  # by rank: the mean and spread of the initial radius, in kpc
    radius_error: float = 0  # as simulation_error, for the slope against that radius
    screen_digest: str | None = None  # of the file SCREEN, if it has one


class Card(Section):
    format: Literal[1, 2] = 1  # 2 is an ensemble that takes incomplete stars
    recipe: Literal["paper", "paper-noisy", "ensemble"]
    simulation: str  # names the training data in every output
    training: dict[str, Any]
    seed: int
    earliest_stripping: float
    metrics: dict[str, float]  # on the test split
    command: str
    weights_digest: str
    ensemble: EnsembleCard | None = None


@dataclass
class Trained:
    """A model's folder, with the name that results call it by."""

    name: str
    folder: Path
    card: Card

    @property
    def key(self) -> str:
        return digest(self.name, self.card)

    def weights(self, name: str = WEIGHTS) -> dict[str, np.ndarray]:
        return load_file(self.folder / name)

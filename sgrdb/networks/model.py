"""What every stripping-time model offers, and finding one by its name or its folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

lazy import numpy as np
lazy import pyarrow as pa

from sgrdb.common.digests import file_digest
from sgrdb.common.errors import SgrdbError, suggest
from sgrdb.common.files import MODELS
from sgrdb.common.schema import validate
from sgrdb.dynamics.settings import Draws
from sgrdb.fits.settings import Against, Request
from sgrdb.networks.card import CARD, SCREEN, WEIGHTS, Card
from sgrdb.networks.ensemble_model import EnsembleModel, Format1Model
from sgrdb.networks.paper_model import PaperModel
lazy from sgrdb.dynamics.draws import Observations
lazy from sgrdb.fits.result import Fit
lazy from sgrdb.networks.scale import DistanceScale


class Model(Protocol):
    """A trained network, and the fit of the gradient that suits its answers."""

    name: str
    folder: Path
    card: Card
    needs: frozenset[str]  # which of draws.QUANTITIES a star must have for it to answer
    gives: frozenset[str]  # which of `p_sgr` and `energy_rank` it adds to the stripping time
    fit_cuts: frozenset[str]  # which of the optional cuts in gradient_cuts.sql its fit needs

    @property
    def key(self) -> str:
        """Changes with its name or its card, which holds the digest of its weights."""

    @property
    def variables(self) -> tuple[Against, ...]:
        """What it can fit a trend against."""

    def infer(self, stars: Observations, draws: Draws, shares: bool = False) -> pa.Table:
        """One row a star, in the same columns from every model. What it cannot give is NULL.

        `shares` adds SHARE_COLUMNS, from which `shares.py` fits a catalogue's prior.
        """

    def rules_out(self, stars: Observations, odds: float) -> np.ndarray:
        """Which stars a cheap screen finds to have lower odds than these of being Sgr's. Without a screen, none."""

    def distance_scale(self, stars: Observations) -> DistanceScale | None:
        """The scale of a catalogue's distances, or None if these stars or this model cannot measure it."""

    def fit_gradient(self, stars: pa.Table, request: Request) -> Fit:
        """`stars` has the observations, the metallicities, and what `infer` gave for them."""


_RECIPES: dict[tuple[str, int], Callable[[str, Path, Card], Model]] = {
    ("paper", 1): PaperModel,
    ("paper-noisy", 1): PaperModel,
    ("ensemble", 1): Format1Model,
    ("ensemble", 2): EnsembleModel,
}


def find_model(name: str, relative_to: Path = Path()) -> Model:
    """A shipped model by its name, or any by its folder. A trained one never passes for a shipped one."""
    shipped = sorted(path.parent.name for path in MODELS.glob(f"*/{CARD}"))
    folder = MODELS / name if name in shipped else (relative_to / Path(name).expanduser()).resolve()
    folder = folder.parent if folder.name in (CARD, WEIGHTS) else folder
    if not (folder / CARD).is_file():
        raise SgrdbError(
            f"'{name}' is neither a shipped model nor a folder from `sgrdb train`. {suggest(name, shipped)}"
        )
    try:
        card = validate(Card, json.loads((folder / CARD).read_text(encoding="utf-8")), folder / CARD)
    except ValueError as error:
        raise SgrdbError(f"{folder / CARD} is damaged ({error}). Restore it, or train again.") from None
    for file, known in ((WEIGHTS, card.weights_digest), (SCREEN, card.ensemble and card.ensemble.screen_digest)):
        if known is not None and not ((folder / file).is_file() and file_digest(folder / file) == known):
            raise SgrdbError(f"{folder / file} is not the file that its card describes. Restore it, or train again.")
    label = f"./{folder.name}" if folder.name in shipped and name not in shipped else folder.name
    if (card.recipe, card.format) not in _RECIPES:
        raise SgrdbError(f"{folder / CARD}: there is no format {card.format} of '{card.recipe}'. Restore the card.")
    return _RECIPES[card.recipe, card.format](label, folder, card)

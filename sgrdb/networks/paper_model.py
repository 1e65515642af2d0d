"""`paper` and `paper-noisy`: the published network and the published fit."""

lazy import numpy as np
lazy import pyarrow as pa

from sgrdb.dynamics.settings import Draws
from sgrdb.fits.settings import Against, Request
from sgrdb.networks.card import PHASE_SPACE, Trained
lazy from sgrdb.dynamics.draws import Observations
lazy from sgrdb.fits.gradient import paper_gradient
lazy from sgrdb.fits.result import Fit
lazy from sgrdb.networks.columns import as_table
lazy from sgrdb.networks.inference import inferred
lazy from sgrdb.networks.paper import PaperNetwork


class PaperModel(Trained):
    needs = PHASE_SPACE
    gives = frozenset[str]()
    variables: tuple[Against, ...] = ("ts",)
    fit_cuts = frozenset({"ts_error", "ts_range"})

    def infer(self, stars: Observations, draws: Draws, shares: bool = False) -> pa.Table:
        network = PaperNetwork(self.weights())

        def answer(block: Observations) -> pa.Table:
            return as_table(block.without("parallax"), network.infer(block, draws), {})

        return inferred(stars, self.needs, answer, shares)

    def rules_out(self, stars: Observations, odds: float) -> np.ndarray:
        return np.zeros(len(stars), bool)

    def distance_scale(self, stars: Observations) -> None:
        return None

    def fit_gradient(self, stars: pa.Table, request: Request) -> Fit:
        return paper_gradient(stars, request)

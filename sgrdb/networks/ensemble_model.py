"""`ensemble`: whole posteriors from several networks, and the fit that takes them as likelihoods."""

lazy import numpy as np
lazy import pyarrow as pa

from sgrdb.common.errors import SgrdbError
from sgrdb.dynamics.settings import Draws
from sgrdb.fits.settings import Against, Request
from sgrdb.networks.card import CARD, PHASE_SPACE, SCREEN, SHARE_COLUMNS, EnsembleCard, Trained
lazy from sgrdb.common.threads import in_parallel
lazy from sgrdb.dynamics.draws import Observations
lazy from sgrdb.fits.gradient import ensemble_gradient
lazy from sgrdb.fits.posterior import RANKS, TIMES, radii_grid
lazy from sgrdb.fits.result import Fit
lazy from sgrdb.networks.columns import as_table, interleaved
lazy from sgrdb.networks.ensemble import Ensemble
lazy from sgrdb.networks.features import usable
lazy from sgrdb.networks.format1 import Format1Ensemble
lazy from sgrdb.networks.inference import inferred
lazy from sgrdb.networks.members import Members
lazy from sgrdb.networks.scale import DistanceScale, measure_scale
lazy from sgrdb.networks.screen import Screen

_OUTLIER_ODDS = 1e-5  # a star with lower ones is an outlier in any case, and gets only its p_sgr


class EnsembleModel(Trained):
    needs = frozenset[str]()
    gives = frozenset({"p_sgr", "energy_rank"})
    fit_cuts = frozenset({"like_training"})

    @property
    def calibration(self) -> EnsembleCard:
        if self.card.ensemble is None:
            raise SgrdbError(f"{self.folder / CARD} does not describe an ensemble. Name one from `sgrdb train`.")
        return self.card.ensemble

    @property
    def variables(self) -> tuple[Against, ...]:
        return ("ts", "energy_rank", "initial_radius") if self.calibration.radii else ("ts", "energy_rank")

    def network(self) -> Members:
        return Ensemble(self.weights())

    def infer(self, stars: Observations, draws: Draws, shares: bool = False) -> pa.Table:
        network, card = self.network(), self.calibration

        def answer(block: Observations) -> pa.Table:
            answers = network.answers(block)
            populations = answers.populations(answers.likelihoods.mean(0), card)
            regardless = {"p_sgr": populations[:, 0], "is_outlier": answers.is_outlier}
            if shares and (by_place := network.likelihoods_by_place(block)) is not None:
                regardless |= dict(zip(SHARE_COLUMNS, (populations, answers.populations(by_place, card)), strict=True))
            return as_table(answers.stars, answers.if_in_sgr(card), regardless)

        def dismiss(block: Observations) -> pa.Table:
            return as_table(usable(block), {}, {"p_sgr": np.zeros(len(block)), "is_outlier": np.full(len(block), True)})

        if shares or not (is_plain := self.rules_out(stars, _OUTLIER_ODDS)).any():
            return inferred(stars, self.needs, answer, shares)
        plain = inferred(stars[is_plain], self.needs, dismiss, shares)
        return interleaved(is_plain, plain, inferred(stars[~is_plain], self.needs, answer, shares))

    def rules_out(self, stars: Observations, odds: float) -> np.ndarray:
        if self.calibration.screen_digest is None:
            return np.zeros(len(stars), bool)
        return np.concatenate(in_parallel(Screen(self.weights(SCREEN)).odds, stars.chunks(4096))) < odds

    def distance_scale(self, stars: Observations) -> DistanceScale | None:
        return measure_scale(stars, self.network(), self.calibration)

    def fit_gradient(self, stars: pa.Table, request: Request) -> Fit:
        card = self.calibration
        posteriors = self.network().posteriors(Observations.from_table(stars), card)
        grid, error = RANKS if request.against == "energy_rank" else TIMES, card.simulation_error
        if request.against == "initial_radius" and card.radii:
            grid, error = radii_grid(card.radii), card.radius_error
        return ensemble_gradient(stars, posteriors, card.sgr_prior, error, request, grid)


class Format1Model(EnsembleModel):
    """An ensemble that was trained on complete stars alone."""

    needs = PHASE_SPACE

    def network(self) -> Members:
        return Format1Ensemble(self.weights())

    def distance_scale(self, stars: Observations) -> None:
        return None

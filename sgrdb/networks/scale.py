"""A catalogue's distance scale, measured against the stream.

With its distance hidden, the network says how probably each star is Sgr's, and how far away it then is. The scale is
the factor on the given distances that makes them likeliest under a mixture of that and a smooth field. A catalogue
favours some distances, which would pull the stream towards them; so the mixture is weighted by the catalogue's own
spread of distances over that of the halo.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.frames import sgr_coordinates, to_observables
from sgrdb.networks.card import EnsembleCard
from sgrdb.networks.expected import pooled
from sgrdb.networks.features import usable
from sgrdb.networks.members import Members
from sgrdb.networks.shares import fitted_share, reweighted
from sgrdb.simulation.interlopers import halo
from sgrdb.simulation.parameters import SUN

_STEP = 0.025  # in the logarithm of distance
_GRID = np.log(3) + _STEP * np.arange(200)
_SHIFTS = np.arange(-28, 29)  # factors from a half to two
_NEAREST, _FARTHEST, _MAX_BETA = 7, 200, 25  # kpc and deg: where the stream can be, at any of those factors
_MOST_STARS, _MOST_CANDIDATES, _FEWEST_MEMBERS = 40_000, 8000, 15
_LEAST_EVIDENCE = 10  # the logarithm of the likelihood ratio to a catalogue without the stream
# How far the simulated stream's distance is from the real one's, in each stretch of this many degrees: the scatter of
# the scale among such stretches, for the RR Lyrae of Pan-STARRS and ASAS-SN.
_STRETCH, _STRETCH_ERROR = 30, 0.055


class DistanceScale(NamedTuple):
    factor: float  # by which the given distances must be multiplied
    error: float  # statistical, and from how the simulations differ from each other and from the real stream
    stars: int  # about how many Sgr stars it rests on


def measure_scale(stars: Observations, network: Members, card: EnsembleCard) -> DistanceScale | None:
    """None if the stream cannot be made out in these stars' distances."""
    stars = usable(stars[subsample(stars)])
    if len(stars) < _FEWEST_MEMBERS:
        return None
    odds, mixtures = _without_distances(stars, network, card)
    rows = np.flatnonzero(odds > 0.02)[:_MOST_CANDIDATES]
    surprise, members = _profile(stars[rows], odds[rows], mixtures[:, rows], _spread(stars.values[:, 2]))
    best = int(surprise.argmin())
    if best in (0, len(_SHIFTS) - 1) or surprise[best] > -_LEAST_EVIDENCE or members[best].sum() < _FEWEST_MEMBERS:
        return None
    fine = np.linspace(_SHIFTS[0], _SHIFTS[-1], 2801)
    near = slice(best - 1, best + 2)
    curve = np.where(
        np.abs(fine - _SHIFTS[best]) < 1,
        np.polyval(np.polyfit(_SHIFTS[near], surprise[near], 2), fine),
        np.interp(fine, _SHIFTS, surprise),
    )
    weights = np.exp(curve.min() - curve)
    mean = np.average(fine, weights=weights)
    spread = _STEP * np.sqrt(np.average((fine - mean) ** 2, weights=weights))
    factor = float(np.exp(_STEP * mean))
    stretch = (sgr_coordinates(*stars.values[rows, :2].T)[0] + 180) // _STRETCH
    leverage = np.linalg.norm(np.bincount(stretch.astype(int), members[best])) / members[best].sum()
    error = np.linalg.norm([spread, card.scale_error, _STRETCH_ERROR * leverage])
    return DistanceScale(factor, factor * float(error), round(members[best].sum()))


def _in_reach(observed: np.ndarray) -> np.ndarray:
    beta = sgr_coordinates(*observed[:, :2].T)[1]
    return (np.abs(beta) < _MAX_BETA) & (observed[:, 2] > _NEAREST) & (observed[:, 2] < _FARTHEST)


def subsample(stars: Observations) -> np.ndarray:
    """The rows that are used, in an order that is as good as random and depends on the stars' identities alone."""
    rows = np.flatnonzero(_in_reach(usable(stars).values))
    return rows[np.lexsort((stars.values[rows, 2], stars.identity[rows] * np.uint64(0x9E3779B97F4A7C15)))[:_MOST_STARS]]


def _without_distances(stars: Observations, network: Members, card: EnsembleCard) -> tuple[np.ndarray, np.ndarray]:
    """The odds that each star is Sgr's, under the catalogue's own share, and its distance if it is."""
    parts = []
    for block in stars.without("distance").chunks(4096):
        answers, placed = network.answers(block), network.likelihoods_by_place(block)
        assert answers.mixtures is not None and placed is not None
        likelihoods = answers.likelihoods.mean(0), placed
        parts.append(
            (*(answers.populations(each, card) for each in likelihoods), answers.mixtures[:, :, 0].swapaxes(0, 1))
        )
    populations, by_place, mixtures = map(np.concatenate, zip(*parts, strict=True))
    found = reweighted(populations, np.array(fitted_share(populations, by_place).factors))
    return found[:, 0] / found[:, 1:].sum(axis=1), mixtures.swapaxes(0, 1)


def _spread(distance: np.ndarray) -> np.ndarray:
    """The share of these distances in each step of the grid, smoothed so that the stream's own peaks are gone."""
    inside = (np.log(_NEAREST) < _GRID) & (np.log(_FARTHEST) > _GRID)
    counts = np.bincount(np.rint((np.log(distance) - _GRID[0]) / _STEP).astype(int), minlength=len(_GRID))
    smooth, covered = gaussian_filter1d(np.array([counts, inside], float), 0.25 / _STEP, truncate=20)
    density = inside * (smooth / covered + 1e-6 * len(distance))
    return density / density.sum()


def _halo_spread() -> np.ndarray:
    distance = to_observables(halo(60_000, np.random.default_rng(0)), SUN)[:, 2]
    counts = np.histogram(np.log(distance), np.append(_GRID, _GRID[-1] + _STEP) - _STEP / 2)[0]
    return gaussian_filter1d(counts / len(distance), 0.25 / _STEP) + 1e-4


def _profile(
    stars: Observations, odds: np.ndarray, mixtures: np.ndarray, field: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At each shift: minus the log-likelihood, against no stream at all, and each star's probability of being Sgr's."""
    weights, centres, widths = pooled(mixtures)
    relative = stars.largest_errors()[:, :1]
    centres, widths = np.log(30) + centres / 2, np.hypot(widths / 2, relative * np.sqrt(3) / np.pi)
    stream = np.zeros((len(stars), len(_GRID)), np.float32)
    for weight, centre, width in np.array([weights, centres, widths], np.float32).transpose(2, 0, 1)[..., None]:
        stream += weight * _STEP / (4 * width) * (1 - np.tanh((_GRID.astype(np.float32) - centre) / (2 * width)) ** 2)
    contrast = stream / _halo_spread()  # Sgr over the halo, at each true distance

    place = (np.log(stars.values[:, 2]) - _GRID[0]) / _STEP
    cell, rows = place.astype(int), np.arange(len(stars))
    levels = np.linspace(-6, 3, 37)  # of the logarithm of a factor on all the odds
    boosted = np.exp(levels)[:, None] * odds
    surprise, members = [], []
    for shift in _SHIFTS:
        here = contrast[rows, cell + shift] * (cell + 1 - place) + contrast[rows, cell + shift + 1] * (place - cell)
        anywhere = contrast @ np.roll(field, shift)
        each = np.log((1 + boosted * anywhere) / (1 + boosted * here)).sum(axis=1)
        surprise.append(each.min() - np.log(np.exp(each.min() - each).mean()))
        members.append(1 - 1 / (1 + boosted[each.argmin()] * here))
    return np.array(surprise), np.array(members)

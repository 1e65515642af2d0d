"""The ensemble of a format-1 card, which needs all of phase space. It can be read and run, but not trained."""

import numpy as np

from sgrdb.common.compiled import kernel
from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.frames import KM_S
from sgrdb.fits.posterior import RANKS, TIMES
from sgrdb.networks.answers import Answers
from sgrdb.networks.features import in_sgr_frame
from sgrdb.networks.members import Members

FEATURES = 34
# The largest errors in training: relative in distance, mas/yr, and km/s.
MAX_DISTANCE_ERROR, MAX_MOTION_ERROR, MAX_VELOCITY_ERROR = 0.4, 1.5, 40.0
_TRAINING_SHARES = np.array([0.68, 0.26, 0.06])  # of Sgr, the halo and the background
_BACKGROUND_PRIOR = 0.02


class Format1Ensemble(Members):
    heads = (len(TIMES.low), len(RANKS.low), 3)

    def answers(self, stars: Observations) -> Answers:
        stars = stars.without("parallax")
        basis, sun, remnant = in_sgr_frame(stars)
        inputs = _features(basis, stars.values, stars.errors, sun, remnant)
        times, ranks, populations = self.outputs(inputs, probabilities=3)
        likelihoods = populations / _TRAINING_SHARES
        sgr, _, background = likelihoods.mean(0).T
        too_rough = stars.largest_errors() > [MAX_DISTANCE_ERROR, np.inf, MAX_MOTION_ERROR, MAX_VELOCITY_ERROR]
        is_outlier = ~(sgr > 0.1 * background) | too_rough.any(axis=1)
        return Answers(stars, times, ranks, likelihoods, (_BACKGROUND_PRIOR,), is_outlier)


@kernel
def _features(
    basis: np.ndarray, values: np.ndarray, errors: np.ndarray, sun: np.ndarray, remnant: np.ndarray
) -> np.ndarray:
    out = np.empty((len(values), FEATURES), np.float32)
    x, v = np.empty(3), np.empty(3)
    for n in range(len(values)):
        f, (_, _, distance, pmra, pmdec, vlos) = out[n], values[n]
        sight, east, north = basis[n, 0], basis[n, 1], basis[n, 2]
        r2 = v2 = radial = v_sight = apart = slip = 0.0
        for k in range(3):
            x[k] = sun[0, k] + distance * sight[k]
            v[k] = sun[1, k] + vlos * sight[k] + KM_S * distance * (pmra * east[k] + pmdec * north[k])
            r2, v2, radial, v_sight = r2 + x[k] ** 2, v2 + v[k] ** 2, radial + x[k] * v[k], v_sight + v[k] * sight[k]
            apart, slip = apart + (x[k] - remnant[0, k]) ** 2, slip + (v[k] - remnant[1, k]) ** 2
        r = np.sqrt(r2) + 1e-3
        for k, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            f[k] = sight[k] * (3 if k == 2 else 1.5)
            f[3 + k] = x[k] / 30
            f[6 + k] = v[k] / 150
            f[9 + k] = (x[i] * v[j] - x[j] * v[i]) / 2500
        f[12], f[13] = 3 * sight[0] * sight[1], 1.5 * (sight[0] ** 2 - sight[1] ** 2)
        f[14], f[15] = 2 * f[12] * f[13] / 1.5, (f[13] ** 2 - f[12] ** 2) / 1.5
        f[16], f[17] = 2 * np.log(distance / 30), 2 * np.log(r / 30)
        f[18], f[19] = v_sight / 80, radial / r / 100
        f[20] = (v2 / 2 + 200.0**2 * np.log(r / 60)) / 10_000  # the energy in a flat rotation curve
        f[21], f[22] = np.log(apart + 1) / 2 - 3, np.log(slip + 100) / 2 - 5

        # Motion and its errors along the stream and across it, which no distance error blurs.
        flat = np.sqrt(sight[0] ** 2 + sight[1] ** 2) + 1e-9
        cos, sin = north[2] / flat, east[2] / flat
        f[23], f[24] = (cos * pmra - sin * pmdec) / 1.2, (sin * pmra + cos * pmdec) / 1.2
        a, b = min(errors[n, 1], MAX_MOTION_ERROR), min(errors[n, 2], MAX_MOTION_ERROR)
        mixed = errors[n, 4] * a * b
        along = np.sqrt(max(cos**2 * a * a + sin**2 * b * b - 2 * sin * cos * mixed, 0.0))
        across = np.sqrt(max(sin**2 * a * a + cos**2 * b * b + 2 * sin * cos * mixed, 0.0))
        f[25], f[26] = np.log(along + 0.03) + 2, np.log(across + 0.03) + 2
        f[27] = 2 * (sin * cos * (a * a - b * b) + (cos**2 - sin**2) * mixed) / (along * across + 0.003)
        relative = min(errors[n, 0] / distance, MAX_DISTANCE_ERROR)
        f[28], f[29] = np.log(relative + 0.02) + 2.2, 8 * relative - 1.2
        f[30] = min(errors[n, 3], MAX_VELOCITY_ERROR) / 10 - 0.5
        f[31] = np.log(KM_S * distance * (along + across) / 2 + 5) - 3
        f[32], f[33] = 1.5 * x[0] / r, 1.5 * x[1] / r
        for k in range(FEATURES):  # far outside training, saturate instead of growing
            f[k] /= np.sqrt(1 + (f[k] / 12) ** 2)
    return out

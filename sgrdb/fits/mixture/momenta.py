"""Each star's angular momentum and its covariance, as each likelihood needs them, and whether it is in the volume."""

import numpy as np
import pyarrow as pa

from sgrdb.common.compiled import kernel
from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.frames import along_sightlines, angular_momentum, sgr_coordinates, to_phase_space
from sgrdb.dynamics.galaxy import Sun
from sgrdb.dynamics.settings import Draws
from sgrdb.fits.mixture.settings import Volume
from sgrdb.io.tables.arrays import float_table

MOMENTA = ("mixture_lx", "mixture_ly", "mixture_lz")
COVARIANCES = ("cov_xx", "cov_xy", "cov_xz", "cov_yy", "cov_yz", "cov_zz")
PLANE_MOMENTA = ("plane_lx", "plane_ly", "plane_lz")
PLANE_COVARIANCES = ("plane_xx", "plane_xy", "plane_xz", "plane_yy", "plane_yz", "plane_zz")
PLANE_NORMAL, PLANE_RADIUS = ("plane_nx", "plane_ny", "plane_nz"), "plane_radius"
PLANE_COLUMNS = (*PLANE_MOMENTA, *PLANE_COVARIANCES, *PLANE_NORMAL, PLANE_RADIUS)
_COLUMNS = MOMENTA + COVARIANCES + PLANE_COLUMNS

_THICKNESS = 100.0  # of a star's plane, kpc km/s: about what its tilt by a distance error amounts to
_MAX_RELATIVE_ERROR = 0.3  # up to which a distance is moved; the expansion in the error fails beyond it


def momenta(stars: Observations, volume: Volume, draws: Draws) -> pa.Table:
    covariances = []
    for chunk in stars.chunks(12_000 // draws.count):
        drawn = along_sightlines(chunk.values[:, :2], chunk.draw(draws.count, draws.seed), volume.sun)
        covariances.append(upper(_covariances_of_l(drawn)))
    xv = to_phase_space(stars.values, volume.sun)
    radius = np.linalg.norm(xv[:, :3], axis=1)
    columns = np.column_stack(
        [angular_momentum(xv), np.concatenate(covariances), _for_the_plane(stars, xv[:, :3], volume.sun), radius]
    )
    near_plane = np.abs(sgr_coordinates(*stars.values[:, :2].T)[1]) < volume.max_latitude
    return float_table(dict(zip(_COLUMNS, columns.T, strict=True))).append_column(
        "in_mixture_sample", pa.array(near_plane & (radius > volume.min_radius))
    )


@kernel
def _covariances_of_l(xv: np.ndarray) -> np.ndarray:
    """From (star, draw, 6) phase space."""
    stars, count = xv.shape[:2]
    out, l = np.empty((stars, 3, 3)), np.empty((3, count))
    for n in range(stars):
        for axis, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            total = 0.0
            for k in range(count):
                l[axis, k] = xv[n, k, i] * xv[n, k, j + 3] - xv[n, k, j] * xv[n, k, i + 3]
                total += l[axis, k]
            for k in range(count):
                l[axis, k] -= total / count
            for other in range(axis + 1):
                total = 0.0
                for k in range(count):
                    total += l[axis, k] * l[other, k]
                out[n, axis, other] = out[n, other, axis] = total / (count - 1)
    return out


def _for_the_plane(stars: Observations, position: np.ndarray, sun: Sun) -> np.ndarray:
    """L, its covariance and the plane's normal, expanded about the distance at which the star weighs most.

    A patch of proper motion covers an area of the plane that grows as (distance x radius)^2. That power law moves the
    centre of a log-normal distance outwards, by its slope times the variance.
    """
    sky, distance, (distance_error, pmra, pmdec, vlos, corr) = stars.values[:, :2], stars.values[:, 2], stars.errors.T
    from_sun = position - to_phase_space(np.zeros((1, 6)), sun)[:, :3]
    slope = 2 + 2 * (np.sum(from_sun * position, axis=1) / np.sum(position**2, axis=1)).clip(-1, 2)
    relative = distance_error / distance
    moved = distance * np.exp(slope * np.minimum(relative, _MAX_RELATIVE_ERROR) ** 2)

    # The centre, a step of one sigma along each independent error, and a step back in distance.
    points = np.repeat(stars.values[:, None, 2:], 6, axis=1)
    points[..., 0] = moved[:, None]
    points[:, 1, 0] *= 1 + relative
    points[:, 5, 0] *= 1 - relative
    points[:, 2, 1] += pmra
    points[:, 2, 2] += pmdec * corr
    points[:, 3, 2] += pmdec * np.sqrt(1 - corr**2)
    points[:, 4, 3] += vlos
    xv = along_sightlines(sky, points, sun)
    momentum = angular_momentum(xv)
    steps = momentum[:, 1:5] - momentum[:, :1]
    steps[:, 0] = (momentum[:, 1] - momentum[:, 5]) / 2
    normal = xv[:, 0, :3] / np.linalg.norm(xv[:, 0, :3], axis=1, keepdims=True)
    return np.hstack([momentum[:, 0], upper(on_plane(steps.transpose(0, 2, 1) @ steps, normal)), normal])


def on_plane(covariance: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Covariances projected on to the planes with these (N, 3) normals, and given the planes' thickness."""
    across = normal[:, :, None] * normal[:, None]
    return (np.eye(3) - across) @ covariance @ (np.eye(3) - across) + _THICKNESS**2 * across


def upper(matrices: np.ndarray) -> np.ndarray:
    return matrices[:, *np.triu_indices(3)]


def symmetric(triangles: np.ndarray) -> np.ndarray:
    """The inverse of `upper`."""
    return triangles[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]]]


def as_arrays(table: pa.Table) -> dict[str, np.ndarray]:
    return {name: table[name].to_numpy() for name in _COLUMNS}

"""A Gaussian component's density on a star's plane, and its gradient. docs/mixture.md derives it.

L is perpendicular to the star's position, so it lies in a plane. There a component has its Gaussian density times
|L|, and the star's errors turn that into a wider Gaussian times the expected |L|.

`stars` has a column for each star: its L, the upper triangle of L's covariance, and its scaled log radius.
`components` has a row for each component: its mean, its three variances and its radial slope.
"""

import numpy as np

from sgrdb.common.compiled import inline, kernel
from sgrdb.common.exponential import exp64
from sgrdb.fits.mixture.momenta import PLANE_COVARIANCES, PLANE_MOMENTA, PLANE_NORMAL, PLANE_RADIUS, on_plane, upper

_RADII, _PIVOT = (20.0, 100.0), 30.0  # kpc; beyond this range, which most samples span, shares stay as at its ends
_UNKNOWN = 3e5  # an error in L far beyond any width, kpc km/s

# In `blocked` stars and in the workspace, rows lie end to end at fixed offsets, so that the compiler can vectorise.
_BLOCK = 64
_RADIUS, _WEIGHT = 9 * _BLOCK, 10 * _BLOCK  # of the stars
_EXPONENT, _DENSITY = 7 * _BLOCK, 8 * _BLOCK  # of the workspace, after the log density's seven derivatives

Vector = tuple[float, float, float]


def measured(columns: dict[str, np.ndarray]) -> np.ndarray:
    """`stars`, from the columns that `momenta` gives."""
    log_radius = np.log(columns[PLANE_RADIUS].clip(*_RADII) / _PIVOT)
    return np.array([*(columns[name] for name in PLANE_MOMENTA + PLANE_COVARIANCES), log_radius])


def unmeasured(columns: dict[str, np.ndarray]) -> tuple[np.ndarray, float]:
    """The same stars with unknown motions, and the area by which their densities become integrals over their planes."""
    stars, normal = measured(columns), np.column_stack([columns[name] for name in PLANE_NORMAL])
    stars[:3], stars[3:9] = 0, upper(on_plane(_UNKNOWN**2 * np.eye(3), normal)).T
    return stars, 2 * np.pi * _UNKNOWN**2


def packed(means: np.ndarray, widths: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """`components`."""
    return np.column_stack([means, widths**2, slopes]).astype(float)


def blocked(stars: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    """`stars` for the kernels, filled up with copies of the first at no weight."""
    count = stars.shape[1]
    rows = np.vstack([stars, np.broadcast_to(weights, count)])
    rows = np.hstack([rows, np.repeat(rows[:, :1], -count % _BLOCK, axis=1)])
    rows[-1, count:] = 0
    return np.ascontiguousarray(rows.reshape(len(rows), -1, _BLOCK).swapaxes(0, 1)).reshape(-1, len(rows) * _BLOCK)


def densities(stars: np.ndarray, components: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(component, star) densities up to a constant, and the logarithm of the unit that each star's are in."""
    exponents, factors = exponents_and_factors(blocked(stars), components)[..., : stars.shape[1]]
    unit = exponents.max(axis=0)
    return factors * np.exp(np.maximum(exponents - unit, -200)), unit


@inline
def _term(stars: np.ndarray, i: int, mean: Vector, variance: Vector) -> tuple[float, float, Vector, Vector]:
    """The exponent, the square of the factor before it, and the log density's derivatives by mean and variance."""
    vx, vy, vz = variance
    xx, xy, xz = stars[3 * _BLOCK + i] + vx, stars[4 * _BLOCK + i], stars[5 * _BLOCK + i]
    yy, yz, zz = stars[6 * _BLOCK + i] + vy, stars[7 * _BLOCK + i], stars[8 * _BLOCK + i] + vz
    inverse = 1 / (xx * (yy * zz - yz * yz) + xy * (xz * yz - xy * zz) + xz * (xy * yz - xz * yy))
    # The precision matrix.
    pxx, pxy, pxz = (yy * zz - yz * yz) * inverse, (xz * yz - xy * zz) * inverse, (xy * yz - xz * yy) * inverse
    pyy, pyz, pzz = (xx * zz - xz * xz) * inverse, (xy * xz - xx * yz) * inverse, (xx * yy - xy * xy) * inverse
    x, y, z = stars[i] - mean[0], stars[_BLOCK + i] - mean[1], stars[2 * _BLOCK + i] - mean[2]
    ux, uy, uz = pxx * x + pxy * y + pxz * z, pxy * x + pyy * y + pyz * z, pxz * x + pyz * y + pzz * z

    # The mean of the star's true L, if it belongs to this component, and the trace of its covariance.
    mx, my, mz = mean[0] + vx * ux, mean[1] + vy * uy, mean[2] + vz * uz
    trace = vx + vy + vz - vx * vx * pxx - vy * vy * pyy - vz * vz * pzz
    square = mx * mx + my * my + mz * mz + np.pi / 4 * trace  # of the expected |L|

    over = 1 / square
    ax = (mx - pxx * vx * mx - pxy * vy * my - pxz * vz * mz) * over
    ay = (my - pxy * vx * mx - pyy * vy * my - pyz * vz * mz) * over
    az = (mz - pxz * vx * mx - pyz * vy * my - pzz * vz * mz) * over
    tx = (1 - vx * pxx) ** 2 + (vy * pxy) ** 2 + (vz * pxz) ** 2  # the trace's derivatives
    ty = (vx * pxy) ** 2 + (1 - vy * pyy) ** 2 + (vz * pyz) ** 2
    tz = (vx * pxz) ** 2 + (vy * pyz) ** 2 + (1 - vz * pzz) ** 2
    by_variance = (
        (ux * ux - pxx) / 2 + ax * ux + np.pi / 8 * tx * over,
        (uy * uy - pyy) / 2 + ay * uy + np.pi / 8 * ty * over,
        (uz * uz - pzz) / 2 + az * uz + np.pi / 8 * tz * over,
    )
    return -(x * ux + y * uy + z * uz) / 2, square * inverse, (ux + ax, uy + ay, uz + az), by_variance


@kernel
def _fill(stars: np.ndarray, p: np.ndarray, work: np.ndarray) -> None:
    """For a block of stars and one component. _DENSITY gets the factor before the exponential."""
    mean, variance, slope = (p[0], p[1], p[2]), (p[3], p[4], p[5]), p[6]
    for i in range(_BLOCK):
        exponent, square, by_mean, by_variance = _term(stars, i, mean, variance)
        work[i], work[_BLOCK + i], work[2 * _BLOCK + i] = by_mean
        work[3 * _BLOCK + i], work[4 * _BLOCK + i], work[5 * _BLOCK + i] = by_variance
        work[6 * _BLOCK + i] = stars[_RADIUS + i]
        work[_EXPONENT + i], work[_DENSITY + i] = exponent + slope * stars[_RADIUS + i], np.sqrt(square)


@kernel
def exponents_and_factors(blocks: np.ndarray, components: np.ndarray) -> np.ndarray:
    """(2, component, star), with the stars that fill the last block up."""
    out, work = np.empty((2, len(components), len(blocks) * _BLOCK)), np.empty(9 * _BLOCK)
    for b in range(len(blocks)):
        for k in range(len(components)):
            _fill(blocks[b], components[k], work)
            for i in range(_BLOCK):
                out[0, k, b * _BLOCK + i], out[1, k, b * _BLOCK + i] = work[_EXPONENT + i], work[_DENSITY + i]
    return out


@kernel
def sums(blocks: np.ndarray, components: np.ndarray, amplitudes: np.ndarray, mixed: bool) -> tuple[np.ndarray, float]:
    """Each star has a term for each component: its weight, times the amplitude, times the density.

    For each component, this gives the sums of the terms times the log density's derivatives, and last of the terms.
    If `mixed`, the terms are each star's shares of the whole density, and the log likelihood comes too.
    """
    count, value = len(components), 0.0
    out, work = np.zeros((count, 8)), np.empty((count, 9 * _BLOCK))
    unit, total = np.zeros(_BLOCK), np.ones(_BLOCK)
    for b in range(len(blocks)):
        stars = blocks[b]
        for k in range(count):
            _fill(stars, components[k], work[k])
        for k in range(count if mixed else 0):
            for i in range(_BLOCK):
                unit[i] = max(unit[i], work[k, _EXPONENT + i]) if k else work[k, _EXPONENT + i]
        for k in range(count):
            w, amplitude = work[k], amplitudes[k]
            for i in range(_BLOCK):
                w[_DENSITY + i] *= amplitude * exp64(w[_EXPONENT + i] - unit[i])
            for i in range(_BLOCK if mixed else 0):
                total[i] = w[_DENSITY + i] + (total[i] if k else 0.0)
        for i in range(_BLOCK if mixed else 0):
            value += stars[_WEIGHT + i] * (np.log(total[i]) + unit[i])
        for i in range(_BLOCK):
            work[0, _EXPONENT + i] = stars[_WEIGHT + i] / total[i]
        for k in range(count):
            w, scale = work[k], work[0, _EXPONENT:]
            x = y = z = xx = yy = zz = radial = terms = 0.0
            for i in range(_BLOCK):
                t = w[_DENSITY + i] * scale[i]
                x, y, z = x + t * w[i], y + t * w[_BLOCK + i], z + t * w[2 * _BLOCK + i]
                xx, yy, zz = xx + t * w[3 * _BLOCK + i], yy + t * w[4 * _BLOCK + i], zz + t * w[5 * _BLOCK + i]
                radial, terms = radial + t * w[6 * _BLOCK + i], terms + t
            for j, each in enumerate((x, y, z, xx, yy, zz, radial, terms)):
                out[k, j] += each
    return out, value

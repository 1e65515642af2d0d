"""Between observables and Galactocentric phase space.

Observables are (ra, dec, distance, pmra, pmdec, vlos) in deg, kpc, mas/yr and km/s. Phase space is
(x, y, z, vx, vy, vz) in kpc and km/s, in astropy's right-handed frame: the Sun is at x < 0.
"""

import numpy as np

from sgrdb.dynamics.galaxy import Sun

OBSERVABLES = ("ra", "dec", "distance", "pmra", "pmdec", "vlos")
KM_S = 4.740470463533348  # km/s of 1 mas/yr at 1 kpc


def rotation(axis: int, angle_deg: float) -> np.ndarray:
    """The matrix that turns the axes (not the vector) anticlockwise about `axis`."""
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[i, i], matrix[i, j], matrix[j, i], matrix[j, j] = cos, sin, -sin, cos
    return matrix


# The Galactic pole and node in ICRS, consistent with astropy's Galactic frame.
ICRS_TO_GALACTIC = rotation(2, 180 - 122.931925255) @ rotation(1, 90 - 27.128252414968) @ rotation(2, 192.859477894776)

# Majewski et al. 2003, turned over so that longitude grows along the leading arm.
GALACTIC_TO_SGR = np.diag([1, -1, -1]) @ rotation(2, 194.1) @ rotation(0, 76.5) @ rotation(2, 183.8)


def galactocentric_frame(sun: Sun) -> tuple[np.ndarray, np.ndarray]:
    """The rotation from ICRS axes, and the Sun's phase-space position."""
    tilt = rotation(1, -np.degrees(np.arcsin(sun.height / sun.distance)))
    # Sgr A* of Reid & Brunthaler 2004, and the roll that levels the Galactic plane.
    aim = rotation(0, 58.5986320306) @ rotation(1, 28.936175) @ rotation(2, 266.4051)
    return tilt @ aim, np.concatenate([tilt @ [-sun.distance, 0, 0], sun.velocity])


def sky_basis(lon_deg: np.ndarray, lat_deg: np.ndarray) -> np.ndarray:
    """(N, 3, 3): unit vectors along the line of sight, towards the east and towards the north."""
    lon, lat = np.radians(lon_deg), np.radians(lat_deg)
    cl, sl, cb, sb = np.cos(lon), np.sin(lon), np.cos(lat), np.sin(lat)
    rows = [cb * cl, cb * sl, sb, -sl, cl, np.zeros_like(cl), -sb * cl, -sb * sl, cb]
    return np.stack(rows, axis=-1).reshape(-1, 3, 3)


def sky_angles(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitude in [0, 360) and latitude, in degrees, of (N, 3) vectors."""
    x, y, z = vectors.T
    return np.degrees(np.arctan2(y, x)) % 360 % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def to_phase_space(observed: np.ndarray, sun: Sun) -> np.ndarray:
    """(N, 6) observables to (N, 6) phase space."""
    return along_sightlines(observed[:, :2], observed[:, None, 2:], sun)[:, 0]


def along_sightlines(sky: np.ndarray, motion: np.ndarray, sun: Sun) -> np.ndarray:
    """(N, 2) sky positions, each with (D, 4) values of the other observables, to (N, D, 6) phase space."""
    matrix, origin = galactocentric_frame(sun)
    basis = sky_basis(sky[:, 0], sky[:, 1]) @ matrix.T
    transform = np.zeros((len(sky), 5, 6))
    transform[:, 0, :3] = basis[:, 0]
    transform[:, 1:3, 3:] = KM_S * basis[:, 1:]
    transform[:, 3, 3:] = basis[:, 0]
    transform[:, 4] = origin
    distance, pmra, pmdec, vlos = np.moveaxis(motion, -1, 0)
    terms = np.stack([distance, distance * pmra, distance * pmdec, vlos, np.ones_like(vlos)], axis=1)
    return terms.transpose(0, 2, 1) @ transform


def to_observables(xv: np.ndarray, sun: Sun) -> np.ndarray:
    """(N, 6) phase space to (N, 6) observables."""
    matrix, origin = galactocentric_frame(sun)
    position, velocity = (xv[:, :3] - origin[:3]) @ matrix, (xv[:, 3:] - origin[3:]) @ matrix
    ra, dec = sky_angles(position)
    distance = np.linalg.norm(position, axis=1)
    vlos, east, north = np.einsum("nij,nj->in", sky_basis(ra, dec), velocity)
    return np.column_stack([ra, dec, distance, east / (KM_S * distance), north / (KM_S * distance), vlos])


def galactic_to_icrs(l: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ra, dec, and the (N, 2, 2) matrices that take (pml, pmb) to (pmra, pmdec)."""
    basis = sky_basis(l, b) @ ICRS_TO_GALACTIC
    ra, dec = sky_angles(basis[:, 0])
    return ra, dec, sky_basis(ra, dec)[:, 1:] @ basis[:, 1:].transpose(0, 2, 1)


def sgr_coordinates(ra: np.ndarray, dec: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Heliocentric Lambda in [-180, 180), positive in the leading arm, and Beta."""
    lon, lat = sky_angles(sky_basis(ra, dec)[:, 0] @ (GALACTIC_TO_SGR @ ICRS_TO_GALACTIC).T)
    return (lon + 180) % 360 - 180, lat


def nearest_turn(angle: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """The angle, plus the whole turns that bring it nearest to the guide."""
    return angle + 360 * np.rint((guide - angle) / 360)

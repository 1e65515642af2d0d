"""The part of the sky that a set of positions covers."""

import numpy as np
from astropy import units
from astropy_healpix import HEALPix

from sgrdb.archives.regions import LEVEL, Ranges


def footprint(ra: np.ndarray, dec: np.ndarray) -> Ranges:
    """With every neighbouring pixel: a match, or the place where its id was given, can lie next door."""
    grid = HEALPix(2**LEVEL, order="nested")
    pixels = np.unique(grid.lonlat_to_healpix(ra * units.deg, dec * units.deg))
    with np.errstate(invalid="ignore"):  # a few pixels have only seven neighbours
        padded = np.union1d(pixels, grid.neighbours(pixels))
    covered = np.zeros(grid.npix + 2, np.int8)
    covered[padded[padded >= 0] + 1] = 1
    edges = np.flatnonzero(np.diff(covered)).tolist()
    return [(first, after - 1) for first, after in zip(edges[::2], edges[1::2], strict=True)]

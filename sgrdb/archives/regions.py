"""Which files of a bulk Gaia copy lie near a survey's stars, judging by their names."""

import bisect
import re

from sgrdb.archives.addresses import Address

LEVEL = 8  # of nested HEALPix

Ranges = list[tuple[int, int]]  # of pixels: inclusive, sorted and apart


def pixels_of(name: str) -> tuple[int, int] | None:
    if match := re.search(r"GaiaSource_(\d{6})-(\d{6})\.", name):
        return int(match[1]), int(match[2])
    if match := re.search(r"Norder=(\d+)/.*Npix=(\d+)", name):
        order, pixel = int(match[1]), int(match[2])
        return (pixel << 2 * LEVEL) >> 2 * order, (((pixel + 1) << 2 * LEVEL) - 1) >> 2 * order
    return None


def near(addresses: list[Address], sky: Ranges) -> list[Address]:
    """A file whose name gives no region is always read. One is kept in any case, to show the columns."""
    ends = [last for _, last in sky]

    def is_needed(address: Address) -> bool:
        if (span := pixels_of(address.shown)) is None:
            return True
        at = bisect.bisect_left(ends, span[0])
        return at < len(sky) and sky[at][0] <= span[1]

    return list(filter(is_needed, addresses)) or addresses[:1]

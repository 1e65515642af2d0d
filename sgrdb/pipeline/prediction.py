"""Orbits, membership and stripping times for any table of stars, with no project."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sgrdb.common.schema import validate
from sgrdb.fits.mixture.density import published
from sgrdb.io.catalogues.request import Hdu, Options, log_reading, staging_of
from sgrdb.io.catalogues.staging import Staging
from sgrdb.io.tables.arrays import in_batches, side_by_side, unused_name
from sgrdb.io.tables.typed import described, like
from sgrdb.io.tables.whole import typed_batches
from sgrdb.networks.model import find_model
from sgrdb.pipeline.annotation import annotate
from sgrdb.project.settings import Settings

_ROWS = 2**17  # at a time


def predict(
    table: Any,
    model: str | os.PathLike[str] | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, Any] | None = None,
    hdu: Hdu = None,
    settings: Mapping[str, Any] | None = None,
    posterior: bool = False,
) -> Any:
    """Membership and the stripping time of every row of a table, and the orbit of each that has all of phase space.

    `table` is an astropy, pandas or Arrow table, and the result is of the same kind. A path gives Arrow, and a
    record array or a SkyCoord gives an astropy table. `model` is a name or a trained model's folder. `columns`,
    `units` and `hdu` are as in a source of sgrdb.toml, and `settings` holds its other sections, as in
    `{"draws": {"count": 1000}}`. `posterior` adds the column `ts_posterior`.
    """
    staging = staging_of(table, "table", Options(columns, units, hdu))
    result = pa.concat_tables(predictions(staging, model, settings or {}, posterior))
    log_reading(staging)
    return like(table, result)


def staged_rows(
    table: Any,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, Any] | None = None,
    hdu: Hdu = None,
    extra: Sequence[str] = (),
) -> pa.Table:
    """Any table's rows under our names and in our units, NULL where it has no value. `extra` names other quantities."""
    staging = staging_of(table, "table", Options(columns, units, hdu), extra=extra)
    rows = pa.concat_tables(staging)
    log_reading(staging)
    return rows


def predictions(
    staging: Staging, model: str | os.PathLike[str] | None, settings: Mapping[str, Any], posterior: bool
) -> Iterator[pa.Table]:
    """The table's own rows and columns, and ours beside them. One of theirs with one of our names gets `_input`."""
    chosen = validate(Settings, dict(settings), "settings")
    found = find_model(str(model or chosen.stripping.model))
    for _ in staging:  # a fault anywhere in the table is refused before the long work
        pass
    for rows, given in zip(in_batches(staging, _ROWS), in_batches(typed_batches(staging.reader), _ROWS), strict=True):
        results = described(annotate(rows, found, chosen, published(), posterior))
        ours, theirs = results.column_names, given.column_names
        names = [unused_name(name, "_input", ours + theirs) if name.lower() in ours else name for name in theirs]
        yield side_by_side(given.rename_columns(names), results)


class Outcome:
    """What the batches that have gone through `count` hold, in words."""

    def __init__(self) -> None:
        self._counts = Counter[str]()

    def count(self, predicted: pa.Table) -> pa.Table:
        p_sgr, is_member = predicted["p_sgr"], predicted["is_member"]
        flags = {"judged": p_sgr.is_valid(), "probable": pc.greater(p_sgr, 0.5), "members": is_member}
        self._counts.update({name: pc.sum(each, min_count=0).as_py() for name, each in flags.items()})
        self._counts.update(rows=len(predicted), orbitless=is_member.null_count)
        return predicted

    def __str__(self) -> str:
        n = self._counts
        probable = f"{n['probable']:,} have p_sgr above 0.5, " if n["judged"] else ""
        return (
            f"{n['rows']:,} rows: {probable}{n['members']:,} pass the four cuts, "
            f"{n['orbitless']:,} have no orbit (see `reason`)"
        )

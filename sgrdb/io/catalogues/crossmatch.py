"""Two tables in, their matched rows out."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sgrdb.common.errors import SgrdbError
from sgrdb.io.catalogues.matching import MAX_RADIUS_ARCSEC, find_nearest
from sgrdb.io.catalogues.request import Hdu, Options, log_reading, staging_of
from sgrdb.io.catalogues.staging import Staging
from sgrdb.io.database import light_session
from sgrdb.io.tables.arrays import side_by_side, unused_name
from sgrdb.io.tables.base import Reader
from sgrdb.io.tables.typed import described, like
from sgrdb.io.tables.whole import typed_batches

_POSITIONS = pa.schema({"id": pa.int64(), "ra": pa.float64(), "dec": pa.float64()})
_ADDED = ("separation", "n_candidates")


class _Side:
    def __init__(self, staging: Staging) -> None:
        self.reader, self.staging = staging.reader, staging
        self.unplaced = 0
        self.failure: SgrdbError | None = None

    def positions(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self.staging:
                self.unplaced += len(batch) - batch["reason"].null_count
                rows = np.arange(self.staging.rows, self.staging.rows + len(batch))
                yield from pa.table([rows, batch["ra"], batch["dec"]], schema=_POSITIONS).to_batches()
        except SgrdbError as error:  # DuckDB would wrap it in its own
            self.failure = error


@dataclass(frozen=True)
class Crossmatch:
    table: pa.Table
    left_rows: np.ndarray  # the number, in the left table, of each row
    unplaced: tuple[int, int]  # rows without a valid position


def crossmatch(
    left: Any,
    right: Any,
    radius_arcsec: float = 1.0,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, Any] | None = None,
    hdu: Hdu = None,
    left_columns: Mapping[str, str] | None = None,
    left_units: Mapping[str, Any] | None = None,
    left_hdu: Hdu = None,
    right_columns: Mapping[str, str] | None = None,
    right_units: Mapping[str, Any] | None = None,
    right_hdu: Hdu = None,
) -> Any:
    """The nearest right row for each left row that has one within the radius, in the left's order.

    Each side is a path or a table, as for `predict`; the result is of the left's kind. The first right row
    wins a tie. Columns that both sides have get `_left` and `_right`; `separation` (arcsec) and `n_candidates`
    are added. `columns`, `units` and `hdu` are as for `predict`, and apply to both tables.
    """
    stagings = open_sides(
        left,
        right,
        Options(columns, units, hdu),
        Options(left_columns, left_units, left_hdu),
        Options(right_columns, right_units, right_hdu),
    )
    found = match_tables(stagings[0], stagings[1], radius_arcsec)
    for staging in stagings:
        log_reading(staging)
    return like(left, found.table, found.left_rows)


def open_sides(left: Any, right: Any, both: Options, for_left: Options, for_right: Options) -> list[Staging]:
    """A column that is named for both tables need only be in one."""
    shared, stagings = dict(both.columns or {}), []
    for table, label, own in ((left, "the left table", for_left), (right, "the right table", for_right)):
        options = Options(
            shared | dict(own.columns or {}),
            dict(both.units or {}) | dict(own.units or {}),
            both.hdu if own.hdu is None else own.hdu,
        )
        stagings.append(staging_of(table, "positions", options, label, shared.keys() - dict(own.columns or {}).keys()))
    for ours, text in shared.items():
        if text and not any(
            row["column"] == ours and row["found_by"] == "you" for each in stagings for row in each.mapped
        ):
            raise SgrdbError(f"Neither table has what '{ours}={text}' names. {stagings[0].reader.nearest(text)}")
    return stagings


def match_tables(left: Staging, right: Staging, radius_arcsec: float) -> Crossmatch:
    if not 0 < radius_arcsec <= MAX_RADIUS_ARCSEC:
        raise SgrdbError(f"The radius is {radius_arcsec} arcsec. It must be above 0 and at most {MAX_RADIUS_ARCSEC}.")
    sides = _Side(left), _Side(right)
    targets, sources = (pa.RecordBatchReader.from_batches(_POSITIONS, side.positions()) for side in sides)
    with light_session(targets=targets, sources=sources) as db:
        find_nearest(db, radius_arcsec)
        found = db.rows("FROM nearest").to_arrow_table()
    for side in sides:
        if side.failure:
            raise side.failure
    with ThreadPoolExecutor(2) as pool:
        taken = pool.map(_take, [side.reader for side in sides], (found["target"], found["source"]))
        (lefts, left_order), (rights, right_order) = taken
        added = pool.submit(found.select(_ADDED).take, left_order)
        places = np.empty_like(right_order)
        places[right_order] = np.arange(len(places))
        halves = [lefts, rights.take(places[left_order])]
    names = [{name.lower() for name in half.column_names} for half in halves]
    shared = names[0] & names[1] | set(_ADDED)
    for i, suffix in enumerate(("_left", "_right")):
        halves[i] = halves[i].rename_columns(
            [
                unused_name(name, suffix, names[0] | names[1]) if name.lower() in shared else name
                for name in halves[i].column_names
            ]
        )
    table = side_by_side(*halves, described(added.result()))
    return Crossmatch(table, found["target"].to_numpy()[left_order], (sides[0].unplaced, sides[1].unplaced))


def _sorted(rows: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers in order, and where each came from. Sorting them packed is several times quicker than argsort."""
    bits = len(rows).bit_length()
    packed = np.sort(rows.to_numpy() << bits | np.arange(len(rows)))
    return packed >> bits, packed & (1 << bits) - 1


def _take(reader: Reader, rows: pa.ChunkedArray) -> tuple[pa.Table, np.ndarray]:
    """These rows in the file's order, and where in `rows` each was. Only one batch of the others is held at a time."""
    (ascending, order), parts, first = _sorted(rows), [], 0
    for batch in typed_batches(reader):
        start, stop = np.searchsorted(ascending, [first, first + len(batch)])
        parts.append(batch.take(ascending[start:stop] - first))
        first += len(batch)
    return pa.concat_tables(parts), order

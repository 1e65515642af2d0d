"""Orbits, membership and stripping times for any 6D table, with no project."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from sgrdb.catalogues.staging import Staging
from sgrdb.database import session, sql, with_reason
from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.orbits import summarise_orbits
from sgrdb.networks.card import Model
from sgrdb.networks.inference import infer
from sgrdb.settings import Settings
from sgrdb.sources import PresetLayout, Reading
from sgrdb.tables.arrays import side_by_side, unused_name
from sgrdb.tables.formats import open_table
from sgrdb.tables.typed import described
from sgrdb.tables.whole import read_whole
from sgrdb.threads import thread_budget


def predict(
    table: Any, model: Model, settings: Settings, columns: Mapping[str, str], units: Mapping[str, str]
) -> pa.Table:
    """The table's own rows and columns, and ours beside them. A column of theirs with one of our names gets `_input`."""
    reader = open_table(table)
    layout = PresetLayout(columns=dict(columns), units=dict(units))
    results = described(
        annotate(pa.concat_tables(Staging(reader, Reading(kind="stars", layouts=(layout,)))), model, settings)
    )
    given = read_whole(reader)
    taken = [*given.column_names, *results.column_names]
    names = [
        unused_name(name, "_input", taken) if name.lower() in results.column_names else name
        for name in given.column_names
    ]
    return side_by_side(given.rename_columns(names), results)


def annotate(rows: pa.Table, model: Model, settings: Settings) -> pa.Table:
    """Results for staged rows, in their order: NULL, with a `reason`, where a row lacks phase space."""
    with session(rows=rows) as db:
        reasons = db.rows(f"SELECT reason FROM ({with_reason('usable.sql')})").to_arrow_table()
        usable = reasons["reason"].is_null().to_numpy()
        stars = Observations.from_table(rows.filter(usable))
        with ThreadPoolExecutor(thread_budget()) as pool:
            parts = pool.map(
                lambda chunk: summarise_orbits(chunk, settings.orbits, settings.draws), stars.chunks(5000)
            )
            orbits = pa.concat_tables(parts)
        db.view("stars", orbits.append_column("distance", pa.array(stars.values[:, 2])))
        flags = "* EXCLUDE (distance), list_bool_and([*COLUMNS('^pass_')]) AS is_member"
        judged = db.rows(
            f"SELECT {flags} FROM ({sql('membership.sql')})", **settings.membership.model_dump()
        ).to_arrow_table()
    results = side_by_side(judged, infer(model, stars, settings.draws))
    results = results.take(pa.array(np.cumsum(usable) - 1, mask=~usable))
    labels = pa.table(
        {"model": pa.repeat(model.name, len(rows)), "simulation": pa.repeat(model.card.simulation, len(rows))}
    )
    return side_by_side(results, labels, reasons)

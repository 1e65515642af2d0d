"""Running a network over any number of stars."""

from collections.abc import Callable

import pyarrow as pa

from sgrdb.common.threads import in_parallel
from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.frames import sgr_coordinates
from sgrdb.io.tables.arrays import from_numpy
from sgrdb.networks.backends import inference_backend
from sgrdb.networks.card import SHARE_COLUMNS
from sgrdb.networks.columns import spread_over


def inferred(
    stars: Observations, needs: frozenset[str], answer: Callable[[Observations], pa.Table], shares: bool
) -> pa.Table:
    """`answer` for the stars that have what it needs, a block at a time. Every star gets a row, in every column."""
    answerable = stars.has(*needs)
    table = pa.concat_tables(in_parallel(answer, stars[answerable].chunks(inference_backend().stars)))
    table = spread_over(answerable, table)
    for name, angle in zip(("sgr_lambda", "sgr_beta"), sgr_coordinates(*stars.values[:, :2].T), strict=True):
        table = table.set_column(table.schema.get_field_index(name), name, from_numpy(angle))
    return table if shares else table.drop_columns(SHARE_COLUMNS)

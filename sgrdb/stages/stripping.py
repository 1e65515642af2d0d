"""One model's stripping times for one partition of a survey's stars."""

from pathlib import Path

import pyarrow.parquet as pq

from sgrdb.dynamics.draws import Observations
from sgrdb.networks.card import Model
from sgrdb.networks.inference import infer
from sgrdb.settings import Draws
from sgrdb.store import Facts, Part


def stripping_times(folder: Path, stars: Part, model: Model, draws: Draws) -> Facts:
    table = pq.read_table(stars.path, filters=[("is_member", "=", True)], partitioning=None)
    result = infer(model, Observations.from_table(table), draws)
    pq.write_table(result.add_column(0, "spectrum", table["spectrum"]), folder / "rows.parquet")
    return {}

"""The table that every model's answers go into."""

import numpy as np
import pyarrow as pa

from sgrdb.dynamics.draws import QUANTITIES, Observations
from sgrdb.fits.posterior import PASSAGES
from sgrdb.io.tables.arrays import from_numpy
from sgrdb.networks.card import SHARE_COLUMNS
from sgrdb.networks.expected import EXPECTED

Columns = dict[str, np.ndarray]
_FLOAT, _TEXT, _LIST = pa.float64(), pa.string(), pa.list_(pa.float32())
_SCHEMA = pa.schema(
    dict.fromkeys(("ts", "ts_error", "ts_p16", "ts_p50", "ts_p84", *PASSAGES), _FLOAT)
    | {"passage": _TEXT}
    | dict.fromkeys(("ts_passage", "ts_passage_error", "energy_rank", "energy_rank_error", "p_sgr"), _FLOAT)
    | {"is_outlier": pa.bool_(), "observables": _TEXT, "sgr_lambda": _FLOAT, "sgr_beta": _FLOAT}
    | {"arm": _TEXT, "p_leading": _FLOAT}
    | {f"{name}_expected{suffix}": _FLOAT for name in EXPECTED for suffix in ("", "_p16", "_p84")}
    | dict.fromkeys(("ts_posterior", *SHARE_COLUMNS), _LIST)
)


def as_table(used: Observations, if_in_sgr: Columns, regardless: Columns) -> pa.Table:
    """What takes a star to be Sgr's is NULL for an outlier: there it would be a guess that looks like a measurement."""
    count, is_outlier = len(used), regardless.get("is_outlier")
    kept = None if is_outlier is None else pa.array(np.arange(count), mask=is_outlier)
    columns = {name: from_numpy(values) for name, values in if_in_sgr.items()}
    columns = {name: values if kept is None else values.take(kept) for name, values in columns.items()}
    columns |= {name: from_numpy(values) for name, values in regardless.items()}
    subsets = [
        ", ".join(["position", *(name for bit, name in enumerate(QUANTITIES) if subset >> bit & 1)])
        for subset in range(2 ** len(QUANTITIES))
    ]
    columns["observables"] = pa.array(subsets).take(used.known() @ 2 ** np.arange(len(QUANTITIES)))
    return pa.table([columns.get(field.name, pa.nulls(count, field.type)) for field in _SCHEMA], schema=_SCHEMA)


def spread_over(chosen: np.ndarray, table: pa.Table) -> pa.Table:
    """From a row for each chosen star to a row for every star, NULL for the others."""
    return table if chosen.all() else table.take(pa.array(np.cumsum(chosen) - 1, mask=~chosen))


def interleaved(chosen: np.ndarray, these: pa.Table, others: pa.Table) -> pa.Table:
    """From the chosen stars' rows and the others' to all in their order."""
    rows = np.where(chosen, np.cumsum(chosen), len(these) + np.cumsum(~chosen)) - 1
    return pa.concat_tables([these, others]).take(rows)

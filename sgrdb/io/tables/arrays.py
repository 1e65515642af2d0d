"""Between numpy arrays and Arrow tables."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def float_array(values: np.ndarray) -> pa.Array:
    """float64, with NULL for NaN and infinities."""
    values = np.ascontiguousarray(values, np.float64)
    valid = np.packbits(np.isfinite(values), bitorder="little")
    return pa.Array.from_buffers(pa.float64(), len(values), [pa.py_buffer(valid), pa.py_buffer(values)])


def float_table(columns: Mapping[str, np.ndarray]) -> pa.Table:
    return pa.table({name: float_array(values) for name, values in columns.items()})


def side_by_side(*tables: pa.Table) -> pa.Table:
    """The columns of tables that have the same rows."""
    schema = pa.schema([field for table in tables for field in table.schema])
    return pa.Table.from_arrays([column for table in tables for column in table.columns], schema=schema)


def in_batches(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The same rows, so many at a time. The last batch has the rest, and is empty only if all are."""
    held = next(tables := iter(tables))
    for table in itertools.chain([held[:0]], tables):
        held = pa.concat_tables([held, table])
        while len(held) > rows:
            yield held[:rows]
            held = held[rows:]
    yield held


def from_numpy(values: np.ndarray, missing: np.ndarray | None = None) -> pa.Array:
    """A column as a binary file holds it: any byte order, padded text, or a vector in each row."""
    if values.dtype.kind == "c":
        values, missing = np.stack([values.real, values.imag], axis=-1), None
    if values.dtype.kind in "OV" and values.ndim == 1:
        cells = [cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell for cell in values]
        array = from_objects(cells)
        array = trimmed(array) if is_text(array.type) else array
        return array if missing is None or missing.dtype.names else null_where(pa.array(missing), array)
    if values.ndim > 1:
        width = int(np.prod(values.shape[1:]))
        flat = from_numpy(values.reshape(-1), None if missing is None else missing.reshape(-1))
        return pa.ListArray.from_arrays(np.arange(len(values) + 1, dtype=np.int32) * width, flat)
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    if values.dtype.kind in "SU":
        return trimmed(pa.array(values, mask=missing).cast(pa.string()))
    if values.dtype.kind == "f" and values.itemsize not in (4, 8):
        values = values.astype(np.float64)
    if values.dtype.kind == "f":
        missing = np.isnan(values) if missing is None else missing | np.isnan(values)
    return pa.array(values, mask=missing)


def from_objects(values: Any) -> pa.Array:
    """A pandas column or a list. One that mixes types becomes text."""
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return pa.array([None if cell is None or cell is np.nan else str(cell) for cell in values], pa.string())


def trimmed(text: pa.Array) -> pa.Array:
    """Text without its padding; NULL where nothing is left."""
    text = pc.utf8_trim(text, " \t\r\n\xa0")
    return null_where(pc.equal(text, ""), text)


def null_where(condition: pa.Array, values: pa.Array) -> pa.Array:
    if not pc.any(condition).as_py():
        return values
    return pc.if_else(condition, pa.scalar(None, values.type), values)


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def unused_name(name: str, suffix: str, taken: Iterable[str]) -> str:
    """`name` with as many suffixes as make it new, in any letter case."""
    lowered = {each.lower() for each in taken}
    name += suffix
    while name.lower() in lowered:
        name += suffix
    return name

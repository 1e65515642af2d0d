"""Writing a table in the format that its file's ending names."""

import io
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv
lazy from astropy import units
lazy from astropy.io import votable

from sgrdb.common.errors import SgrdbError
from sgrdb.common.files import atomic
from sgrdb.io.tables import FORMULA
from sgrdb.io.tables.arrays import is_text
from sgrdb.io.tables.base import Column
from sgrdb.io.tables.typed import to_astropy
lazy from sgrdb.io.tables.journal import write_for_journal

_THROUGH_ASTROPY = {".ecsv": "ascii.ecsv", ".fits": "fits", ".vot": "votable"}
# Types that VOTable or FITS lacks, or has no spare value in for NULL.
_WIDER = {"i1": "i2", "u1": "i2", "u2": "i4", "u4": "i8"}
ENDINGS = (".parquet", ".csv", *_THROUGH_ASTROPY, ".mrt", ".tex")


def check_output(path: Path, *inputs: Path) -> None:
    """Refuse, before any work, a file that could not be written or that is one of the inputs."""
    if path.suffix.lower() not in ENDINGS:
        raise SgrdbError(f"{path}: the ending picks the format. Use one of {', '.join(ENDINGS)}.")
    if not path.parent.is_dir():
        raise SgrdbError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise SgrdbError(f"{path} is also an input. Choose another name for the output.")


def write_table(table: pa.Table, path: Path) -> None:
    write_batches(iter([table]), path)


def write_batches(batches: Iterator[pa.Table], path: Path) -> None:
    """Parquet and CSV are written as the batches come. The other formats need them all at once."""
    check_output(path)
    ending, first = path.suffix.lower(), next(batches)
    batches, schema = itertools.chain([first], batches), first.schema
    with atomic(path) as scratch:
        if ending == ".parquet":
            texts = [field.name for field in schema if is_text(field.type)]
            with pq.ParquetWriter(scratch, _as_voparquet(schema), use_dictionary=texts) as writer:
                for batch in batches:
                    writer.write_table(batch)
        elif ending == ".csv":
            names = _inert(pa.chunked_array([schema.names], pa.string())).to_pylist()
            with scratch.open("wb") as stream:
                for number, batch in enumerate(batches):
                    inert = pa.table([_inert(column) for column in batch.columns], names=names)
                    csv.write_csv(inert, stream, csv.WriteOptions(include_header=not number))
        elif ending not in _THROUGH_ASTROPY:
            write_for_journal(pa.concat_tables(batches), scratch, path)
        else:
            _write_with_astropy(pa.concat_tables(batches), scratch, path)


def _as_voparquet(schema: pa.Schema) -> pa.Schema:
    """Units in Arrow's fields are ours alone. TOPCAT and astropy look for them in a VOTable without rows."""
    if not any(Column.of(field).unit for field in schema):
        return schema
    document = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        _write_votable(_for_format(schema.empty_table(), ".vot"), document)
    described = {"IVOA.VOTable-Parquet.version": "1.0", "IVOA.VOTable-Parquet.content": document.getvalue()}
    return schema.with_metadata(described)


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if pa.types.is_nested(column.type):
        column = pa.chunked_array([[None if v is None else str(v) for v in column.to_pylist()]], pa.string())
    if not is_text(column.type):
        return column
    column = column.cast(pa.string())
    return pc.if_else(pc.match_substring_regex(column, FORMULA), pc.binary_join_element_wise("'", column, ""), column)


def _write_votable(table: Any, target: IO[bytes] | str) -> None:
    document = votable.from_table(table)
    for field in document.iter_fields_and_params():
        if field.datatype == "bit":  # astropy's choice, which TOPCAT cannot read from a binary table
            field.datatype = "boolean"
            field.converter = votable.converters.get_converter(field, {})
    document.to_xml(target, tabledata_format="binary2")


def _for_format(table: pa.Table, ending: str) -> Any:
    """As an astropy table, in types and units that the format has."""
    result = to_astropy(table)
    for name, column in list(result.columns.items()):
        if ending == ".fits" and column.dtype.kind == "b" and hasattr(column, "mask"):
            result[name] = column.astype("i2")  # astropy would write a missing logical as true
            result[name].fill_value = -1
        elif ending == ".vot" and column.dtype == "u8":  # VOTable has no such type
            result[name] = column.astype(str)
        elif ending != ".ecsv" and (wider := _WIDER.get(column.dtype.str[1:])):
            result[name] = column.astype(wider)
            if hasattr(column, "mask"):
                result[name].fill_value = np.iinfo(wider).min
        if ending != ".ecsv" and units.dex in getattr(column.unit, "bases", ()):  # which neither standard has
            if column.unit != units.dex:
                result[name].unit = column.unit / units.dex
            elif ending == ".fits":
                result[name].unit = None
    return result


def _write_with_astropy(table: pa.Table, scratch: Path, path: Path) -> None:
    result = _for_format(table, ending := path.suffix.lower())
    try:
        with warnings.catch_warnings(action="ignore"):
            if ending == ".vot":
                _write_votable(result, str(scratch))
            else:
                result.write(scratch, format=_THROUGH_ASTROPY[ending])
    except UnicodeError:
        raise SgrdbError(
            f"{path}: FITS holds only ASCII text, and this table has more. Use .parquet or .ecsv."
        ) from None

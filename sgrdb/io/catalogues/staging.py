"""From a file's batches to our columns: typed, in our units, and NULL wherever a value is not valid."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgrdb.common.errors import SgrdbError
from sgrdb.io.catalogues import ids, kinds
from sgrdb.io.catalogues.angles import to_icrs
from sgrdb.io.catalogues.mapping import bind
from sgrdb.io.catalogues.plausibility import Plausibility
from sgrdb.io.catalogues.terms import Evaluator, Term
from sgrdb.io.catalogues.units import Conversion, conversion
from sgrdb.io.quantities import quantity
from sgrdb.io.sources import Reading
from sgrdb.io.tables.arrays import float_array, trimmed
from sgrdb.io.tables.base import Reader


class Staging:
    """Iterate for batches in `schema`, one row for each of the file's, in order."""

    def __init__(self, reader: Reader, reading: Reading) -> None:
        self.reader, self.reading, self.mapping = reader, reading, bind(reader, reading)
        has = kinds.provided(self.mapping.terms)
        self.schema = kinds.schema(reading.kind, reading.extra)
        self.columns = [name for name in self.schema.names if name in has]
        self.rows = 0
        self._evaluator = Evaluator(reader, reading.sentinels)
        self._noticed: list[str] = []

    @property
    def steps(self) -> list[str]:
        """The reasons that a row can get, in the order in which they are tried."""
        position = [] if self.reading.kind == "distances" else ["position"]
        return [*position, *(["source_id"] if self.reading.kind == "astrometry" else []), *self.mapping.cuts]

    @property
    def mapped(self) -> list[dict[str, str]]:
        """For each of our columns: where it is taken from, the unit that it is read in, and how it was found."""
        order = kinds.accepted(self.reading.kind, self.reading.extra)
        return [
            {
                "column": ours,
                "taken_from": term.text,
                "unit": term.unit if term.unit and "dex" not in quantity(ours).unit else quantity(ours).unit,
                "found_by": term.found_by,
            }
            for ours in sorted(order, key=lambda name: name not in ("ra", "dec", "l", "b"))
            if (term := self.mapping.terms.get(ours))
        ]

    @property
    def notices(self) -> list[str]:
        """What the user should know of how the table was read. Reading its rows can add to them."""
        frame = [f"has positions in {self.mapping.frame.upper()}, converted to ICRS."] * bool(self.mapping.frame)
        said = [*self.reader.notices.values(), *frame, *self.mapping.notices, *self._noticed]
        return [f"{self.reader.label} {notice}" for notice in said]

    def __iter__(self) -> Iterator[pa.Table]:
        self.rows, self._plausibility = 0, Plausibility(self.mapping, self.reading.kind)
        for batch in self.reader.batches(self.mapping.needed, self.mapping.numbers):
            self._evaluator.first_row = self.rows
            yield self._stage(batch)
            self.rows += len(batch)
        self._noticed = self._plausibility.verdict()
        check_rows(self.reader.label, self.rows, self.reading)

    def _stage(self, batch: pa.Table) -> pa.Table:
        terms = self.mapping.terms
        arrays = {ours: self._ids(ours, term, batch) for ours, term in terms.items() if ours in kinds.IDS}
        floats = {
            ours: self._evaluator.measured(ours, term, batch) for ours, term in terms.items() if ours not in arrays
        }
        for ours in sorted(floats, key=len):  # a value before its error
            if ours.endswith("_error") and (conversion(terms[ours].unit, ours) or Conversion()).slope:
                floats[ours] *= np.abs(floats.get(ours.removesuffix("_error"), np.nan))
            self._plausibility.drop_invalid(ours, floats[ours])
        for name in ("distance", "mh"):
            if f"{name}_p16" in floats and f"{name}_p84" in floats:
                half = (floats[f"{name}_p84"] - floats[f"{name}_p16"]) / 2
                floats[f"{name}_error"] = np.where(half >= 0, half, np.nan)
        to_icrs(floats, self.mapping.frame)
        self._plausibility.weigh(floats)
        if self.mapping.is_exact:  # but for the parallax, which would then overrule the distance
            floats |= {f"{name}_error": np.zeros(len(batch)) for name in floats if name != "parallax"}
        arrays |= {ours: float_array(values) for ours, values in floats.items() if ours in self.schema.names}
        arrays["reason"] = self._reasons(batch, arrays)
        return pa.table(
            [arrays[f.name] if f.name in arrays else pa.nulls(len(batch), f.type) for f in self.schema],
            schema=self.schema,
        )

    def _ids(self, ours: str, term: Term, batch: pa.Table) -> pa.Array:
        values, where = self._evaluator.ids(term, batch), self._evaluator.where(term.text)
        if ours == "name":
            return trimmed(values.cast(pa.string()))
        try:
            return ids.survey_ids(values, where) if ours == "survey_id" else ids.gaia_ids(values, where)
        except ids.BadIdError:
            if self.reading.kind != "table":  # predict joins nothing, so it can do without
                raise
            return pa.nulls(len(values), pa.int64())

    def _reasons(self, batch: pa.Table, arrays: dict[str, pa.Array]) -> pa.Array:
        failed = pa.nulls(len(batch), pa.string())
        for step in reversed(self.steps):
            if step in self.mapping.cuts:
                passes = self._evaluator.passes(self.mapping.cuts[step], batch)
                if passes.type != pa.bool_():
                    raise SgrdbError(
                        f"{self.reader.label}: the cut '{step}' is not a condition. Write one, as in \"snr > 20\"."
                    )
            else:
                passes = pc.is_valid(pc.add(arrays["ra"], arrays["dec"]) if step == "position" else arrays[step])
            if not pc.all(passes, skip_nulls=False).as_py():
                failed = pc.if_else(passes.fill_null(False), failed, step)
        return failed


def check_rows(label: str, rows: int, reading: Reading) -> None:
    if rows < reading.min_rows:
        raise SgrdbError(
            f"{label} has {rows} rows, but at least {reading.min_rows} were expected. "
            "Get a new copy or, if this one is whole, lower the source's min_rows."
        )

"""From a survey's spectra to its stars, on either side of the crossmatch."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sgrdb.catalogues.matching import find_identities
from sgrdb.database import Session, cuts_in, parquet_scan, session, sql, with_reason
from sgrdb.settings import Quality
from sgrdb.store import Facts, Part, paths


def candidates(
    folder: Path,
    files: list[Part],
    columns: list[str],
    corrections: dict[str, float],
    distances: dict[str, Any] | None,
    prefilter: dict[str, Any] | None,
) -> Facts:
    numbered = f"SELECT *, (file_index::BIGINT << 32) + file_row_number AS spectrum FROM {parquet_scan(paths(files))}"
    values = corrections | {f"has_{name}": name in columns for name in ("feh", "mh", "mh_survey")}
    values |= {"prefilter": bool(prefilter), "distance_known": False, "min_distance": 0} | (prefilter or {})
    with session(folder, ingested=numbered) as db:
        joined = _with_distances(db, sql("spectra.sql"), distances)
        wanted = "if($prefilter, reason IS NULL, ra + dec IS NOT NULL)"
        query = (
            f"WITH spectra AS ({joined}) SELECT * EXCLUDE (pass_prefilter), {wanted} AS wanted "
            f"FROM ({with_reason('prefilter.sql')})"
        )
        db.run("SET preserve_insertion_order = false")
        db.write(folder / "spectra.parquet", query, **values, **(distances or {}))
        db.view("written", [folder / "spectra.parquet"])
        placed = db.run("SELECT count(*) FILTER (wanted) FROM written").fetchall()[0][0]
        facts = {"placed": placed, "steps": [], "reasons": db.reasons("written")}
        if prefilter:
            from sgrdb.archives.footprint import footprint  # astropy is slow to import

            sky = db.rows("SELECT ra, dec FROM written WHERE wanted").fetchnumpy()
            facts |= {"steps": ["prefilter"], "sky": footprint(sky["ra"], sky["dec"])}
        return facts


def _with_distances(db: Session, rows: str, distances: dict[str, Any] | None) -> str:
    if distances is None:
        return rows
    key = distances["key"]
    db.view("distances", f"SELECT *, {key} AS key FROM {parquet_scan(paths(distances['files']))}")
    return f"WITH spectra AS (SELECT *, {key} AS key FROM ({rows})) FROM ({sql('with_distances.sql')})"


def quality(
    folder: Path,
    matched: list[Part],
    distances: dict[str, Any] | None,
    cuts: Quality,
    applies: dict[str, bool],
    radius: float,
    partition_rows: int,
) -> Facts:
    values = cuts.model_dump() | {f"use_{cut}": use for cut, use in applies.items()} | (distances or {})
    with session(folder, bands=paths(matched)) as db:
        joined = _with_distances(db, "FROM bands", distances)
        query = f"WITH rows AS ({joined}), usable AS ({with_reason('usable.sql')}) {with_reason('quality.sql')}"
        db.write(folder / "judged.parquet", query, **values)
        db.view("judged", [folder / "judged.parquet"])
        find_identities(db, "judged", radius)
        db.table("repeats", sql("best_spectra.sql"))
        db.view(
            "outcomes",
            "SELECT coalesce(reason, if(NOT is_best, 'best_spectrum', NULL)) AS reason FROM judged "
            "LEFT JOIN repeats USING (spectrum)",
        )
        reasons = db.reasons("outcomes")
        stars = db.rows(sql("survey_stars.sql")).to_arrow_reader(partition_rows)
        partitions = 0
        for partitions, batch in enumerate(stars, 1):
            pq.write_table(
                pa.Table.from_batches([batch]),
                folder / f"stars-{partitions - 1}.parquet",
                use_dictionary=["reason"],
            )
        if not partitions:
            pq.write_table(stars.schema.empty_table(), folder / "stars-0.parquet")
    return {
        "partitions": max(partitions, 1),
        "steps": [*cuts_in("usable.sql"), *cuts_in("quality.sql"), "best_spectrum"],
        "reasons": reasons,
    }

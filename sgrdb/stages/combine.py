"""The surveys together: which row stands for each star, and which members enter each fit."""

from pathlib import Path
from typing import Any

from sgrdb.catalogues.matching import find_identities
from sgrdb.database import cuts_in, literal, parquet_scan, session, sql, with_reason
from sgrdb.networks.card import Model
from sgrdb.stages.surveys import all_surveys, renumbered
from sgrdb.store import Facts, paths


def combine(
    folder: Path, surveys: dict[str, Any], models: list[Model], cuts: dict[str, float], radius: float
) -> Facts:
    with session(folder) as db:
        db.view(
            "survey_stars", all_surveys({name: paths(survey["stars"]) for name, survey in surveys.items()})
        )
        find_identities(db, "survey_stars", radius)
        db.write(
            folder / "duplicates.parquet", sql("duplicates.sql"), membership_steps=cuts_in("membership.sql")
        )
        db.view("duplicates", [folder / "duplicates.parquet"])
        db.table(
            "members",
            "SELECT *, spectrum NOT IN (FROM duplicates) AS is_primary FROM survey_stars WHERE is_member",
        )

        reasons: dict[str, dict[str, dict[str, int]]] = {name: {} for name in surveys}
        tables: list[str] = []
        for number, (name, survey) in enumerate(surveys.items()):
            for model in models:
                times = renumbered(parquet_scan(paths(survey["times"][model.name])), number)
                labels = f"{literal(model.name)} AS model, {literal(model.card.simulation)} AS simulation"
                known = "spectrum, star, source_id, survey, survey_id, is_primary, mh, mh_error, mh_survey, mh_survey_error, reason"
                db.view(
                    "timed",
                    f"SELECT {labels}, * FROM (SELECT {known} FROM members) JOIN ({times}) USING (spectrum)",
                )
                tables.append(table := f"timed_{len(tables)}")
                values = cuts | {f"use_{cut}": use for cut, use in survey["applies"].items()}
                db.table(
                    table, with_reason("gradient_cuts.sql"), **values, earliest=model.card.earliest_stripping
                )
                reasons[name][model.name] = db.reasons(table)
        together = " UNION ALL BY NAME ".join(f"FROM {table}" for table in tables)
        db.write(
            folder / "timed.parquet",
            f"SELECT *, reason IS NULL AS in_gradient FROM ({together}) ORDER BY model, star, survey",
        )
        members, distinct = db.run("SELECT count(*), count(*) FILTER (is_primary) FROM members").fetchall()[0]
    return {
        "steps": cuts_in("gradient_cuts.sql"),
        "reasons": reasons,
        "members": members,
        "distinct": distinct,
    }

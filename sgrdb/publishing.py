"""The published tables: built from a run's record into sgr.duckdb, or into memory for an earlier run."""

import json
from pathlib import Path

from sgrdb.columns import COLUMNS
from sgrdb.database import Session, literal, parquet_scan, quoted, session, sql
from sgrdb.errors import SgrdbError
from sgrdb.files import atomic
from sgrdb.project import Project, Run
from sgrdb.stages.surveys import all_surveys

_STORAGE_VERSION = "v1.0.0"  # so that older DuckDB clients open the file

TABLES = {
    "stars": ("published/stars.sql", "One row per matched star, whether or not it passes the cuts"),
    "duplicates": ("published/duplicates.sql", "Other surveys' rows of stars that are in `stars`"),
    "stripping_times": ("published/stripping_times.sql", "One row per member and model"),
    "members": ("published/members.sql", "One row per member, with the default model's stripping time"),
    "gradient": (
        "published/gradient.sql",
        "One row per model and sample: the fit of [M/H] against stripping time",
    ),
    "gradient_draws": ("published/gradient_draws.sql", "The posterior draws of each fit"),
    "objects": ("published/objects.sql", "One row per cluster or dwarf galaxy, and model"),
    "funnel": ("published/funnel.sql", "One row per source and step"),
    "sources": ("published/sources.sql", "One row per input file of this run"),
    "runs": ("published/runs.sql", "One row per run so far"),
}


def publish(project: Project, run: Run) -> None:
    """Swap in a new sgr.duckdb. Whoever has the old one open keeps it, whole."""
    with atomic(project.database, within=project.private) as scratch, session(project.private) as db:
        db.run(f"ATTACH {literal(scratch)} AS published (STORAGE_VERSION '{_STORAGE_VERSION}')")
        db.run("USE published")
        define_tables(db, project, run, "TABLE")
        db.run("USE memory; CHECKPOINT published; DETACH published")


def define_tables(db: Session, project: Project, run: Run, kind: str) -> None:
    """Create the run's tables, as a `kind` of TABLE or VIEW."""

    def stored(names: list[str]) -> list[Path]:
        files = [project.private / "store" / name for name in names]
        if lost := [path for path in files if not path.exists()]:
            raise SgrdbError(f"Run {run['run']} needs {lost[0]}, which is gone. Restore it from a copy.")
        return files

    db.view("survey_stars", all_surveys({survey: stored(names) for survey, names in run["stars"].items()}))
    for name, files in run["files"].items():
        db.view(name, stored(files))
    draws = (
        f"SELECT {literal(model)} AS model, {literal(sample)} AS sample, * FROM {parquet_scan(stored([file]))}"
        for model, sample, file in run["draws"]
    )
    db.view("all_draws", " UNION ALL ".join(draws))
    history = [*(earlier for earlier in project.runs() if earlier["run"] < run["run"]), run]
    keys = ("run", "finished", "settings", "models", "sources", "versions", "timings")
    document = run | {
        "runs": [{key: each[key] for key in keys} for each in history],
        "model": next(iter(run["models"])),
    }
    db.table("record", "SELECT $text::JSON AS record", text=json.dumps(document))
    for name, (file, about) in TABLES.items():
        db.run(f"CREATE {kind} {name} AS {sql(file)}")
        db.run(f"COMMENT ON {kind} {name} IS {literal(about)}")
        for column in db.connection.table(name).columns if kind == "TABLE" else ():
            unit, meaning, _ = COLUMNS[column]
            db.run(
                f"COMMENT ON COLUMN {name}.{quoted(column)} IS {literal(f'{meaning} [{unit}]' if unit else meaning)}"
            )

"""The surveys' stars as one relation."""

from collections.abc import Mapping
from pathlib import Path

from sgrdb.database import literal, parquet_scan


def _renumbered(relation: str, survey_number: int) -> str:
    """`spectrum` is unique within a survey; this makes it unique among them."""
    return f"SELECT * REPLACE (spectrum + {survey_number << 52} AS spectrum) FROM {relation}"


def all_surveys(files: Mapping[str, list[Path]]) -> str:
    return " UNION ALL BY NAME ".join(
        f"SELECT {literal(name)} AS survey, * FROM ({_renumbered(parquet_scan(parts), number)})"
        for number, (name, parts) in enumerate(files.items())
    )

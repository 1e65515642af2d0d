"""The real files' widths, for mock files of full size."""

import csv
import re
from pathlib import Path
from typing import Any

ALLSTAR = Path(__file__).parents[2] / "shared" / "data" / "formats" / "allstar_dr17_hdu1_schema.csv"


def full_schemas() -> dict[str, dict[str, Any]]:
    """allStar's own 234 columns where their list is at hand; otherwise, padding up to each file's bytes a row."""
    apogee: dict[str, Any] = {"PADDING": ("f4", 1300)}
    if ALLSTAR.exists():
        rows = csv.DictReader(ALLSTAR.read_text().splitlines())
        parsed = {row["name"]: re.findall(r"\w+", row["type"]) for row in rows}
        apogee = {
            name: f"S{size[0]}" if kind == "char" else (kind, tuple(map(int, size)))
            for name, (kind, *size) in parsed.items()
        }
    return {
        "apogee": apogee,
        "segue": {f"OTHER_{i}": "f4" for i in range(221)},
        "lamost": {f"other_{i}": "f8" for i in range(24)},
    }

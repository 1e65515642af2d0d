"""python -m benchmarks [NAME ...]: run all or some, and rewrite their rows in docs/speed.md."""

import importlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

NAMES = (
    "small",
    "large",
    "survey",
    "fits",
    "crossmatch",
    "scaling",
    "readers",
    "ingest",
    "orbits",
    "networks",
    "simulator",
)
PAGE = Path(__file__).parents[1] / "docs" / "speed.md"


def run_one(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for row in importlib.import_module(f"benchmarks.{name}").run(Path(folder)):
            outcome = "" if row.met is None else "met" if row.met else "**missed**"
            lines.append(f"| {' | '.join(row[:4])} | {outcome} <!-- {name} --> |\n")
            print(lines[-1], end="", flush=True)
    own = re.compile(rf"(^\|.*<!-- {name} --> \|\n)+", re.MULTILINE)
    PAGE.write_text(own.sub(lambda _: "".join(lines), PAGE.read_text(), count=1))


if __name__ == "__main__":
    if len(chosen := sys.argv[1:] or NAMES) == 1:
        run_one(chosen[0])
    else:  # each in a process of its own, so that no library's threads or memory carry over
        sys.exit(max([subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in chosen]))

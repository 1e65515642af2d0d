"""Release 0.1.0, from this repository's history, run with today's libraries."""

import subprocess
import sys
from pathlib import Path

COMMIT, NAME = "b6eadbc", "release 0.1.0"


def released(folder: Path) -> tuple[str, ...]:
    """What goes before a command to make it run that release, with a cache of its own."""
    if not (tree := folder / "release").exists():
        tree.mkdir()
        packed = subprocess.check_output(["git", "-C", Path(__file__).parents[1], "archive", COMMIT])
        subprocess.run(["tar", "x", "-C", tree], input=packed, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", tree], check=True)
    return "env", "-C", str(tree), f"PYTHONPATH={tree}", f"SGRDB_CACHE={folder / 'release-cache'}"


def python(script: str) -> tuple[str, ...]:
    return sys.executable, "-c", script

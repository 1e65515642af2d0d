"""From a source's `path` to the files that it stands for."""

import glob
from dataclasses import dataclass
from pathlib import Path

from sgrdb.errors import SgrdbError
from sgrdb.sources import Source


@dataclass(frozen=True)
class Address:
    source: str
    location: str  # an absolute path
    shown: str  # as the user wrote it


def expand(name: str, source: Source, folder: Path) -> list[Address]:
    """In the order given, each pattern's files sorted, and no file twice."""
    found: dict[str, Address] = {}
    for pattern in source.path:
        for address in _local(name, pattern, folder):
            found.setdefault(address.location, address)
    return list(found.values())


def _local(name: str, pattern: str, folder: Path) -> list[Address]:
    given = Path(pattern).expanduser()
    names = [str(given)] if (folder / given).is_file() else glob.glob(str(given), root_dir=folder, recursive=True)  # noqa: PTH207
    if not (names := sorted(each for each in names if (folder / each).is_file())):
        raise SgrdbError(f"[sources.{name}] no file matches {folder / given}. Correct its path in sgrdb.toml.")
    return [Address(name, str((folder / each).resolve()), each) for each in names]

"""`sgrdb archive`: a run in one file, for a referee or a repository."""

import json
import platform
import tempfile
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from sgrdb.common.errors import SgrdbError
from sgrdb.common.files import MODELS, atomic
from sgrdb.io.database import quoted
from sgrdb.io.tables.export import write_table
from sgrdb.io.tables.typed import described
from sgrdb.networks.card import CARD, WEIGHTS
from sgrdb.networks.model import find_model
from sgrdb.project.folder import Project, Record
from sgrdb.project.outputs import written_as
from sgrdb.project.published import tables_of
from sgrdb.project.queries import connect
from sgrdb.project.status import summary
from sgrdb.publishing.citations import for_a_paper

_README = """\
# A run of sgrdb

```
{summary}
```

| Path | Contents |
|---|---|
| `results/tables/` | Each table as Parquet, with units and descriptions |
| `results/report.html`, `results/figures/` | The report and its figures, if the run wrote them |
| `sgrdb.toml`, `settings.json` | The settings as they were written, and with every default filled in |
| `cards/` | How each stripping-time model was trained |
| `inputs.json` | The address, the number of rows and the XXH128 checksum of each input file |
| `requirements.txt` | The version of each library, with Python {python} |
| `citations.tex` | A methods paragraph, acknowledgements and references |

## To repeat it

1. Unpack this file, and install sgrdb {version} with `pip install -c requirements.txt`.
2. Put each local input at its address in `inputs.json`, or correct its path in `sgrdb.toml`. URLs are fetched.
3. Use `sgrdb run` in this folder. Its table `sources` shows whether the inputs have the same checksums.
{models}
On another kind of processor, rounding can move a fit by a small part of its error.
"""


def write_archive(project: Project, path: Path) -> None:
    if path.suffix.lower() != ".zip" or path.exists() or not path.parent.is_dir():
        raise SgrdbError(f"{path}: name a new file that ends in .zip, in a folder that exists.")
    run = project.run()
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(project.config, "sgrdb.toml")
        for name in (name for name in run["written"] if name != project.database.name):
            is_report = run["figures"] and name == written_as(run, "report.html")
            archive.write(project.folder / name, f"results/{'report.html' if is_report else name}")
        with connect(project.folder) as db, tempfile.TemporaryDirectory(dir=path.parent) as folder:
            for name in (*tables_of(run), *run["settings"]["tables"]):
                write_table(
                    described(db.sql(f"FROM {quoted(name)}").to_arrow_table()), file := Path(folder, "t.parquet")
                )
                archive.write(file, f"results/tables/{name}.parquet", zipfile.ZIP_STORED)
        moved = "".join(_add_models(archive, project))
        texts = {
            "settings.json": json.dumps(run["settings"], indent=1),
            "inputs.json": json.dumps(_inputs(run), indent=1),
            "requirements.txt": "".join(f"{name}=={version}\n" for name, version in sorted(_libraries().items())),
            "citations.tex": for_a_paper(run),
            "README.md": _README.format(
                summary=summary(run), python=platform.python_version(), version=run["versions"]["sgrdb"], models=moved
            ),
        }
        for name, text in texts.items():
            archive.writestr(name, text)


def _inputs(run: Record) -> list[Record]:
    return [{key: row[key] for key in ("source", "address", "rows", "checksum")} for row in run["sources"]]


def _add_models(archive: zipfile.ZipFile, project: Project) -> Iterator[str]:
    """The user's own go in whole, where the settings will find them if that can be. Else it yields a line."""
    for asked in project.settings.stripping.models:
        model = find_model(asked, project.folder)
        archive.writestr(f"cards/{model.folder.name}.json", model.card.model_dump_json(indent=1))
        if model.folder.parent.resolve() != MODELS.resolve():
            stays = not Path(asked).expanduser().is_absolute() and model.folder.is_relative_to(project.folder)
            place = model.folder.relative_to(project.folder) if stays else Path("models", model.folder.name)
            for name in (CARD, WEIGHTS):
                archive.write(model.folder / name, place / name)
            if not stays:
                yield f"\nIn `sgrdb.toml`, change the model `{asked}` to `{place}`.\n"


def _libraries() -> dict[str, str]:
    """All that sgrdb needs, at any remove, as installed."""
    found, queue = dict[str, str](), [Requirement("sgrdb")]
    while queue:
        wanted = queue.pop()
        installed = metadata.distribution(wanted.name)
        if installed.name not in found or wanted.extras:
            found[installed.name] = installed.version.partition("+")[0]
            for needed in map(Requirement, installed.requires or ()):
                if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *wanted.extras)):
                    queue += [needed] if needed.name.lower() != installed.name.lower() else []
    return {name: version for name, version in found.items() if name != "sgrdb"}

"""A survey's neighbours in Gaia, from a TAP service."""

from pathlib import Path

from sgrdb.archives.neighbourhoods import Neighbourhoods
from sgrdb.catalogues.staging import Staging
from sgrdb.digests import file_digest
from sgrdb.sources import Reading, Tap
from sgrdb.stages.ingest import write_rows
from sgrdb.store import Facts, Part
from sgrdb.tables.formats import open_table


def neighbours(folder: Path, spectra: Part, tap: Tap, reading: Reading, radius: float) -> Facts:
    wanted = spectra.read()
    archive = Neighbourhoods(tap, reading, radius)
    replies = archive.replies(wanted["ra"].to_numpy() + 1j * wanted["dec"].to_numpy()) or [archive.sample]
    facts = write_rows(folder, *(Staging(open_table(reply), reading) for reply in replies))
    return facts | {"checksum": f"xxh128:{file_digest(folder / 'rows.parquet')}"}

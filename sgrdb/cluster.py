"""The Dask cluster that jobs run on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sgrdb.errors import SgrdbError
from sgrdb.settings import Compute
from sgrdb.threads import cores

_CONFIG = {
    "distributed.worker.multiprocessing-method": "spawn",  # forking after torch or JAX has started can deadlock
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-ttl": None,  # a compiled kernel can hold a worker for minutes
}


@contextmanager
def dask_client(compute: Compute, scratch: Path | None = None) -> Iterator[Any]:
    """A client of the configured scheduler, or of local workers that end with the block."""
    import dask
    from distributed import Client, LocalCluster

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    if compute.scheduler:
        try:
            client = Client(compute.scheduler, timeout=20, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SgrdbError(
                f"No Dask scheduler answers at {compute.scheduler} ({error}). Start it, or remove [compute] scheduler."
            ) from None
        with client:
            yield client
        return
    with dask.config.set(_CONFIG):
        cluster = LocalCluster(
            n_workers=compute.workers or min(cores(), 8),
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,  # or any user of the machine could run code on it
            dashboard_address=None,
            memory_limit=0,
            local_directory=scratch and str(scratch),
            silence_logs=logging.CRITICAL,
        )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client

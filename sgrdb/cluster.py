"""The Dask cluster that jobs run on."""

import logging
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sgrdb.errors import SgrdbError
from sgrdb.garbage import collect_rarely
from sgrdb.settings import Compute
from sgrdb.store import Job, execute
from sgrdb.threads import cores

_CONFIG = {
    "distributed.worker.multiprocessing-method": "spawn",  # forking after torch or JAX has started can deadlock
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,  # or each batch's memory is mapped anew
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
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
        client.run(collect_rarely)
        yield client


def submitter(client: Any, store: Path, jobs: int, is_own: bool) -> Callable[[Job], Any]:
    """A function that puts a job on the cluster. Only paths and settings travel; the data stay in the store."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    has_gpus = any(worker["resources"].get("GPU") for worker in workers)
    # On our own machine, a stage with fewer jobs than workers shares out the idle cores.
    threads = max(cores() // max(min(jobs, len(workers)), 1), 1) if is_own else 1

    def submit(job: Job) -> Any:
        resources = {"GPU": 1} if job.gpu and has_gpus else None
        name = f"{job.function.partition(':')[2]}-{uuid.uuid4().hex}"
        return client.submit(execute, job, store / job.key, threads, key=name, resources=resources)

    return submit

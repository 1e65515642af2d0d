"""The Dask cluster that jobs run on."""

import logging
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

lazy import dask
lazy import distributed

from sgrdb.common.errors import SgrdbError
from sgrdb.common.garbage import collect_rarely
from sgrdb.common.threads import cores
from sgrdb.engine.graph import Workers
from sgrdb.engine.jobs import Job, Part, execute
from sgrdb.engine.settings import Compute
from sgrdb.engine.store import File
lazy from sgrdb.engine.tls import QuietSecurity

_CONFIG = {
    "distributed.worker.multiprocessing-method": "spawn",  # forking after torch or JAX has started can deadlock
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,  # or each batch's memory is mapped anew
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.scheduler.http.routes": [],  # they ask for no password
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-saturation": 1.0,  # no job waits behind a long one while another worker is free
    "distributed.scheduler.worker-ttl": None,  # a compiled kernel can hold a worker for minutes
}


@contextmanager
def dask_client(compute: Compute, scratch: Path | None = None) -> Iterator[Any]:
    """A client of the configured scheduler, or of local workers that end with the block."""
    # This also loads distributed, whose defaults must be there before ours are laid over them.
    logging.getLogger(distributed.__name__).setLevel(logging.CRITICAL)
    if compute.scheduler:
        try:
            client = distributed.Client(compute.scheduler, timeout=20, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SgrdbError(
                f"No Dask scheduler answers at {compute.scheduler} ({error}). Start it, or remove [compute] scheduler."
            ) from None
        with client:
            yield client
        return
    with dask.config.set(_CONFIG):
        cluster = distributed.LocalCluster(
            n_workers=compute.workers or min(cores(), 8),
            threads_per_worker=1,
            host="127.0.0.1",
            security=QuietSecurity.temporary(),  # or any user of the machine could run code on it
            dashboard_address="127.0.0.1:0",  # None would still take port 8787
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            local_directory=scratch and str(scratch),
            silence_logs=logging.CRITICAL,
        )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        client.run(collect_rarely)
        yield client


class DaskWorkers(Workers):
    """Each job is a Dask task that waits for just the jobs whose files it reads. Only paths and settings travel."""

    def __init__(self, compute: Compute, scratch: Path, resources: ExitStack) -> None:
        self._compute, self._scratch = compute, scratch
        self._cluster = resources.enter_context(ExitStack())
        self._background = resources.enter_context(ThreadPoolExecutor(1))
        self._client: Future[Any] | None = None
        self._futures: dict[str, Any] = {}
        self._priorities: dict[str, float] = {}

    def connect(self) -> Future[Any]:
        """In the background, so that it overlaps with the start of Prefect."""
        if self._client is None:
            cluster = dask_client(self._compute, self._scratch)
            self._client = self._background.submit(self._cluster.enter_context, cluster)
        return self._client

    def start(self, jobs: list[Job]) -> None:
        if remote := [job for job in jobs if not job.local]:
            self._submit(self.connect().result(), sorted(remote, key=self._size, reverse=True))
        for job in (job for job in jobs if job.local):
            for key in self._unfinished_inputs(job):
                self._futures[key].result()
            execute(job.call, job.folder, device=self._compute.device)

    def wait(self, job: Job) -> None:
        if future := self._futures.get(job.key):
            future.result()

    def release(self) -> None:
        """Jobs in progress are given up. Workers that hold torch and JAX take a second to end, so nothing waits."""
        for future in self._futures.values():
            if not future.done():
                future.cancel()
        self._client, self._futures = None, {}
        self._background.submit(self._cluster.close)

    def _size(self, job: Job) -> int:
        """A guess at which of a step's jobs take longest."""
        return sum(file.stamp[0] for file in job.call.inputs(File))

    def _unfinished_inputs(self, job: Job) -> set[str]:
        keys = {part.job_key for part in job.call.inputs(Part)} & self._futures.keys()
        return {key for key in keys if self._futures[key].status != "finished"}

    def _submit(self, client: Any, jobs: list[Job]) -> None:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        has_gpus = any(worker["resources"].get("GPU") for worker in workers)
        # On our own machine, jobs too few to fill the last round share out its idle cores.
        last_round = len(jobs) % max(len(workers), 1) or len(workers)
        for place, job in enumerate(jobs):
            sharing = last_round if place >= len(jobs) - last_round else len(workers)
            threads = 1 if self._compute.scheduler else max(cores() // max(sharing, 1), 1)
            # First come, first served; but a job takes its last input's turn, so that a partition goes all the way.
            inputs = self._unfinished_inputs(job)
            self._priorities[job.key] = min((self._priorities[key] for key in inputs), default=-len(self._futures))
            self._futures[job.key] = client.submit(
                execute, job.call, job.folder, threads, self._compute.device, *(self._futures[key] for key in inputs),
                key=f"{job.name}-{uuid.uuid4().hex}", priority=self._priorities[job.key],
                resources={"GPU": 1} if job.gpu and has_gpus and self._compute.device != "cpu" else None,
            )  # fmt: skip

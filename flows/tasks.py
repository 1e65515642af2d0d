"""Prefect's view of the work: one task for each stage and source."""

from collections.abc import Callable

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from sgrdb.store import Job


def watch(stage: str, source: str, jobs: list[Job], finish: Callable[[Job], None]) -> None:
    """The store decides what is up to date, so Prefect's own cache is off."""

    @task(name=stage, task_run_name=f"{stage} {source}".strip().replace("{", "{{").replace("}", "}}"), cache_policy=NO_CACHE, persist_result=False)
    def work() -> None:
        for number, job in enumerate(jobs, 1):
            finish(job)
            get_run_logger().info("Finished %d of %d %s", number, len(jobs), job.label)

    work()

"""Prefect's view of the work: one task for each stage and source."""

from collections.abc import Callable
from typing import TypeVar

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

T = TypeVar("T")


def as_task(name: str, action: Callable[[], T]) -> T:
    """The store decides what is up to date, so Prefect's own cache is off."""

    @task(name=name.split()[0], task_run_name=lambda: name.strip(), cache_policy=NO_CACHE, persist_result=False)
    def work() -> T:
        return action()

    return work()


def log(message: str) -> None:
    get_run_logger().info(message)

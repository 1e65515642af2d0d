"""One run of one project, as its steps see it: the settings, the jobs, and what is to be published."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from sgrdb.common.code import code_digest, data_digest
from sgrdb.common.digests import digest
from sgrdb.common.errors import SgrdbError
from sgrdb.common.files import SQL
from sgrdb.engine.graph import Graph, Watcher, Workers
from sgrdb.engine.jobs import Job, Part, paths
from sgrdb.networks.model import Model, find_model
from sgrdb.pipeline.funnel import Funnel
from sgrdb.project.folder import Record
from sgrdb.project.inputs import Inputs
from sgrdb.project.published import define_tables, table_file
from sgrdb.project.surveys import all_surveys

type BySurvey = dict[str, list[Part]]  # each survey's partitions, in order


def partitions(files: BySurvey) -> Iterator[tuple[str, Part]]:
    return ((survey, part) for survey, parts in files.items() for part in parts)


def by_survey(jobs: Iterable[Job], name: str = "rows.parquet") -> BySurvey:
    files: BySurvey = {}
    for job in jobs:
        files.setdefault(job.source, []).append(job / name)
    return files


def as_relation(files: BySurvey) -> str:
    return all_surveys({survey: paths(parts) for survey, parts in files.items()})


class Run(Graph):
    def __init__(self, inputs: Inputs, workers: Workers, watcher: Watcher) -> None:
        super().__init__(inputs.store, workers, watcher)
        self.inputs, self.project, self.settings = inputs, inputs.project, inputs.project.settings
        self.surveys = list(self.settings.surveys)
        self.funnel = Funnel()
        self._tables = ["funnel", "runs"]
        self._relations: dict[str, BySurvey | list[Part]] = {}
        self._notes: list[tuple[str, Callable[[], Any]]] = []

    @cached_property
    def models(self) -> list[Model]:
        """The default one first."""
        models = [find_model(name, self.project.folder) for name in self.settings.stripping.models]
        if len({model.name for model in models}) < len(models):
            raise SgrdbError(f"{self.project.config}: two of [stripping]'s models have one name. Rename a folder.")
        return models

    @property
    def classifier(self) -> Model:
        """The first model that can tell Sgr's stars from others, if any can."""
        return next((model for model in self.models if "p_sgr" in model.gives), self.models[0])

    def publishes(self, *tables: str, **relations: BySurvey | list[Part]) -> None:
        """Each table is a file in sql/published/, which may read the `relations` of any step, and other tables."""
        self._tables += tables
        self._relations |= relations

    def note(self, name: str, value: Callable[[], Any]) -> None:
        """Put a value in the record, once the jobs are done. Lists under one name are joined."""
        self._notes.append((name, value))

    @cached_property
    def record(self) -> Record:
        """Waits for every job so far. Its key changes when any published value can."""
        self.wait()
        record: Record = {
            "settings": self.settings.model_dump(mode="json", exclude={"compute", "schedule"}),
            "models": {model.name: model.card.model_dump(mode="json") | {"digest": model.key} for model in self.models},
            "surveys": self.surveys,
            "funnel": self.funnel.rows([*self.settings.sources, "all"]),
            "published": self._tables,
            "by_survey": {},
            "files": {},
            "outputs": {},
        }
        for name, files in self._relations.items():
            if isinstance(files, dict):
                record["by_survey"][name] = {survey: [part.key for part in parts] for survey, parts in files.items()}
            else:
                record["files"][name] = [part.key for part in files]
        for job in self.jobs:
            record["outputs"].setdefault(job.name, []).append([job.source, job.key])
        for name, value in self._notes:
            record[name] = record[name] + value() if name in record else value()
        queries = [data_digest(SQL / table_file(name)) for name in self._tables]
        return record | {"key": digest(record, queries, code_digest(define_tables))}

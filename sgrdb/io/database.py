"""A private DuckDB session that runs the files in sql/."""

import atexit
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

lazy import duckdb

from sgrdb.common.files import SQL
from sgrdb.common.threads import thread_budget

CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False}
_idle = defaultdict[tuple[int, int], list[Any]](list)  # databases, by process and threads


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def parquet_scan(files: Sequence[Path]) -> str:
    """The table function that reads exactly these files, whatever characters their paths hold."""
    paths = ", ".join(literal(re.sub(r"([*?\[])", r"[\1]", str(path))) for path in files)
    return f"read_parquet([{paths}], hive_partitioning = false)"


def sql(name: str) -> str:
    return (SQL / name).read_text(encoding="utf-8")


def cuts_in(name: str) -> list[str]:
    """The cuts of a SQL file, in its order: each is a column `pass_<cut>`."""
    return re.findall(r"\bAS pass_(\w+)", sql(name))


def with_reason(name: str) -> str:
    """A file of cuts, with `reason` filled by the first that fails where it was still NULL."""
    cases = " ".join(f"WHEN NOT pass_{cut} THEN '{cut}'" for cut in cuts_in(name))
    return f"SELECT * REPLACE (coalesce(reason, CASE {cases} END) AS reason) FROM (\n{sql(name)}\n)"


def _named_in(query: str, values: dict[str, Any]) -> dict[str, Any]:
    code = re.sub(r"'[^']*'|\"[^\"]*\"|--.*", "", query)
    return {name: values[name] for name in re.findall(r"\$(\w+)", code)}


class Session:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def run(self, query: str, **values: Any) -> duckdb.DuckDBPyConnection:
        """Execute, binding those of the values that the query names."""
        return self.connection.execute(query, _named_in(query, values))

    def rows(self, query: str, **values: Any) -> duckdb.DuckDBPyRelation:
        return self.connection.sql(query, params=_named_in(query, values) or None)

    def view(self, name: str, rows: Any) -> None:
        """Name a query, a list of Parquet files or an Arrow table."""
        if isinstance(rows, list):
            rows = f"FROM {parquet_scan(rows)}"
        if isinstance(rows, str):
            self.connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS {rows}")
        else:
            self.connection.register(name, rows)

    def table(self, name: str, query: str, /, **values: Any) -> None:
        self.run(f"CREATE OR REPLACE TEMP TABLE {name} AS {query}", **values)

    def write(self, path: Path, query: str, /, **values: Any) -> int:
        """Write the result as Parquet, and count its rows."""
        options = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 256, WRITE_BLOOM_FILTER false"  # which halve the time
        return self.run(f"COPY (\n{query}\n) TO {literal(path)} ({options})", **values).fetchall()[0][0]

    def reasons(self, relation: str) -> dict[str, int]:
        """How many rows each step has stopped."""
        query = f"SELECT reason, count(*) FROM {relation} WHERE reason IS NOT NULL GROUP BY reason ORDER BY reason"
        return dict(self.run(query).fetchall())


@contextmanager
def _database(scratch: Path | None) -> Iterator[duckdb.DuckDBPyConnection]:
    """What does not fit in a fixed amount of memory spills into a folder under `scratch`."""
    threads = thread_budget()
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=scratch) as spill:
        limits: dict[str, Any] = {"threads": threads, "memory_limit": f"{800 + 300 * threads}MB"}
        limits |= {"temp_directory": spill, "enable_external_file_cache": False}
        with duckdb.connect(config=CONFIG | limits) as database:
            yield database


def _opened(connection: duckdb.DuckDBPyConnection, relations: dict[str, Any]) -> Session:
    connection.execute("SET enable_progress_bar = false")
    opened = Session(connection)
    for name, rows in relations.items():
        opened.view(name, rows)
    return opened


@contextmanager
def session(scratch: Path | None = None, **relations: Any) -> Iterator[Session]:
    with _database(scratch) as database:
        yield _opened(database, relations)


@contextmanager
def light_session(**relations: Any) -> Iterator[Session]:
    """Its database is used again, since opening one takes 15 ms. So it may leave nothing but temporary relations."""
    idle = _idle[os.getpid(), thread_budget()]
    try:
        closing, database = idle.pop()
    except IndexError:
        database = (closing := ExitStack()).enter_context(_database(None))
        atexit.register(closing.close)
    with ExitStack() as on_failure:
        on_failure.push(closing)
        with database.cursor() as connection:
            yield _opened(connection, relations)
        on_failure.pop_all()
    idle.append((closing, database))

"""The digest of a function's code: all that it can reach, and nothing else.

From the function, names are followed through the syntax trees of sgrdb's modules, without importing them. Each
definition that is reached counts, without its comments, docstring or descriptions. So do the SQL and data files that
those definitions name, and the version of each library that they use.
"""

import ast
import functools
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, TypedDict

from sgrdb.common.digests import digest, file_digest
from sgrdb.common.files import MODELS, PACKAGE, SQL, cache_folder, write_text

# Libraries that move, lock and check things. Their versions change no result.
_PLUMBING = frozenset({
    "bs4", "filelock", "httpx", "isal", "platformdirs", "pydantic", "pyvo", "requests", "rich", "safetensors",
    "tenacity", "threadpoolctl", "urllib3", "xxhash",
})  # fmt: skip


class _Definition(TypedDict):
    text: str
    names: list[str]
    files: list[str]


class _Outline(TypedDict):
    imports: dict[str, str]
    definitions: dict[str, _Definition]


def code_digest(code: Callable[..., Any] | str) -> str:
    """Of a function, a method or a class; or of a whole module, by its name."""
    if isinstance(code, str):
        return _digest_from(code, "")
    return _digest_from(code.__module__, code.__qualname__.partition(".<locals>")[0])


@functools.cache
def data_digest(path: Path) -> str:
    """The lines of a SQL file that are only comments do not count."""
    if path.suffix == ".sql":
        return digest(re.sub(r"(?m)^\s*--.*\n", "", path.read_text(encoding="utf-8")))
    return file_digest(path)


@functools.cache
def _digest_from(module: str, name: str) -> str:
    found, queue, seen = set[str](), [(module, name)], set[tuple[str, str]]()
    while queue:
        if (place := queue.pop()) not in seen:
            seen.add(place)
            parts, further = _visit(*place)
            found.update(parts)
            queue += further
    return digest(sorted(found))


@functools.cache
def _visit(module: str, name: str) -> tuple[list[str], list[tuple[str, str]]]:
    """What `name` or `name:attribute` adds to a digest, and where it leads. No name stands for the whole module."""
    if (path := _source_file(module)) is None:
        return _library(module), []
    outline, (head, _, rest) = _outline(path), name.partition(":")
    definitions = outline["definitions"]
    if not name:
        return [], [(module, each) for each in definitions]
    if definition := definitions.get(head):
        files = (folder / file for file in definition["files"] for folder in (SQL, MODELS, path.parent))
        parts = [definition["text"], *(data_digest(file) for file in files if file.is_file())]
        return parts, [(module, used) for used in (*definition["names"], "<module>")]
    if target := outline["imports"].get(head):
        owner, _, inner = target.rpartition(".")
        return [], [(target, rest) if _source_file(target) or not owner else (owner, inner)]
    return [], []


@functools.cache
def _source_file(module: str) -> Path | None:
    if module.partition(".")[0] != PACKAGE.name:
        return None
    path = PACKAGE.parent.joinpath(*module.split("."))
    return next(filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py")), None)


def _library(module: str) -> list[str]:
    name = module.partition(".")[0]
    return [] if name in sys.stdlib_module_names or name in _PLUMBING else [f"{name} {_version(name)}"]


@functools.cache
def _version(library: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):  # as Agama may be
        return metadata.version(library)
    return None


@functools.cache
def _outline(path: Path) -> _Outline:
    """Kept in the cache, since parsing every module would treble the time of `sgrdb status`."""
    source = path.read_text(encoding="utf-8")
    kept = cache_folder("code") / f"{digest(source, data_digest(Path(__file__)))}.json"
    if not kept.exists():
        write_text(kept, json.dumps(_parsed(source)))
    return json.loads(kept.read_text())


def _parsed(source: str) -> _Outline:
    tree, imports = ast.parse(source), dict[str, str]()
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports |= {each.asname or each.name.partition(".")[0]: each.name for each in node.names}
            case ast.ImportFrom():
                imports |= {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
            case ast.Module() | ast.FunctionDef() | ast.ClassDef() if ast.get_docstring(node):
                del node.body[0]
            case ast.Call():
                node.keywords = [keyword for keyword in node.keywords if keyword.arg != "description"]
    statements: dict[str, list[ast.AST]] = {}
    for name, nodes in [*_bound_by(statement) for statement in tree.body]:
        statements.setdefault(name, []).extend(nodes)
    return {"imports": imports, "definitions": {name: _definition(name, statements) for name in statements}}


def _bound_by(statement: ast.stmt) -> Iterator[tuple[str, Sequence[ast.AST]]]:
    """A method is also a definition of its own, with its class's fields, so that it does not reach its siblings."""
    match statement:
        case ast.Import() | ast.ImportFrom():
            pass
        case ast.FunctionDef():
            yield statement.name, [statement]
        case ast.ClassDef():
            yield statement.name, [statement]
            methods = [each for each in statement.body if isinstance(each, ast.FunctionDef)]
            shared = [each for each in statement.body if each not in methods or ast.unparse(each).startswith("def __")]
            yield from ((f"{statement.name}.{each.name}", [each, *statement.bases, *shared]) for each in methods)
        case _:
            names = [each for each in ast.walk(statement) if isinstance(each, ast.Name)]
            stored = [each.id for each in names if isinstance(each.ctx, ast.Store)]
            yield from ((name, [statement]) for name in stored or ["<module>"])


def _definition(name: str, defined: dict[str, list[ast.AST]]) -> _Definition:
    names, files, qualifiers = set[str](), set[str](), set[ast.AST]()
    for node in [*ast.walk(statement) for statement in defined[name]]:
        match node:
            case ast.Attribute(ast.Name(root), attribute):
                qualifiers.add(node.value)
                sibling = f"{name.partition('.')[0]}.{attribute}"
                names.add(sibling if root == "self" and sibling in defined else f"{root}:{attribute}")
            case ast.Name() if node not in qualifiers:
                names.add(node.id)
            case ast.Constant(str(text)) if re.fullmatch(r"\w[\w/.-]*\.[a-z]+", text):
                files.add(text)
    return {"text": digest(name, *map(ast.dump, defined[name])), "names": sorted(names), "files": sorted(files)}

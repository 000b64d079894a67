"""Rules about the shape of the source: where SQL lives, which way imports go, and what classes are called."""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SQL = re.compile(
    r"\b(SELECT .*\bFROM|INSERT (OR \w+ )?INTO|REPLACE INTO|UPDATE \w+ SET|DELETE FROM|CREATE (TABLE|INDEX)|PRAGMA)\b",
    re.DOTALL,
)
# Names that give access to the connection, or to fragments of SQL. `transaction` gives neither to a caller.
DATABASE_ACCESS = re.compile(
    r"_?sqlite3\b|safeexec\.startup\.load_sqlite|safeexec\.store\.database\b(?!\.transaction$)"
    r"|safeexec\.store\.line_filter\.(?!LineFilter$|PathHint$)"
)
# The first loads SQLite on the store's behalf. The second copies a user's own database files into a snapshot.
MAY_USE_SQLITE = ("safeexec.startup", "safeexec.snapshots.sqlite_files")


@pytest.fixture(scope="module")
def modules():
    """Map each module's dotted name to all of its syntax nodes."""
    found = {}
    for path in (PROJECT / "safeexec").rglob("*.py"):
        name = ".".join(path.relative_to(PROJECT).with_suffix("").parts).removesuffix(".__init__")
        found[name] = nodes_of(path.read_bytes())
    assert "safeexec.store.database" in found
    return found


def nodes_of(source):
    return list(ast.walk(ast.parse(source)))


def imported_names(nodes):
    """Yield the full dotted name of everything imported, within functions and for type checkers too."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def database_uses(nodes):
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [ast.unparse(node) for node in nodes if isinstance(node, ast.JoinedStr)]
    texts += [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return [*filter(SQL.search, texts), *filter(DATABASE_ACCESS.match, imported_names(nodes))]


def import_cycle(modules):
    graph = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imported_names(nodes)} - {module}
        for module, nodes in modules.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_only_the_store_holds_sql_or_the_connection(modules):
    outside = [name for name in modules if not name.startswith("safeexec.store.") and name not in MAY_USE_SQLITE]
    assert {name: uses for name in outside if (uses := database_uses(modules[name]))} == {}


@pytest.mark.parametrize(
    "source",
    [
        "sql = 'SELECT id FROM lines'",
        "sql = f'SELECT {columns} FROM lines'",
        "run('UPDATE lines SET pid = ?')",
        "import sqlite3",
        "from safeexec.store import database",
        "def f():\n    from safeexec.store.database import connect",
        "from safeexec.store.line_filter import Condition",
    ],
)
def test_each_way_to_reach_the_database_is_seen(source):
    assert database_uses(nodes_of(source))


def test_no_modules_import_each_other(modules):
    assert import_cycle(modules) == []


def test_a_cycle_through_a_function_is_seen():
    modules = {"p.a": nodes_of("from p import b"), "p.b": nodes_of("def f():\n    from p.a import x")}
    assert set(import_cycle(modules)) == {"p.a", "p.b"}


def test_no_class_name_is_used_twice(modules):
    homes = defaultdict(list)
    for module, nodes in modules.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}

import shutil

import pytest

from safeexec.errors import StateError
from safeexec.store import database
from safeexec.system import paths
from tests.world import PROJECT


@pytest.fixture
def upgrade(world, sealed_process, monkeypatch):
    """Opens the world's database as a release with one more format would."""

    def open_with(sql):
        schema = shutil.copytree(PROJECT / "safeexec/store/schema", world.home / "package/store/schema")
        (schema / str(database.FORMAT + 1)).mkdir()
        (schema / str(database.FORMAT + 1) / "next.sql").write_text(sql)
        monkeypatch.setattr(paths, "package_file", lambda name: str(world.home / "package" / name))
        monkeypatch.setattr(database, "FORMAT", database.FORMAT + 1)
        return database.Database(paths.database())

    world.line("echo kept")
    return open_with


def test_an_older_database_is_migrated_with_its_rows(upgrade):
    opened = upgrade("ALTER TABLE lines ADD COLUMN later TEXT DEFAULT 'a; b';\n")
    assert opened.rows("SELECT command, later FROM lines") == [{"command": "echo kept", "later": "a; b"}]
    assert opened.value("PRAGMA user_version") == database.FORMAT


def test_a_migration_that_fails_changes_nothing(world, upgrade):
    with pytest.raises(StateError, match="no such table"):
        upgrade("DELETE FROM lines;\nDROP TABLE missing;\n")
    assert [row["command"] for row in world.log()] == ["echo kept"]

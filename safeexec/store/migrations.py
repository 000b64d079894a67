"""Read the schema. The files in schema/N take a database from format N - 1 to N, and never change once released."""

import os
import sqlite3

from safeexec.system import paths

# The other files of a format may refer to these tables.
_FIRST = "lines.sql"


def statements(to_format: int) -> list[str]:
    """Return the SQL statements that bring a database to a format from the one before."""
    folder = paths.package_file(f"store/schema/{to_format}")
    found, statement = [], ""
    for name in sorted(os.listdir(folder), key=lambda name: (name != _FIRST, name)):
        with open(f"{folder}/{name}", encoding="utf-8") as file:
            for row in file:
                statement += row
                if sqlite3.complete_statement(statement):
                    found.append(statement)
                    statement = ""
    return found

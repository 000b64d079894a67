"""The lines that a saved patch holds. On the start-up path."""

import os


def added_by(patch: bytes) -> dict[str, set[bytes]]:
    """For each path in a unified diff, the lines that it adds, as `content.lines_of` has them."""
    found: dict[str, set[bytes]] = {}
    for section in patch.split(b"\n+++ ")[1:]:
        header, *rows = section.split(b"\n")
        name = os.fsdecode(header.partition(b"\t")[0]).removeprefix("b/")
        found.setdefault(name, set()).update(row[1:].strip() for row in rows if row.startswith(b"+"))
    return found

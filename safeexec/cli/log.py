import json
import time

from safeexec import wording
from safeexec.cli._options import Json
from safeexec.state.database import connect

_FIELDS = "id, kind, session, started, ended, cwd, worktree, command, read_only, verdict, status"


def command(as_json: Json = False) -> None:
    """List the lines that have run, oldest first."""
    for row in connect().rows(f"SELECT {_FIELDS} FROM lines ORDER BY n"):
        when = time.strftime("%m-%d %H:%M:%S", time.localtime(row["started"]))
        status = "-" if row["status"] is None else row["status"]
        text = f"{row['id']}  {when}  {row['verdict']:8} {status:>3}  {wording.printable(row['command'])}"
        print(json.dumps(row | {"read_only": bool(row["read_only"])}) if as_json else text)

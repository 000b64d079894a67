"""Set scenes for the verbs that read the log: by real lines, or by writing rows where only their number matters."""

import json
import os
import signal
import subprocess

from jsonschema import Draft202012Validator

from safeexec.store.database import connect
from safeexec.store.ids import new_id
from tests.review.schemas import path_of
from tests.waiting import until
from tests.world import SAFEEXEC

WORK = "printf 'def with_tax(price):\\n    return round(price * 1.2, 2)\\n' >> src/app.py"
LOSE = "git show HEAD:src/app.py > src/app.py"


class Reader:
    """Agents run lines under a session's name. A person, who has none, reads the log."""

    def __init__(self, world):
        self.world = world

    def agent(self, text, session="one", env=None, **options):
        """Returns the line's id."""
        self.last = self.world.line(text, env={"SAFEEXEC_SESSION": session} | (env or {}), **options)
        return self.latest(session)

    def latest(self, session):
        sql = "SELECT id FROM lines WHERE session = ? AND parent IS NULL ORDER BY n DESC"
        return self.world.query(sql, session)[0]["id"]

    def killed(self, text, session="one", number=signal.SIGKILL):
        """Run `text`, and kill the line while it then waits, as a harness's time-out does."""
        ready = self.world.home / "tmp/ready"
        argv = [SAFEEXEC, "-c", f"{text}; touch {ready}; sleep 600"]
        env = self.world.env | {"SAFEEXEC_SESSION": session}
        with subprocess.Popen(argv, cwd=self.world.repo, env=env, start_new_session=True) as child:
            try:
                until(ready.exists)
            finally:
                os.killpg(child.pid, number)
        ready.unlink()
        return self.latest(session)

    def text(self, *args, **options):
        done = self.world.verb(*args, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def records(self, *args, **options):
        """Every record that a test reads is checked against the published schema."""
        found = [json.loads(row) for row in self.text(*args, "--json", **options).splitlines()]
        for record in found:
            Draft202012Validator(json.loads(path_of(args[0]).read_text())).validate(record)
        return found

    def review(self, *args, **options):
        return self.records("review", *args, **options)[0]

    def concerns(self, *args):
        return [(one["kind"], one["line"]) for one in self.review(*args)["attention"]]

    def settle(self, concern, purpose):
        """Paste the command that a concern offers."""
        self.world.sh(next(way["command"] for way in concern["settle"] if way["purpose"] == purpose))

    def set_policy(self, text):
        path = self.world.home / ".config/safeexec/policy.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def write_line(command="ls", started=1000.0, **columns):
    """A line that has ended, in this process's state home. Returns its id."""
    row = {"id": new_id(), "kind": "shell", "session": "one", "cwd": "/w", "read_only": 1, "status": 0}
    row |= {"command": command, "started": started, "ended": started + 1} | columns
    connect().insert("lines", **row)
    return row["id"]

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.waiting import until
from tests.world import SAFEEXEC


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return not state.strip() or state.strip().startswith("Z")


def parent_of(pid):
    return int(subprocess.run(["ps", "-o", "ppid=", "-p", str(pid)], capture_output=True, text=True).stdout)


class Agent:
    """One session in a world. What it spawns is killed when the test ends."""

    def __init__(self, world, session, **env):
        self.world, self.env, self.spawned = world, {"SAFEEXEC_SESSION": session, **env}, []

    def verb(self, *args):
        return self.world.verb(*args, env=self.env)

    def line(self, text):
        return self.world.line(text, env=self.env)

    def spawn(self, *args):
        process = subprocess.Popen(
            [SAFEEXEC, *args],
            cwd=self.world.repo,
            env=self.world.env | self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.spawned.append(process)
        return process

    def start(self, text):
        done = self.verb("job", "start", text)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    def json(self, *args):
        return [json.loads(row) for row in self.verb(*args, "--json").stdout.splitlines()]

    def events(self, *options):
        return [(event["type"], event["key"]) for event in self.json("inbox", *options)]


class Gate:
    """`text` is shell that writes its pid, and then waits until the gate is opened or the test ends."""

    def __init__(self, folder, name):
        self._closed, self._pid = Path(folder, f"{name}.closed"), Path(folder, f"{name}.pid")
        self._closed.touch()
        self.text = f"echo $$ > {self._pid}; while [ -e {self._closed} ]; do sleep 0.05; done"

    def is_reached(self):
        return self._pid.exists() and self._pid.read_text().endswith("\n")

    def reached(self):
        until(self.is_reached)
        return int(self._pid.read_text())

    def open(self):
        self._closed.unlink(missing_ok=True)


def write_policy(world, text):
    folder = world.home / ".config/safeexec"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "policy.toml").write_text(text)


def listeners(world):
    return list((world.state / "locks").glob("bell-*"))


@pytest.fixture
def agent(world):
    made = []
    yield lambda session, **env: made.append(Agent(world, session, **env)) or made[-1]
    for process in (process for one in made for process in one.spawned):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()
        process.stderr.close()


@pytest.fixture
def gate(world):
    made = []
    yield lambda: made.append(Gate(world.root, f"gate{len(made)}")) or made[-1]
    for one in made:
        one.open()

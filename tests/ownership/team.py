"""Several sessions in one checkout."""

import json
import re
import subprocess

from tests.world import PYTHON, SAFEEXEC

FUNCTIONS = "".join(f"def {name}():\n    value = 0\n    return value\n\n\n" for name in ("one", "two", "three"))


class Agent:
    def __init__(self, world, session):
        self.world, self.session, self.env = world, session, {"SAFEEXEC_SESSION": session}

    def line(self, text, **options):
        return self.world.line(text, env=self.env, **options)

    def does(self, text, **options):
        done = self.line(text, **options)
        assert done.returncode == 0, done.stderr
        return done

    def is_refused(self, text, **options):
        done = self.line(text, **options)
        assert done.returncode == 77 and "(foreign)" in done.stderr, done.stderr
        return done.stderr

    def start(self, text):
        """The line runs up to its first output. It can wait for `finish` with `read`."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        running = subprocess.Popen(
            [SAFEEXEC, "-c", text], cwd=self.world.repo, env=self.world.env | self.env, text=True, **pipes
        )
        assert running.stdout.readline()
        return running

    def sets(self, function, value, name="src/shared.py"):
        return self.does(setting(function, value, name))

    def ends(self):
        code = "import sys; from safeexec.store.log import end_session; end_session(sys.argv[1])"
        assert self.world.run([PYTHON, "-c", code, self.session]).returncode == 0


def finish(running):
    _, stderr = running.communicate("\n", timeout=120)
    return running.returncode, stderr


def setting(function, value, name="src/shared.py"):
    return f"sed -i '/def {function}/,/return/s/value = .*/value = {value}/' {name}"


def with_values(one=0, two=0, three=0):
    return FUNCTIONS.replace("value = 0", "value = {}").format(one, two, three)


def way(refusal, purpose="To "):
    """The command that a refusal gives for the first purpose that starts so."""
    return re.search(rf"^{purpose}[^:\n]*:  +(.*)$", refusal, re.MULTILINE)[1]


def status(world):
    done = world.verb("status", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def owners(world):
    return {file["path"]: file["owners"] for file in status(world)["files"]}


def pass_time(world, minutes):
    """As far as holds can tell."""
    world.query("UPDATE presence SET active = active - ?", 60 * minutes)

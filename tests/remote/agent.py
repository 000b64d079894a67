"""A caller that runs the real gh through the proxy, against the stand-in."""

import json
import os
import re
import signal
import subprocess

from tests.remote.standin import Fault
from tests.waiting import until
from tests.world import SAFEEXEC

ISSUE = "gh issue create -R o/r -t 'Crash on save' -b 'Steps: open, save.'"
PULL = "gh pr create -R o/r -H topic -B main -t 'Fix save' -b Details."
COMMENT = "gh issue comment 1 -R o/r -b 'Seen again.'"
PULL_COMMENT = "gh pr comment 2 -R o/r -b Rebased."
REVIEW = "gh pr review 2 -R o/r --approve -b Fine."
RELEASE = "gh release create v1.0 -R o/r -t One -n Notes."


def forget_command(stderr):
    return re.search(r"safeexec remote forget \w+$", stderr, re.MULTILINE)[0]


class Agent:
    def __init__(self, world, hub):
        self.world, self.hub = world, hub
        world.env |= hub.env
        self.set_policy()

    def set_policy(self, **remote):
        """The deadline is long, for a loaded machine, and the settling time short."""
        settings = {"settle_seconds": 0.2, "deadline_seconds": 100} | remote
        path = self.world.home / ".config/safeexec/policy.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("[remote]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))

    def run(self, line, **options):
        return self.world.line(line, **options)

    def ok(self, line, **options):
        done = self.run(line, **options)
        assert done.returncode == 0, done.stderr
        return done

    def start(self, line):
        return subprocess.Popen(
            [SAFEEXEC, "-c", line],
            cwd=self.world.root,
            env=self.world.env,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def killed(self, line, made, on="", number=signal.SIGKILL):
        """The write lands, no reply comes, and a harness's time-out kills the process group."""
        before = made()
        self.hub.fail_write(Fault.COMMIT_THEN_HANG, on=on)
        with self.start(line) as child:
            until(lambda: made() != before)
            os.killpg(child.pid, number)
            return child.communicate()[1]

    def intents(self):
        return [json.loads(row) for row in self.world.verb("remote", "list", "--json").stdout.splitlines()]

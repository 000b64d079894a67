"""Many callers create objects through the real gh while the stand-in fails and their lines are killed.

A caller does as agents do: it runs a failed line again, and now and then one that succeeded. The seed fixes each
create's command, faults and kill times, but not how the callers interleave. safeexec runs with its default policy.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.remote.standin import Fault, StandIn
from tests.world import SAFEEXEC, World

COMMANDS = (
    "gh issue create -R o/r -t {name} -b Steps.",
    "echo Steps. | gh issue create -R o/r -t {name} -F - -a hubot",
    "gh api repos/o/r/issues -f title={name} --jq .html_url",
    "gh pr create -R o/r -H {name} -t {name} -b Details. -l bug",
    "gh issue comment 1 -R o/r -b {name}",
    "gh pr comment 2 -R o/r -b {name}",
    "gh pr review 2 -R o/r --comment -b {name}",
    "gh release create {name} -R o/r -n Notes. --draft",
    "gh release create {name} app.bin -R o/r -n Notes.",
)
WRITE_FAULTS, READ_FAULTS, KILLS, RERUNS = 0.2, 0.05, 0.1, 0.05
LATEST_WRITE_SECONDS, LONGEST_HANG_SECONDS, LATEST_KILL_SECONDS = 5, 3, 1.5
MOST_TRIES = 10


@dataclass
class Job:
    name: str
    line: str
    luck: random.Random
    weather: random.Random
    printed: str | None = None
    kills: int = 0


class Soak:
    def __init__(self, hub, world, shell, seed, creates):
        self.hub, self.world, self.shell = hub, world, shell
        self.weather, self.faults = random.Random(seed), []
        self.jobs = {}
        for number in range(creates):
            name, luck = f"job-{number}", random.Random(f"{seed}/{number}")
            self.jobs[name] = Job(name, luck.choice(COMMANDS).format(name=name), luck, random.Random(luck.random()))
        hub.add_issue("Older issue", age=9000)
        hub.add_pull("Older pull", head="older", age=9000)
        hub.write_weather = self._write_fault
        hub.read_weather = lambda _: self.weather.random() < READ_FAULTS
        world.env |= hub.env
        (world.root / "app.bin").write_text("payload")

    def _write_fault(self, request):
        named = re.search(r"job-\d+", json.dumps(request.body))
        dice = self.jobs[named[0]].weather if named else self.weather
        if dice.random() >= WRITE_FAULTS:
            return None
        fault = dice.choice(list(Fault))
        self.faults.append(fault)
        return fault, dice.uniform(0, LATEST_WRITE_SECONDS if fault is Fault.COMMIT_LATE else LONGEST_HANG_SECONDS)

    def work(self, job):
        for _ in range(1 + (job.luck.random() < RERUNS)):
            for _ in range(MOST_TRIES):
                if (printed := self._run(job)) is not None:
                    job.printed = printed
                    break

    def _run(self, job):
        """What the line printed, if it succeeded."""
        patience = job.luck.random() ** 2 * LATEST_KILL_SECONDS if job.luck.random() < KILLS else None
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        argv = [self.shell, "-c", job.line]
        with subprocess.Popen(argv, cwd=self.world.root, env=self.world.env, start_new_session=True, **streams) as line:
            try:
                out = line.communicate(timeout=patience)[0]
            except subprocess.TimeoutExpired:
                os.killpg(line.pid, signal.SIGKILL)
                job.kills += 1
                return None
        return None if line.returncode else out.decode().strip()

    def tally(self):
        hub, made = self.hub, {name: [] for name in self.jobs}
        for objects, field in (
            (hub.issues + hub.pulls, "title"),
            (hub.comments + hub.reviews, "body"),
            (hub.releases, "tag"),
        ):
            for each in objects:
                made.get(getattr(each, field), []).append(each)
        counts = Counter(faults=len(self.faults), kills=sum(job.kills for job in self.jobs.values()))
        for name, job in self.jobs.items():
            counts["duplicates"] += max(len(made[name]) - 1, 0)
            counts["lost"] += not made[name]
            counts["incomplete"] += bool(made[name]) and not any(is_whole(job, each) for each in made[name])
            expected = [""] if "pr review" in job.line else [each.url for each in made[name]]
            counts["made, but caller not told"] += bool(made[name]) and job.printed not in expected
            if len(made[name]) != 1 and self.shell == SAFEEXEC:
                print(f"made {len(made[name])} times: {job.line}")
        return counts


def is_whole(job, made):
    if "app.bin" in job.line:
        return made.assets == ["app.bin"] and not made.draft
    return ("-a hubot" not in job.line or made.assignees) and ("-l bug" not in job.line or made.labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--creates", type=int, default=1000)
    parser.add_argument("--callers", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(subprocess.check_output(["gh", "--version"], text=True).splitlines()[0], vars(options))
    for label, shell in (("bash", "bash"), ("safeexec", SAFEEXEC)):
        with StandIn() as hub, tempfile.TemporaryDirectory() as top, ThreadPoolExecutor(options.callers) as callers:
            soak = Soak(hub, World(top), shell, options.seed, options.creates)
            list(callers.map(soak.work, soak.jobs.values()))
            time.sleep(LATEST_WRITE_SECONDS + 1)
            counts = soak.tally()
        print(f"{label}: " + ", ".join(f"{number} {what}" for what, number in counts.items()), flush=True)
    return int(any(number for what, number in counts.items() if what not in ("faults", "kills")))


if __name__ == "__main__":
    sys.exit(main())

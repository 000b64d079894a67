"""Many callers write through the real gh and curl while the stand-in fails and their lines are killed.

A caller does as agents do: it runs a failed line again, and now and then a create that succeeded. When a write is held,
the caller looks whether it took effect, and forgets it only if it did not. The seed fixes each write's command, faults
and kill times, but not how the callers interleave. safeexec runs with its default policy.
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

from safeexec.errors import UNKNOWN
from tests.remote.standin import TOKEN, Fault, StandIn
from tests.world import SAFEEXEC, World

CURL = f"curl -sSf -H 'Authorization: token {TOKEN}' http://api.github.localhost/repos/o/r"
THREAD_REPLY = """mutation($thread: ID!, $body: String!) {{
    addPullRequestReviewThreadReply(input: {{pullRequestReviewThreadId: $thread, body: $body}}) {{ comment {{ url }} }}
}}"""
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
    "gh api repos/o/r/pulls/2/comments/{comment.id}/replies -f body={name} --jq .html_url",
    "gh api graphql -f thread={comment.thread_id} -f body={name} --jq '.data[].comment.url' -f query='"
    + THREAD_REPLY
    + "'",
    CURL + """/issues -d '{{"title": "{name}"}}'""",
    # Nothing can check these, so they are held.
    "gh api repos/o/r/actions/workflows/{name}/dispatches -f ref=main",
    CURL + """/actions/workflows/{name}/dispatches -d '{{"ref": "main"}}'""",
)
WRITE_FAULTS, READ_FAULTS, KILLS, RERUNS = 0.2, 0.05, 0.1, 0.05
LATEST_WRITE_SECONDS, LONGEST_HANG_SECONDS, LATEST_KILL_SECONDS = 5, 3, 1.5
MOST_TRIES = 10
HIDDEN = "sent again after a success that a kill hid"
FAILINGS = ("duplicates", "lost", "incomplete", "made, but caller not told")


@dataclass
class Job:
    name: str
    line: str
    luck: random.Random
    weather: random.Random
    printed: str | None = None
    kills: int = 0
    holds: int = 0

    @property
    def is_run(self):
        return "/dispatches" in self.line


class Soak:
    def __init__(self, hub, world, shell, seed, creates):
        self.hub, self.world, self.shell = hub, world, shell
        self.weather, self.faults = random.Random(seed), []
        self.jobs = {}
        hub.add_issue("Older issue", age=9000)
        pull = hub.add_pull("Older pull", head="older", age=9000)
        for number in range(creates):
            name, luck = f"job-{number}", random.Random(f"{seed}/{number}")
            template = luck.choice(COMMANDS)
            comment = hub.add_review_comment(pull, "Why?", author="hubot", age=9000) if "{comment" in template else None
            self.jobs[name] = Job(name, template.format(name=name, comment=comment), luck, random.Random(luck.random()))
        hub.write_weather = self._write_fault
        hub.read_weather = lambda _: self.weather.random() < READ_FAULTS
        world.env |= hub.env
        (world.root / "app.bin").write_text("payload")

    def _write_fault(self, request):
        named = re.search(r"job-\d+", request.path + json.dumps(request.body))
        dice = self.jobs[named[0]].weather if named else self.weather
        if dice.random() >= WRITE_FAULTS:
            return None
        fault = dice.choice(list(Fault))
        self.faults.append(fault)
        return fault, dice.uniform(0, LATEST_WRITE_SECONDS if fault is Fault.COMMIT_LATE else LONGEST_HANG_SECONDS)

    def work(self, job):
        for _ in range(1 + (job.luck.random() < RERUNS and not job.is_run)):
            for _ in range(MOST_TRIES):
                if (printed := self._run(job)) is not None:
                    job.printed = printed
                    break

    def _run(self, job):
        """What the line printed, if it succeeded."""
        patience = job.luck.random() ** 2 * LATEST_KILL_SECONDS if job.luck.random() < KILLS else None
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        argv = [self.shell, "-c", job.line]
        with subprocess.Popen(argv, cwd=self.world.root, env=self.world.env, start_new_session=True, **streams) as line:
            try:
                out, errors = map(bytes.decode, line.communicate(timeout=patience))
            except subprocess.TimeoutExpired:
                os.killpg(line.pid, signal.SIGKILL)
                job.kills += 1
                return None
        if line.returncode == UNKNOWN and job.is_run:
            return self._look_or_forget(job, errors)
        if line.returncode:
            return None
        return json.loads(out)["html_url"] if out.startswith("{") else out.strip()

    def _look_or_forget(self, job, advice):
        """Follow the advice for a held write. It returns as `_run` does."""
        job.holds += 1
        time.sleep(LATEST_WRITE_SECONDS + 1)
        if job.name in self.hub.runs:
            return ""
        for intent in re.findall(r"safeexec remote forget (\w+)", advice):
            self.world.verb("remote", "forget", intent)
        return None

    def _tally_runs(self, counts, jobs):
        """Count the held kind. A kill can hide a success that safeexec saw, and a repeat after a success is sent."""
        listed = self.world.verb("remote", "list", "--json", "-n", str(len(self.jobs) * MOST_TRIES)).stdout.splitlines()
        successes = [intent["summary"] for intent in map(json.loads, listed) if intent["state"] == "made"]
        for job in jobs:
            runs, seen = self.hub.runs.count(job.name), sum(f"/{job.name}/" in summary for summary in successes)
            hidden = min(job.kills, seen, max(runs - 1, 0))
            counts.update({"workflow runs": 1, "holds": job.holds, HIDDEN: hidden})
            counts.update(duplicates=max(runs - 1 - hidden, 0), lost=int(not runs))

    def tally(self):
        hub, made = self.hub, {name: [] for name in self.jobs}
        for objects, field in (
            (hub.issues + hub.pulls, "title"),
            (hub.comments + hub.reviews + hub.review_comments, "body"),
            (hub.releases, "tag"),
        ):
            for each in objects:
                made.get(getattr(each, field), []).append(each)
        counts = Counter(faults=len(self.faults), kills=sum(job.kills for job in self.jobs.values()))
        counts["replies"] = sum("repl" in job.line.lower() for job in self.jobs.values())
        self._tally_runs(counts, [job for job in self.jobs.values() if job.is_run])
        for name, job in ((name, job) for name, job in self.jobs.items() if not job.is_run):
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
    return int(any(counts[what] for what in FAILINGS))


if __name__ == "__main__":
    sys.exit(main())

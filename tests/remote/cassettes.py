"""Record the GitHub reads of a check, one cassette for each kind of create. See cassettes/README.md."""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import time
from contextlib import ExitStack

import vcr

from safeexec.policy.compiled import load_policy
from safeexec.remote.create import Deadline, Inquiry
from safeexec.remote.github.call import read_call
from safeexec.remote.github.kinds import plan_create
from safeexec.store.ledger import Intent, LocalLedger
from tests.remote.standin import StandIn
from tests.world import PROJECT, need

FOLDER = PROJECT / "cassettes"
SCENES = FOLDER / "scenes.json"
# `{issue}` and `{pull}` are the URLs that earlier commands printed. The last is never sent.
_COMMANDS = {
    "issue": "issue create -R {repo} -t 'Cassette {stamp}' -b 'Zoë, line one'",
    "comment": "issue comment {issue} -b 'Seen again.'",
    "pull": "pr create -R {repo} -H {branch} -t 'Cassette {stamp}' -b Details.",
    "review": "pr review {pull} --comment -b Fine.",
    "release": "release create cassette-{stamp} -R {repo} --draft -n Notes.",
    "absent": "issue create -R {repo} -t 'Never sent {stamp}' -b Nothing.",
}
_KEPT_HEADERS = ("content-type", "date", "link", "location")


def cassette(name, mode="none"):
    def plain(response):
        headers = {name: value for name, value in response["headers"].items() if name.lower() in _KEPT_HEADERS}
        return response | {"headers": headers}

    return vcr.use_cassette(
        str(FOLDER / f"{name}.yaml"),
        record_mode=mode,
        filter_headers=["authorization", "cookie", "user-agent"],
        filter_query_parameters=["since"],  # it follows the clock
        decode_compressed_response=True,
        before_record_response=plain,
    )


def check(command, age):
    """What a retry would find, and what a repeat would return, for a command that was sent `age` seconds ago."""
    create = plan_create(read_call(need("gh"), shlex.split(command)), load_policy())
    wanted, sent, inquiry = create.wanted, time.time() - age, Inquiry(LocalLedger(), Deadline(100))
    intent = Intent(wanted.key, wanted.kind, wanted.place, wanted.summary, sent, sent, facts=[wanted.facts])
    found = [each.url for each in create.finder.find(intent, inquiry)]
    intent.url = next(iter(found), "")
    recalled = create.finder.recall(intent, inquiry) if found else None
    return found, recalled and recalled.url


def record(repo, branch):
    words, scenes = {"repo": repo, "branch": branch, "stamp": int(time.time())}, {}
    for name, template in _COMMANDS.items():
        command, sent = template.format(**words), time.time()
        if name != "absent":
            words[name] = subprocess.check_output([need("gh"), *shlex.split(command)], text=True).strip()
        (FOLDER / f"{name}.yaml").unlink(missing_ok=True)
        with cassette(name, "all"):
            check(command, time.time() - sent)
        # What to expect comes from gh, not from the code under test.
        scenes[name] = {"command": command, "age": round(time.time() - sent + 1), "printed": words.get(name)}
    SCENES.write_text(json.dumps(scenes, indent=2, ensure_ascii=False) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", nargs="?", help="HOST/OWNER/REPO of a scratch repository; by default, the stand-in")
    parser.add_argument("branch", nargs="?", default="topic", help="a pushed branch with no pull request")
    options = parser.parse_args()
    if options.repo and options.repo.count("/") != 2:
        parser.error("give the repository as HOST/OWNER/REPO")
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ["SAFEEXEC_HOME"] = home
        if not options.repo:
            hub = stack.enter_context(StandIn())
            hub.add_issue("Older issue", age=9000)
            os.environ.update(hub.env, HOME=home, NO_PROXY="", no_proxy="")
        record(options.repo or "github.localhost/o/r", options.branch)


if __name__ == "__main__":
    main()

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
from tests.remote.gitea.relay import Relay
from tests.remote.gitea.server import running_gitea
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
# Gitea has no GraphQL, which most of gh's own commands need.
_API = "api --hostname github.localhost --jq .html_url repos/o/r/"
_GITEA_COMMANDS = {
    "gitea-issue": _API + "issues -f title=Cassette -f 'body=Zoë, line one'",
    "gitea-comment": _API + "issues/1/comments -f 'body=Seen again.'",
    "gitea-pull": _API + "pulls -f title=Cassette -f body=Details. -f head=topic -f base=main",
    "gitea-review": _API + "pulls/2/reviews -f event=COMMENT -f body=Fine.",
    "gitea-release": _API + "releases -f tag_name=v1 -f body=Notes. -F draft=true",
    "gitea-absent": _API + "issues -f 'title=Never sent'",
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


def record(commands, words):
    """Record a cassette for each command, and return their scenes."""
    scenes = {}
    for name, template in commands.items():
        command, sent = template.format(**words), time.time()
        if not name.endswith("absent"):
            words[name] = subprocess.check_output([need("gh"), *shlex.split(command)], text=True).strip()
        (FOLDER / f"{name}.yaml").unlink(missing_ok=True)
        with cassette(name, "all"):
            check(command, time.time() - sent)
        # What to expect comes from gh, not from the code under test.
        scenes[name] = {"command": command, "age": round(time.time() - sent + 1), "printed": words.get(name)}
    return scenes


def _start_gitea(stack):
    """Point gh at a new Gitea, whose repository o/r has the branch `topic`."""
    gitea = stack.enter_context(running_gitea())
    gitea.api("user/repos", name="r", auto_init=True, default_branch="main")
    gitea.api("repos/o/r/contents/a.txt", content="YQ==", new_branch="topic")
    os.environ.update(stack.enter_context(Relay(gitea)).env)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", nargs="?", help="HOST/OWNER/REPO of a scratch repository; by default, the stand-in")
    parser.add_argument("branch", nargs="?", default="topic", help="a pushed branch with no pull request")
    parser.add_argument("--gitea", action="store_true", help="record the gitea-* cassettes, from a Gitea on PATH")
    options = parser.parse_args()
    if options.repo and options.repo.count("/") != 2:
        parser.error("give the repository as HOST/OWNER/REPO")
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ["SAFEEXEC_HOME"] = home
        if options.gitea or not options.repo:
            os.environ.update(HOME=home, NO_PROXY="", no_proxy="")
        if options.gitea:
            _start_gitea(stack)
        elif not options.repo:
            hub = stack.enter_context(StandIn())
            hub.add_issue("Older issue", age=9000)
            os.environ.update(hub.env)
        words = {"repo": options.repo or "github.localhost/o/r", "branch": options.branch, "stamp": int(time.time())}
        scenes = json.loads(SCENES.read_text()) | record(_GITEA_COMMANDS if options.gitea else _COMMANDS, words)
        SCENES.write_text(json.dumps(scenes, indent=2, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()

"""`safeexec remote`, and the ledger's history."""

import json

import pytest

from safeexec.store.ledger import open_ledger
from safeexec.store.line_filter import LineFilter
from tests.remote.agent import ISSUE
from tests.remote.standin import Fault


def test_check_resolves_a_killed_create_and_the_retry_still_gets_it(agent, hub):
    agent.set_policy(repeat_seconds=0.001)
    agent.killed(ISSUE, lambda: len(hub.issues))
    listed = agent.world.verb("remote", "list", "--unresolved").stdout
    assert listed.split(maxsplit=3)[3] == 'unresolved  issue "Crash on save" in o/r\n'
    checked = json.loads(agent.world.verb("remote", "check", listed.split()[0], "--json").stdout)
    assert (checked["state"], checked["url"], checked["attempts"]) == ("found", hub.issues[1].url, 1)
    assert agent.ok(ISSUE.replace("Steps", "To see it")).stdout == f"{hub.issues[1].url}\n"


@pytest.mark.slow
def test_check_sends_nothing_and_says_when_it_cannot_tell(agent, hub):
    agent.set_policy(deadline_seconds=1, settle_seconds=1000)
    hub.fail_write(Fault.NO_COMMIT_502)
    agent.run(ISSUE)
    assert agent.world.verb("remote", "check").returncode == 75
    agent.set_policy()
    done = agent.world.verb("remote", "check")
    assert (done.returncode, " absent " in done.stdout, len(hub.writes)) == (0, True, 1)
    assert agent.ok(ISSUE).stdout == f"{hub.issues[1].url}\n"


def test_an_unknown_id_is_named(empty_world):
    done = empty_world.verb("remote", "forget", "9zzzzz")
    assert done.returncode == 2
    assert done.stderr == "safeexec: the ledger has no intent 9zzzzz. See: safeexec remote list\n"


@pytest.mark.slow
def test_history_says_what_each_line_did(agent, hub, sealed_process):
    hub.fail_write(Fault.NO_COMMIT_502)
    agent.ok(ISSUE, env={"SAFEEXEC_SESSION": "one"})
    agent.ok(ISSUE, env={"SAFEEXEC_SESSION": "two"})
    first, second = open_ledger().activity(LineFilter())
    assert (first.session, first.made, first.attempts, first.duplicates_prevented) == ("one", True, 2, 0)
    assert (second.session, second.made, second.attempts, second.duplicates_prevented) == ("two", False, 0, 1)
    assert second.intent.url == hub.issues[1].url and not second.unresolved

"""No event is lost, repeated or told to the wrong session."""

import json
import os
import signal

import pytest

from tests.jobs.conftest import listeners, write_policy
from tests.waiting import until
from tests.world import PYTHON


def post(world, *calls):
    text = "from safeexec.events import post\n" + "\n".join(calls)
    done = world.run([PYTHON, "-c", text])
    assert done.returncode == 0, done.stderr


@pytest.fixture(params=["true", "false"])
def either_way_of_waking(request, world):
    write_policy(world, f"[wake]\nlive = {request.param}\n")


def test_completions_come_first_and_in_their_own_order(agent, gate, world, either_way_of_waking):
    parent, first, second = agent("parent"), gate(), gate()
    slow, failing = parent.start(first.text), parent.start(f"{second.text}; exit 3")
    post(world, "for n in range(300): post('parent', 'note', str(n), 'a notice')")
    second.open()
    assert parent.verb("job", "wait", failing).returncode == 3
    first.open()
    assert parent.verb("job", "wait", slow).returncode == 0
    notices = [("note", str(n)) for n in range(300)]
    assert parent.events("--wait") == [("job.failed", failing), ("job.finished", slow), *notices]
    assert parent.verb("inbox", "--wait", "--timeout", "0").returncode == 75


def test_a_parent_that_restarts_is_woken_once_by_a_duplicated_completion(agent, world, either_way_of_waking):
    parent = agent("parent")
    killed = parent.spawn("inbox", "--wait")
    [stale] = until(lambda: listeners(world))
    os.kill(killed.pid, signal.SIGKILL)
    waiting = parent.spawn("inbox", "--wait", "--json")
    until(lambda: set(listeners(world)) - {stale})
    post(world, "post('parent/a', 'note', 'x', 'not for the parent')")
    post(world, *["post('parent', 'subagent.ended', 'a', 'a ended', True)"] * 2)
    assert json.loads(waiting.communicate()[0])["key"] == "a"
    assert parent.events() == []
    assert parent.events("--history") == [("subagent.ended", "a")]
    assert listeners(world) == []


def test_two_state_homes_keep_their_events_apart(agent, world):
    here, there = agent("parent"), agent("parent", SAFEEXEC_HOME=str(world.home / "other"))
    ours, theirs = here.start("true"), there.start("false")
    assert here.events("--wait") == [("job.finished", ours)]
    assert there.events("--wait") == [("job.failed", theirs)]


def test_readers_that_race_share_out_the_events(agent, world):
    post(world, "for n in range(200): post('parent', 'ask', str(n), 'ask', True)")
    readers = [agent("parent").spawn("inbox", "--json") for _ in range(3)]
    keys = [json.loads(row)["key"] for reader in readers for row in reader.communicate()[0].splitlines()]
    assert sorted(map(int, keys)) == list(range(200))


def test_a_busy_parent_is_told_at_the_end_of_its_next_line_once(agent, gate, world):
    parent, busy = agent("parent"), gate()
    line = parent.spawn("-c", f"{busy.text}; echo mine")
    busy.reached()
    post(world, "for n in range(100): post('parent', 'note', str(n), 'a notice')")
    first = parent.start("true")
    parent.verb("job", "wait", first)
    # A job's own line is the parent's too, but nobody reads its output.
    second = parent.start("true")
    parent.verb("job", "wait", second)
    assert agent("other").line("true").stderr == ""
    busy.open()
    out, err = line.communicate()
    assert (line.returncode, out) == (0, "mine\n")
    assert err.startswith(f"safeexec: [needs a reply] job {first} finished (exit 0): true\n")
    assert f"job {second} finished" in err
    assert "needs a reply" not in parent.line("true").stderr

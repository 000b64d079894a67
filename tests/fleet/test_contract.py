"""What the ledger and the log's reader promise, tried on the local store and on the fleet's."""

import subprocess
import time

import pytest

from safeexec.errors import FleetError
from safeexec.store import log
from safeexec.store.ledger import Intent, IntentEvent, IntentState, Safeguard, open_ledger
from safeexec.store.line_filter import LineFilter
from safeexec.store.log_reader import open_log_reader
from safeexec.system import caller, paths
from tests.fleet.postgres import query
from tests.world import DEVELOPMENT_TOOLS

pytestmark = pytest.mark.postgres


@pytest.fixture
def fleet(url, sealed_process, monkeypatch):
    monkeypatch.setenv(paths.FLEET_VARIABLE, url)
    return url


@pytest.fixture(params=["local", "fleet"])
def store(request):
    request.getfixturevalue("fleet" if request.param == "fleet" else "sealed_process")
    return request.param


def intent(key="k", age=0, **fields):
    return Intent(key, "issue", "o/r", "an issue", time.time() - age, time.time() - age, **fields)


def recorded(*intents):
    for one in intents:
        open_ledger().record(one, IntentEvent.SENT)
    return intents


def ids(intents):
    return [one.id for one in intents]


def add_line(session, command, started, verdict=None):
    context = caller.new_context("", started, "")
    context.session = session
    log.start_line(context, command, "/w", "/w/.git")
    if verdict:
        log.record_step(context.id, command, "/w", verdict, effect="uncommitted", message="no")
    log.end_line(context.id, 77 if verdict else 0, started + 1)
    return context.id


def become_a_reader(store, monkeypatch):
    """In the fleet, go on as a machine that has run nothing."""
    if store == "fleet":
        from safeexec.store.fleet.log_copy import copy_fleet_log
        from safeexec.store.fleet.shipping import ship

        ship()
        monkeypatch.setenv("SAFEEXEC_HOME", f"{paths.state_home()}-reader")
        copy_fleet_log()


@pytest.mark.parametrize("safeguard", Safeguard)
def test_an_intent_is_read_as_it_was_last_recorded(store, safeguard):
    [one] = recorded(intent(facts=[{"title": "é ?%s \udcff"}], contents=["c"], safeguard=safeguard))
    one.resolve(IntentState.MADE, "https://example.invalid/1")
    open_ledger().record(one, IntentEvent.MADE)
    [found] = open_ledger().with_key("k")
    times = {name: pytest.approx(getattr(one, name), abs=1e-3) for name in ("started", "sent", "resolved")}
    assert vars(found) == vars(one) | times
    assert ids([open_ledger().with_id(one.id), *open_ledger().attempts_like(one)]) == [one.id] * 2
    assert open_ledger().with_id("1zzzzz") is None


def test_lists_are_newest_first(store):
    made = {"state": IntentState.MADE, "facts": [{}, {}]}
    old, open_one, resent, other = recorded(intent(age=900, **made), intent(), intent(**made), intent("other"))
    ledger = open_ledger()
    assert ids(ledger.with_key("k")) == ids([resent, open_one, old])
    assert ids(ledger.latest(2)) == ids([other, resent])
    assert ids(ledger.unresolved()) == ids([other, open_one])
    assert ids(ledger.resent(time.time() - 60)) == [resent.id]


def test_other_intents_claim_their_urls(store):
    ours, _ = recorded(intent(url="u1"), intent("other", url="u2", duplicates=["u3"]))
    assert open_ledger().claimed(ours) == {"u2", "u3"}


def test_only_resolved_intents_expire(store):
    age = 91 * 86400
    _, kept, new = recorded(intent(age=age, state=IntentState.MADE), intent(age=age), intent())
    assert ids(open_ledger().latest(9)) == ids([new, kept])


def test_a_held_key_excludes_another_process(store):
    script = "from safeexec.store.ledger import open_ledger\nwith open_ledger().hold('abcd', 0.05): pass"

    def attempt():
        return subprocess.run([f"{DEVELOPMENT_TOOLS}/python", "-c", script], capture_output=True, text=True).stderr

    with open_ledger().hold("abcd", 1):
        assert "TimeoutError" in attempt()
    assert attempt() == ""


def test_the_log_is_read_by_the_same_filters(store, monkeypatch):
    first = add_line("a", "echo Ünï \udcff", 100)
    refused = add_line("a/sub", "git reset --hard", 200, "block")
    last = add_line("b", "git push", 300)
    open_ledger(last, "b").record(push := intent(safeguard=Safeguard.IDEMPOTENT), IntentEvent.SENT)
    written = list(open_log_reader().entries(LineFilter()))
    become_a_reader(store, monkeypatch)
    reader = open_log_reader()
    assert list(reader.entries(LineFilter())) == [one.replace(pid=None) if store == "fleet" else one for one in written]
    assert ids(reader.entries(LineFilter(session="a"))) == [first, refused]
    assert ids(reader.entries(LineFilter(text="üNÏ"))) == [first]
    assert ids(reader.entries(LineFilter(remote=True))) == [last]
    assert [step.line for step in reader.refused_steps(LineFilter(since=150))] == [refused]
    sessions = [(one.id, one.seen, one.refused) for one in reader.sessions(None, None, None)]
    assert sessions == [("b", 301, 0), ("a/sub", 201, 1), ("a", 101, 0)]
    assert [(one.line, one.intent.id) for one in open_ledger().activity(LineFilter())] == [(last, push.id)]


def test_times_are_stored_by_the_servers_clock(fleet, monkeypatch):
    true_time = time.time
    monkeypatch.setattr(time, "time", lambda: true_time() - 86400)
    recorded(intent())
    assert query(fleet, "SELECT sent FROM safeexec.intents") == [(pytest.approx(true_time(), abs=60),)]
    assert open_ledger().latest(1)[0].sent == pytest.approx(time.time(), abs=60)


def test_a_batch_whose_commit_was_not_heard_is_not_doubled(fleet, monkeypatch):
    from safeexec.store.fleet.server import connect_to_fleet
    from safeexec.store.fleet.shipping import lines_waiting, ship

    server, line = connect_to_fleet(), add_line("a", "true", 100)

    def commit_and_fail(*args):
        type(server).run(server, *args)
        raise FleetError("the reply was lost")

    with monkeypatch.context() as patch, pytest.raises(FleetError):
        patch.setattr(server, "run", commit_and_fail)
        ship()
    assert (lines_waiting(), ship(), ship()) == (1, 1, 0)
    assert query(fleet, "SELECT id FROM safeexec.lines") == [(line,)]


def test_a_line_that_waits_is_not_pruned(fleet):
    from safeexec.store.fleet.shipping import lines_waiting, ship
    from safeexec.store.retention import remove_lines_before

    add_line("a", "true", 100), add_line("a", "true", 200)
    assert (lines_waiting(), remove_lines_before("/w/.git", 150)) == (2, 0)
    assert (ship(), remove_lines_before("/w/.git", 150)) == (2, 1)


def test_nothing_is_recorded_once_the_lock_is_lost(fleet, postgres):
    with open_ledger().hold("k", 1):
        postgres.stop()
        postgres.start()
        for _ in range(2):
            with pytest.raises(FleetError):
                recorded(intent())
    assert open_ledger().latest(1) == []


def test_a_newer_format_is_left_alone(fleet):
    from safeexec.store.fleet.server import FleetDatabase

    FleetDatabase().run("UPDATE format SET version = 99")
    with pytest.raises(FleetError, match="format 99, from a newer safeexec"):
        FleetDatabase()


def test_many_first_users_make_one_schema(fleet):
    from concurrent.futures import ThreadPoolExecutor

    from safeexec.store.fleet.server import FLEET_FORMAT, FleetDatabase

    with ThreadPoolExecutor(16) as pool:
        versions = pool.map(lambda _: FleetDatabase().column("SELECT version FROM format"), range(16))
    assert list(versions) == [[FLEET_FORMAT]] * 16


def test_an_mcp_write_is_held_across_machines_and_denied_without_the_server(fleet, postgres, monkeypatch):
    from safeexec.policy.compiled import load_policy
    from safeexec.remote.mcp.calls import begin_call
    from safeexec.remote.mcp.tools import McpCall

    def begin(call_id):
        call = McpCall("tracker", "create_ticket", {"title": "T"}, call_id)
        return begin_call(call, "", "a", open_ledger(), load_policy())

    assert begin("1") == ""
    monkeypatch.setenv("SAFEEXEC_HOME", f"{paths.state_home()}-other")
    assert "nobody knows whether it took effect" in begin("2")
    postgres.stop()
    assert "the fleet's database" in begin("3")

"""Holds, claims, conflicts and hand-offs, called in this process on a real repository, with no proxy."""

import os
import time

import pytest

from safeexec import events
from safeexec.errors import SafeexecError, UsageError
from safeexec.ownership import claims, describe, handoffs, sessions
from safeexec.ownership.authors import PERSON, SESSION, UNKNOWN, Author, Authors
from safeexec.ownership.blame import Blame
from safeexec.ownership.claims import HeldByAnother
from safeexec.ownership.edits import check_edit
from safeexec.ownership.foreign import foreign_risks
from safeexec.policy.compiled import load_policy
from safeexec.programs.base import Step
from safeexec.programs.git.program import GitProgram
from safeexec.snapshots.checkpoint import Checkpoint
from safeexec.snapshots.history import History
from safeexec.snapshots.own_operations import logged_operation
from safeexec.store.log import SHELL, end_session
from safeexec.system import caller, paths
from safeexec.worktree.files import TICK
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import find_repository
from tests.ownership.team import FUNCTIONS, pass_time, with_values

SHARED = "src/shared.py"


class Checkout:
    """One worktree, in which this process acts as each session in turn."""

    def __init__(self, world):
        self.world, self.top = world, str(world.repo)
        self.repository, self.policy = find_repository(self.top), load_policy()

    def become(self, session):
        os.environ["SAFEEXEC_SESSION"] = session

    def write(self, session, text, name=SHARED):
        """Write a file within a line of that session's."""
        self.become(session)
        sessions.register_session(session, self.repository, self.policy)
        command = f"tee {name}"
        with logged_operation(SHELL, command, self.top) as line:
            Checkpoint(line, self.repository, self.policy, NamedFiles(command, self.top))
            (self.world.repo / name).write_text(text)
        # File times are coarse, so lines must be this far apart to be told apart.
        time.sleep(3 * TICK)

    def holders(self, session):
        """Return the session that holds each changed region of the shared file against this one."""
        self.become(session)
        holds = claims.holds_in(self.repository)
        return [holds.against(SHARED, region.author) for region in holds.blames.of(SHARED).regions()]

    def claim(self, session, *names, owner=None):
        self.become(session)
        return claims.claim(list(names), owner)[0]

    def release(self, session, *names, owner=None):
        self.become(session)
        return claims.release(list(names), owner)[0]

    def claimed(self):
        return {name: claim.session for name, claim in claims.holds_in(self.repository).claims.items()}

    def edit_refusal(self, session, text):
        self.become(session)
        return check_edit(session, SHARED, text.encode(), self.policy, self.top)

    def conflicts(self, session, git_args):
        self.become(session)
        line = caller.new_context("", time.time(), self.top)
        step = Step("git", git_args.split(), self.top, dict(os.environ), line, self.policy, lambda _: None)
        return foreign_risks(GitProgram(step))


@pytest.fixture
def here(world, sealed_process, monkeypatch):
    (world.repo / SHARED).write_text(FUNCTIONS)
    world.sh("git add -A; git commit -qm three")
    monkeypatch.chdir(world.repo)
    monkeypatch.setenv("SAFEEXEC_SESSION", "ann")
    return Checkout(world)


def test_each_session_holds_its_own_lines_against_the_others(here):
    here.write("ann", with_values(1))
    here.write("bob", with_values(1, 2))
    assert here.holders("ann") == [None, "bob"]
    assert here.holders("bob") == ["ann", None]
    assert here.holders("eve") == ["ann", "bob"]


def test_lines_keep_their_authors_when_they_move_down_and_are_indented():
    ann, bob, base = Author(SESSION, "ann"), Author(SESSION, "bob"), [b"a\n", b"b\n"]
    blame = Blame(base, base, Author(UNKNOWN)).then([b"a\n", b"new\n", b"b\n"], ann)
    blame = blame.then([b"top\n", b"a\r\n", b"  new\n", b"  b\n"], bob)
    assert blame.written == {0: bob, 2: ann, 3: bob}
    assert blame.removed == {1: bob}


def test_earlier_versions_can_be_asked_for_in_any_order(here):
    moments = []
    for n in range(3):
        here.world.line(f"printf 'version {n}' > {SHARED}")
        moments.append(time.time())
    history = History(here.top)
    for n in (1, 2, 0, 0, 2, 1):
        assert history.version_before(SHARED, moments[n]).content() == b"version %d" % n


def test_a_change_between_lines_is_the_persons_only_while_the_session_is_idle(here):
    here.write("ann", "first")
    here.write("ann", "second")
    idle, now = sessions.idle_seconds(here.policy), time.time()
    first = now - 3 * idle
    here.world.query("UPDATE lines SET started = ?1, ended = ?1 + 1 WHERE n = 1", first)
    here.world.query("UPDATE presence SET arrived = ?", first)
    here.world.query("UPDATE sessions SET seen = ?", now + 1)
    authors, kinds = Authors(here.repository, here.policy), {first + 2: UNKNOWN, now - idle: PERSON, now: UNKNOWN}
    for moment in (*kinds, *reversed(kinds)):
        assert authors.of_write([], moment).kind == kinds[moment]


@pytest.mark.parametrize(
    "end_hold",
    [
        lambda here: end_session("ann"),
        lambda here: pass_time(here.world, here.policy.sessions["idle_minutes"] + 1),
        lambda here: here.release("ann"),
        lambda here: here.release("ann", "src"),
    ],
    ids=["ended", "idle", "released", "folder released"],
)
def test_a_hold_ends(here, end_hold):
    here.write("ann", with_values(1))
    assert here.holders("bob") == ["ann"]
    end_hold(here)
    assert here.holders("bob") == [None]


def test_a_release_does_not_cover_later_work(here):
    here.write("ann", with_values(1))
    here.release("ann")
    here.write("ann", with_values(1, 2))
    assert here.holders("bob") == [None, "ann"]


def test_an_ended_subagent_leaves_its_work_to_its_parent_and_siblings(here):
    here.write("ann", "", "notes")
    here.write("ann/first", with_values(1))
    assert here.holders("ann") == here.holders("ann/second") == ["ann/first"]
    end_session("ann/first")
    assert here.holders("ann") == here.holders("ann/second") == [None]
    assert here.holders("bob") == ["ann"]


def test_the_shared_marker_comes_and_goes_with_the_second_session(here):
    marker = paths.shared_marker(here.top)
    here.write("ann", "", "first")
    assert not os.path.exists(marker)
    here.write("bob", "", "second")
    assert os.path.exists(marker)
    end_session("bob")
    here.write("ann", "", "third")
    assert not os.path.exists(marker)


def test_a_claim_takes_all_of_its_paths_or_none(here):
    here.claim("ann", SHARED)
    with pytest.raises(HeldByAnother, match="is claimed by session ann"):
        here.claim("bob", "README.md", "src")
    assert here.claimed() == {SHARED: "ann"}


def test_a_commit_ends_the_claim_on_a_file_but_not_on_a_folder(here):
    here.claim("ann", "README.md", "src/")
    here.world.sh(f"echo more | tee -a README.md {SHARED}; git commit -qam more")
    assert here.claimed() == {"src": "ann"}


def test_uncommitted_work_can_be_given_but_not_taken(here):
    here.write("ann", with_values(1))
    with pytest.raises(HeldByAnother, match="has uncommitted work of session ann"):
        here.claim("bob", "src")
    assert here.claim("ann", SHARED, owner="bob") == "bob"
    assert here.holders("ann") == ["bob"]
    assert events.take_remarks("bob") == [f"safeexec: [notice] session ann claimed for you: {SHARED}"]


def test_only_the_owner_or_the_giver_releases_a_claim(here):
    here.claim("lead", "src/", owner="ann")
    with pytest.raises(HeldByAnother):
        here.release("bob", "src")
    with pytest.raises(UsageError, match="is claimed with src"):
        here.release("ann", SHARED)
    assert here.release("lead", "src") == "ann"
    assert here.claimed() == {}


def test_a_parent_may_name_its_subagent_by_the_short_name(here):
    here.write("ann/first", "", "notes")
    assert here.claim("ann", SHARED, owner="first") == "ann/first"
    end_session("ann/first")
    with pytest.raises(SafeexecError, match="has ended"):
        here.claim("ann", "README.md", owner="first")


def test_an_edit_is_refused_only_where_it_changes_held_lines(here):
    here.write("ann", with_values(1))
    assert "line 2: session ann" in here.edit_refusal("bob", with_values(2))
    assert "line 2: session ann" in here.edit_refusal("bob", with_values(0, 2))
    assert here.edit_refusal("bob", with_values(1, 2)) is None
    assert here.edit_refusal("bob", with_values(1).replace("value = 1\n", "value = 1\n    value += 1\n")) is None
    assert here.edit_refusal("ann", with_values(3)) is None


@pytest.mark.parametrize("git_args", ["add -A", "commit -am all", "stash", "checkout -- ."])
def test_a_conflict_sorts_the_files_by_whose_they_are(here, git_args):
    here.write("ann", with_values(1))
    here.write("ann", "ann's\n", "README.md")
    here.write("bob", with_values(1, 2))
    here.write("bob", "bob's\n", "src/app.py")
    (conflict,) = here.conflicts("bob", git_args)
    assert {name: list(holders) for name, holders in conflict.held.items()} == {"README.md": ["ann"], SHARED: ["ann"]}
    assert (conflict.own, conflict.mixed) == (["src/app.py"], [SHARED])
    assert here.conflicts("bob", "add src/app.py") == []


def test_a_refused_edit_is_handed_to_its_holder_who_applies_it(here):
    here.write("ann", with_values(1))
    refusals = [here.edit_refusal("bob", with_values(2)) for _ in range(2)]
    sent = handoffs.send(handoffs.latest_refused_edit(), None, "please")
    assert all(f"safeexec handoff {sent.id}" in refusal for refusal in refusals)
    assert f"asks you to apply its change to {SHARED}: please" in events.take_remarks("ann")[0]
    with pytest.raises(HeldByAnother):
        handoffs.apply(sent.id)
    here.become("ann")
    handoffs.apply(sent.id)
    assert here.world.read(SHARED) == with_values(2)
    assert "session ann applied your hand-off" in events.take_remarks("bob")[0]


@pytest.mark.parametrize(
    ("places", "words"),
    [
        ([], "the whole file"),
        ([(3, 0)], "line 3"),
        ([(12, 1), (3, 2), (5, 3)], "lines 3-7, 12"),
        ([(first, 1) for first in range(1, 10, 2)], "lines 1, 3, 5, 7, …"),
    ],
)
def test_ranges_of_lines_are_joined(places, words):
    assert describe.spans(places) == words

"""Which object a check takes for ours. These call the library, where a case is cheap."""

import shlex
import time

import pytest

from safeexec.policy.compiled import load_policy
from safeexec.remote.create import CannotTell, Deadline, Inquiry
from safeexec.remote.github.call import read_call
from safeexec.remote.github.kinds import plan_create
from safeexec.store.ledger import Intent, LocalLedger
from tests.remote.agent import COMMENT, ISSUE, PULL, RELEASE, REVIEW
from tests.world import need

MAKERS = {
    ISSUE: lambda hub, **how: hub.add_issue("Crash on save", "Steps: open, save.", **how),
    PULL: lambda hub, **how: hub.add_pull("Fix save", "Details.", head="topic", state="closed", **how),
    COMMENT: lambda hub, **how: hub.add_comment(hub.issues[0], "Seen again.", **how),
    REVIEW: lambda hub, **how: hub.add_review(hub.pulls[0], "APPROVE", "Fine.", **how),
    RELEASE + " -d": lambda hub, **how: hub.add_release("v1.0", draft=True, name="One", body="Notes.", **how),
}
each_kind = pytest.mark.parametrize("line", MAKERS, ids=lambda line: "-".join(line.split()[1:3]))
make_issue = MAKERS[ISSUE]


@pytest.fixture
def look(sealed_process, hub, monkeypatch):
    """The URLs that a check finds for a command that was sent when the test began."""
    for name, value in hub.env.items():
        monkeypatch.setenv(name, value)
    policy, sent = load_policy(), time.time()

    def look(line, seconds=100):
        create = plan_create(read_call(need("gh"), shlex.split(line)[1:]), policy)
        wanted = create.wanted
        intent = Intent(wanted.key, wanted.kind, wanted.place, wanted.summary, sent, sent, facts=[wanted.facts])
        return [found.url for found in create.finder.find(intent, Inquiry(LocalLedger(), Deadline(seconds)))]

    return look


@each_kind
@pytest.mark.parametrize("skew", [-3600, pytest.param(3600, marks=pytest.mark.slow)])
def test_only_ours_is_found_whatever_the_servers_clock_says(hub, look, line, skew):
    hub.clock_skew = skew
    MAKERS[line](hub, age=300)
    MAKERS[line](hub, author="hubot")
    ours = MAKERS[line](hub)
    assert look(line) == [ours.url]


@pytest.mark.parametrize("line", [ISSUE, PULL, COMMENT, RELEASE + " -d"], ids=["issue", "pull", "comment", "draft"])
def test_an_object_that_lists_do_not_show_yet_is_found(hub, look, line):
    hub.list_lag = 600
    hub.delete_issue(hub.add_issue("Spam"))
    ours = MAKERS[line](hub)
    assert look(line) == [ours.url]


def test_a_published_release_is_found_by_its_tag(hub, look):
    hub.list_lag = 600
    ours = hub.add_release("v1.0", name="One", body="Notes.")
    assert look(RELEASE) == [ours.url]


def test_an_object_that_the_list_skips_is_found(hub, look):
    ours, later = make_issue(hub), hub.add_issue("Later")
    hub.listed = lambda item: item is not ours
    assert later.number > ours.number and look(ISSUE) == [ours.url]


def test_a_busy_repository_is_paged(hub, look):
    ours = [make_issue(hub), MAKERS[COMMENT](hub)]
    for number in range(220):
        hub.add_comment(hub.add_issue(f"Another {number}"), "Hm")
    assert look(ISSUE) + look(COMMENT) == [each.url for each in ours]


def test_an_apps_token_still_tells_authors_apart(hub, look):
    hub.installation_token = True
    make_issue(hub, author="hubot")
    ours = make_issue(hub)
    assert look(ISSUE) == [ours.url]


def test_text_that_the_server_tidied_is_ours(hub, look):
    ours = hub.add_issue("Crash  on save\n", "Steps:\r\nopen, save.\r\n")
    assert look(ISSUE) == [ours.url]


def test_another_body_is_ours_only_if_it_was_edited(hub, look):
    other = hub.add_issue("Crash on save", "Something else")
    assert look(ISSUE) == []
    other.updated += 5
    assert look(ISSUE) == [other.url]


def test_a_pull_request_is_not_an_issue_and_has_its_own_base(hub, look):
    hub.add_pull("Crash on save", "Steps: open, save.", head="other")
    hub.add_pull("Fix save", "Details.", head="topic", base="stable")
    assert look(ISSUE) + look(PULL) == []


def test_a_read_is_tried_again(hub, look):
    ours = make_issue(hub)
    hub.fail_reads(2)
    assert look(ISSUE) == [ours.url]


@pytest.mark.slow
def test_a_read_waits_as_long_as_it_is_told(hub, look):
    hub.fail_reads(retry_after=2)
    started = time.monotonic()
    assert look(ISSUE) == []
    assert time.monotonic() - started >= 2


def test_a_pause_past_the_deadline_ends_the_check_at_once(hub, look):
    hub.fail_reads(retry_after=3600)
    with pytest.raises(CannotTell, match="pause of 3600 s"):
        look(ISSUE)
    assert len(hub.requests) == 1

"""The events library, called in this process."""

import os

import pytest

from safeexec import events
from safeexec.store.database import transaction
from safeexec.system.wakeups import Listener

pytestmark = pytest.mark.usefixtures("sealed_process")


def expect_job(key):
    with transaction():
        return events.expect("parent", "job.killed", key, f"{key} was killed")


def test_an_event_is_told_once_and_only_to_its_session():
    assert events.post("parent", "subagent.ended", "a", "a ended", needs_reply=True)
    assert not events.post("parent", "subagent.ended", "a", "a ended again", needs_reply=True)
    assert events.take_remarks("parent/a") == events.take_remarks("other") == []
    assert events.take_remarks("parent") == ["safeexec: [needs a reply] a ended"]
    assert not events.post("parent", "subagent.ended", "a", "a ended", needs_reply=True)
    assert events.take_remarks("parent") == []


def test_notices_never_push_back_what_needs_a_reply():
    for number in range(50):
        events.post("parent", "note", str(number), f"note {number}")
    for number in range(7):
        events.post("parent", "ask", str(number), f"ask {number}", needs_reply=True)
    assert events.take_remarks("parent") == [
        *(f"safeexec: [needs a reply] ask {number}" for number in range(7)),
        *(f"safeexec: [notice] note {number}" for number in range(5)),
        "safeexec: 45 more notices: safeexec inbox",
    ]


def test_notices_alone_let_a_session_go_idle():
    events.post("parent", "note", "1", "note")
    assert events.remarks_before_idle("parent") == []
    events.post("parent", "ask", "1", "ask", needs_reply=True)
    assert events.remarks_before_idle("parent") == ["safeexec: [needs a reply] ask", "safeexec: [notice] note"]
    assert events.remarks_before_idle("parent") == []


def test_a_running_job_keeps_a_session_awake_once():
    _, held = expect_job("1abcde")
    assert "1 job of yours still running: 1abcde" in events.remarks_before_idle("parent")[0]
    assert events.remarks_before_idle("parent", None) == events.take_remarks("parent") == []
    os.close(held)
    assert events.remarks_before_idle("parent") == ["safeexec: [needs a reply] 1abcde was killed"]


def test_the_first_outcome_stands():
    number, held = expect_job("1abcde")
    events.fulfil(number, "job.finished", "finished", True, 0)
    events.fulfil(number, "job.failed", "failed", True, 1)
    os.close(held)
    assert events.take_remarks("parent") == ["safeexec: [needs a reply] finished"]


def test_an_event_that_could_not_be_written_out_stays_due():
    def broken(_):
        raise BrokenPipeError

    events.post("parent", "ask", "1", "ask", needs_reply=True)
    with pytest.raises(BrokenPipeError):
        events.deliver("parent", broken)
    assert events.take_remarks("parent") == ["safeexec: [needs a reply] ask"]


def test_text_is_redacted_and_cannot_drive_the_terminal():
    events.post("parent", "note", "1", "mysql --password=hunter2hunter2 \x1b[2J\nsafeexec: more")
    assert events.take_remarks("parent") == [
        "safeexec: [notice] mysql --password=[redacted] \\x1b[2J\n  safeexec: more"
    ]


def test_a_line_does_not_take_what_a_waiter_is_waiting_for():
    with Listener(events.inbox_topic("parent")):
        events.post("parent", "ask", "1", "ask", needs_reply=True)
        assert events.take_remarks("parent") == []
    assert events.take_remarks("parent") == ["safeexec: [needs a reply] ask"]

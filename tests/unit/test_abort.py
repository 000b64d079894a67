"""A step that cannot record its refusal must not send a proxy a signal that would kill it."""

import os
import signal

import pytest

from safeexec.errors import REFUSED
from safeexec.proxy.abort import Abort
from safeexec.system.caller import decode_context
from safeexec.system.processes import Process

FIRST_RELEASE = ["", "4242", "0", "session", "/state", "", "/home", "", "False"]


@pytest.mark.parametrize(
    ("fields", "signals"),
    [(FIRST_RELEASE, [signal.SIGUSR2]), ([*FIRST_RELEASE, "True"], [signal.SIGURG, signal.SIGPROF])],
)
def test_a_proxy_gets_the_signals_that_its_release_expects(monkeypatch, fields, signals):
    sent = []
    monkeypatch.setattr(os, "kill", lambda pid, number: sent.append((pid, number)))
    abort = Abort(decode_context("\x1f".join(fields)))
    abort.whole_line, abort.proxy = True, Process(4242)
    sent.clear()
    abort.report_to_proxy(REFUSED)
    assert sent == [(4242, number) for number in signals]

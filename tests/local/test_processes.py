"""Processes look the same through /proc and through Apple's ps."""

import os
import signal
import subprocess
import sys

import pytest

from safeexec.system import processes
from tests.macos.stand_in import write_ps
from tests.waiting import until

NO_SUCH_PID = 99_999_999
VALUE = "two words\x1fand\ta\nrow"


@pytest.fixture(params=["proc", "ps"])
def back_end(request, tmp_path, monkeypatch):
    if request.param == "proc" and not processes.HAS_PROC:
        pytest.skip("needs /proc")
    if request.param == "ps" and processes.HAS_PROC:
        monkeypatch.setattr(processes, "HAS_PROC", False)
        monkeypatch.setattr(processes, "_PS", write_ps(tmp_path / "ps"))
    return request.param


@pytest.fixture
def shell():
    """A bash that leads a session, and has a subshell that it forked. Both wait for the end of their input."""
    argv = ["/bin/bash", "-c", "trap '' INT; (echo ready; read -r; :); :"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env={"FIRST": VALUE, "LAST": "a=b"}, start_new_session=True, **pipes) as running:
        running.stdout.readline()
        yield running


def test_one_process(back_end, shell):
    found = processes.process(shell.pid)
    assert (found.parent, found.group, found.name, found.is_exiting) == (os.getpid(), shell.pid, "bash", False)
    assert found.started >= processes.process(os.getpid()).started > 0
    assert found.ignores(signal.SIGINT) == (back_end == "proc")
    assert not found.takes_default_action(signal.SIGINT)


def test_arguments_and_environment(back_end, shell):
    assert " ".join(processes.argv_of(shell.pid)) == " ".join(shell.args)
    assert processes.every_argv()[shell.pid] == processes.argv_of(shell.pid)
    assert processes.environment_of(shell.pid) == {"FIRST": VALUE, "LAST": "a=b"}


def test_ancestors_and_descendants(back_end, shell):
    assert processes.ancestors()[0].pid == os.getppid()
    parent, child = processes.family_of({shell.pid})
    assert (parent.pid, child.parent) == (shell.pid, shell.pid)
    assert [one.pid for one in processes.family_of(set(), session=shell.pid)] == [parent.pid, child.pid]
    assert [processes.is_only_forked(one.pid) for one in (parent, child)] == [False, True]


def test_a_process_that_has_ended(back_end, shell):
    assert processes.birth_of(shell.pid) == processes.birth_of(shell.pid) != ""
    shell.stdin.close()
    until(lambda: processes.process(shell.pid).state == "Z")
    assert (processes.birth_of(shell.pid), processes.family_of({shell.pid})) == ("", [])
    assert processes.exists(shell.pid)


def test_a_process_that_never_was(back_end):
    assert (processes.process(NO_SUCH_PID), processes.argv_of(NO_SUCH_PID)) == (None, [])
    assert not processes.exists(NO_SUCH_PID) and not processes.environment_of(NO_SUCH_PID)


@pytest.mark.parametrize(
    ("command", "name"),
    [("-zsh", "zsh"), ("(make)", "make"), ("/Applications/My Editor.app/Code Helper", "Code Helper")],
)
def test_rows_in_the_form_that_a_mac_prints(monkeypatch, command, name):
    monkeypatch.setattr(processes, "HAS_PROC", False)
    monkeypatch.setattr(
        processes, "_output", lambda _: f"  812   640   812  901 Ss+  Tue Mar  3 09:05:07 2026     {command}\n"
    )
    found = processes.process(812)
    assert (found.parent, found.foreground, found.state, found.name) == (640, 901, "S", name)
    assert found.started == 2026_03_03_090507


def test_where_ps_cannot_run_nothing_is_found(monkeypatch, tmp_path):
    monkeypatch.setattr(processes, "HAS_PROC", False)
    monkeypatch.setattr(processes, "_PS", str(tmp_path / "missing"))
    assert (processes.process(os.getpid()), processes.ancestors(), processes.every_process()) == (None, [], [])


@pytest.mark.skipif(sys.platform != "linux" or not processes.HAS_PROC, reason="needs /proc")
def test_open_files(tmp_path):
    path = tmp_path / "open.db"
    with path.open("w") as file:
        assert processes.open_files(os.getpid())[file.fileno()] == str(path)
        path.unlink()
        assert processes.is_open_anywhere([str(path)])
    assert not processes.is_open_anywhere([str(path)])

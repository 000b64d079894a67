import os
import signal
import sys

import pytest

from tests.world import BIN, PYTHON, REPOSITORY, World


@pytest.fixture(scope="session")
def compiled_policy(tmp_path_factory):
    """Each new state home would import pydantic to validate the shipped policy. Do that once."""
    world = World(tmp_path_factory.mktemp("policy"))
    done = world.run([PYTHON, "-c", "from safeexec.policy.compiled import load_policy; load_policy()"])
    assert done.returncode == 0, done.stderr
    return world.state / "cache"


@pytest.fixture
def empty_world(tmp_path, compiled_policy):
    """A sealed home and no repository."""
    return World(tmp_path, compiled_policy)


@pytest.fixture
def world(empty_world):
    """A sealed home and a clean repository that is pushed to its remote."""
    empty_world.sh(REPOSITORY)
    return empty_world


@pytest.fixture
def sealed_process(empty_world, monkeypatch):
    """For tests that call the library: this process's own environment becomes the world's.

    The programs that the library starts are those of the bare install.
    """
    monkeypatch.setattr(sys, "executable", PYTHON)
    monkeypatch.setattr(sys, "argv", [str(BIN / "safeexec-python")])
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in empty_world.env.items():
        monkeypatch.setenv(name, value)
    return empty_world


@pytest.fixture(autouse=True, scope="session")
def signals_not_ignored():
    """Started with `&` or nohup, the suite would hand on ignored signals, which no shell can trap."""
    numbers = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)
    ignored = [number for number in numbers if signal.getsignal(number) == signal.SIG_IGN]
    for number in ignored:
        signal.signal(number, lambda *_: None)
    yield
    for number in ignored:
        signal.signal(number, signal.SIG_IGN)

import json
import shutil

import pytest

from tests.fleet.postgres import Postgres, install_with_driver
from tests.remote.conftest import agent, hub  # noqa: F401


@pytest.fixture(scope="session")
def running_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(running_postgres):
    yield running_postgres
    running_postgres.start()


@pytest.fixture
def url(postgres):
    """An empty database."""
    return postgres.new_database()


@pytest.fixture(scope="session")
def launcher(tmp_path_factory):
    return install_with_driver(tmp_path_factory.mktemp("with-driver"))


class Machine:
    """A state home of its own in a shared world, with the fleet on."""

    def __init__(self, world, launcher, url, name):
        self.world, self.launcher, self.state = world, launcher, world.home / f"state-{name}"
        self.env = {"SAFEEXEC_HOME": str(self.state), "SAFEEXEC_DATABASE_URL": url, "SAFEEXEC_SESSION": name}

    def run(self, *args):
        return self.world.run([self.launcher, *args], env=self.env)

    def ok(self, *args):
        done = self.run(*args)
        assert done.returncode == 0, done.stderr
        return done

    def json(self, *args):
        return [json.loads(row) for row in self.ok(*args, "--json").stdout.splitlines()]


@pytest.fixture
def machine(empty_world, launcher, url):
    """Makes machines by name. Removing their state homes afterwards ends their shippers."""
    yield lambda name: Machine(empty_world, launcher, url, name)
    for state in empty_world.home.glob("state-*"):
        shutil.rmtree(state, ignore_errors=True)

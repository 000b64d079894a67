import pytest

from safeexec.ownership.edits import check_edit
from safeexec.policy.compiled import load_policy
from tests.ownership.team import FUNCTIONS, Agent


@pytest.fixture
def checkout(world):
    """With a committed file of three functions."""
    (world.repo / "src/shared.py").write_text(FUNCTIONS)
    world.sh("git add -A; git commit -qm three")
    return world


@pytest.fixture
def ann(checkout):
    return Agent(checkout, "ann")


@pytest.fixture
def bob(checkout):
    return Agent(checkout, "bob")


@pytest.fixture
def edit(checkout, sealed_process):
    """Asks as an edit tool's hook does. Returns the refusal, or None."""

    def ask(session, new, name="src/shared.py"):
        data = new.encode() if isinstance(new, str) else new
        return check_edit(session, name, data, load_policy(), str(checkout.repo))

    return ask

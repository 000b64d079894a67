import pytest

from tests.remote.agent import Agent
from tests.remote.standin import StandIn
from tests.world import need


@pytest.fixture
def hub():
    """Repository o/r, with an old issue #1 and an old pull request #2 from the branch `older`."""
    with StandIn("o/r", "me/r") as hub:
        hub.add_issue("Older issue", age=9000)
        hub.add_pull("Older pull", head="older", age=9000)
        yield hub
    assert not hub.unsupported


@pytest.fixture
def agent(empty_world, hub):
    need("gh")
    return Agent(empty_world, hub)

import pytest

from tests.clients import libraries

pytestmark = pytest.mark.clients


def test_refuses_runs_and_remarks(world):
    libraries.refuses_runs_and_remarks(libraries.Mini(world))

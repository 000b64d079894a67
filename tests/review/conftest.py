import pytest

from tests.review.scenes import Reader


@pytest.fixture
def reader(world):
    return Reader(world)


@pytest.fixture
def written(sealed_process):
    """For tests that write the log's rows themselves, and read them in this process."""
    return sealed_process

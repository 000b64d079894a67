import pytest

from tests.review.scenes import Reader


@pytest.fixture(scope="module")
def browser():
    # Playwright is a development tool, which the environments for other versions lack.
    from tests.review.browser import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def reader(world):
    return Reader(world)


@pytest.fixture
def written(sealed_process):
    """For tests that write the log's rows themselves, and read them in this process."""
    return sealed_process

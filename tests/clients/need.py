import pytest

from tests.clients import install


def need_client(name):
    """The client's program."""
    if not install.is_installed(name):
        pytest.fail(f"{name} is not installed: run `python -m tests.clients.install {name}`", pytrace=False)
    return install.program(name)

"""Which state homes are in use for a repository. On the start-up path."""

import os

from safeexec.errors import StateError
from safeexec.state import paths


def note_home(repository: str) -> None:
    """Only a chosen home needs a note, since anyone can find the default one."""
    if not repository or paths.state_home() == paths.default_state_home():
        return
    link = paths.state_home_link(repository, paths.state_home())
    try:
        if not os.path.islink(link):
            paths.make_folder(paths.state_home_links())
            if paths.is_private(paths.state_home_links()):
                os.symlink(paths.state_home(), link)
            for stale in (other for other in _links() if not os.path.exists(other)):
                os.unlink(stale)
    except (OSError, StateError):
        pass  # Only `doctor` is the poorer for it.


def possible_homes(repository: str) -> set[str]:
    start = paths.state_home_link(repository, "")
    return set(map(os.path.realpath, [paths.default_state_home(), *(one for one in _links() if one.startswith(start))]))


def _links() -> list[str]:
    folder = paths.state_home_links()
    return [f"{folder}/{name}" for name in os.listdir(folder)] if paths.is_private(folder) else []

"""Which state homes are in use for a repository. On the start-up path."""

import os

from safeexec.errors import StateError
from safeexec.state import paths


def note_home(repository: str) -> None:
    """Only a chosen home needs a note, since anyone can find the default one."""
    if not repository or paths.state_home() == paths.default_state_home():
        return
    link = paths.state_home_link(repository)
    try:
        if not os.path.islink(link):
            paths.make_folder(paths.spare_shims()[0])
            paths.make_folder(os.path.dirname(link))
            os.symlink(paths.state_home(), link)
    except (OSError, StateError):
        pass  # Only `doctor` is the poorer for it.


def possible_homes(repository: str) -> set[str]:
    found = {paths.default_state_home()}
    for folder in filter(os.path.isdir, paths.state_home_links(repository)):
        found.update(f"{folder}/{name}" for name in os.listdir(folder))
    return set(map(os.path.realpath, found))

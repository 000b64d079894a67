"""What the verbs that wait share."""

from typing import Annotated

import typer

from safeexec.policy.compiled import Policy, load_policy
from safeexec.system import caller
from safeexec.worktree.repository import find_repository

Timeout = Annotated[
    float | None,
    typer.Option(min=0, metavar="SECONDS", help="Wait no longer than this, then exit 75."),
]


def policy_here() -> Policy:
    repository = find_repository(caller.working_folder())
    return load_policy(repository.top, repository.common_dir) if repository else load_policy()

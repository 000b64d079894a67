"""Prune in the background when it is due, so that no line waits for it. On the start-up path."""

import os
import time

from safeexec.policy.compiled import Policy
from safeexec.proxy.shims import launcher_folder, without_shims
from safeexec.snapshots import catalog
from safeexec.snapshots.capture import MB

_EVERY = 86400
_AT_MOST_EVERY = 5


def prune_if_due(policy: Policy) -> None:
    last, now = catalog.counter(catalog.PRUNED_AT), time.time()
    too_large = catalog.counter(catalog.STORE_BYTES) > policy.limits["store_mb"] * MB
    if now - last < (_AT_MOST_EVERY if too_large else min(_EVERY, policy.limits["store_days"] * _EVERY)):
        return
    catalog.set_counter(catalog.PRUNED_AT, now)
    if last or too_large:
        _start_detached([f"{launcher_folder()}/safeexec", "snapshots", "prune"])


def _start_detached(argv: list[str]) -> None:
    """With none of the caller's files open, or a harness that reads our output to its end would wait."""
    import subprocess

    quiet = subprocess.DEVNULL
    env = without_shims(dict(os.environ))
    subprocess.Popen(argv, env=env, cwd="/", stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)

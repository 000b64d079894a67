"""Run the user's `notify` command on a refusal. The line neither waits for it nor sees it."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import suppress

from safeexec.proxy.shims import without_shims
from safeexec.store.redaction import storable

_MOST_SECONDS = 60


def notify(script: str, facts: dict[str, str | None]) -> None:
    """Start the command. It gets the facts as JSON and as variables, so an agent's text is never part of it."""
    told = {name: value and storable(value) for name, value in facts.items()}
    env = without_shims(dict(os.environ)) | {f"SAFEEXEC_NOTIFY_{k.upper()}": v or "" for k, v in told.items()}
    with suppress(OSError, subprocess.SubprocessError), tempfile.TemporaryFile() as stdin:
        stdin.write(json.dumps(told).encode() + b"\n")
        stdin.seek(0)
        # In a session of its own, since the harness may kill the line's group as soon as the line ends.
        subprocess.Popen(
            ["/bin/bash", "--norc", "-c", script],
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=env,
            start_new_session=True,
            preexec_fn=lambda: signal.alarm(_MOST_SECONDS),
        )

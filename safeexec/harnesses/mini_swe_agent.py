"""Guard mini-swe-agent: `mini --environment-class safeexec.harnesses.mini_swe_agent.GuardedEnvironment`."""

import os
from typing import Any

from minisweagent.environments.local import LocalEnvironment  # type: ignore[import-not-found]

from safeexec.api import SafeexecError, run
from safeexec.harnesses.registry import HARNESS_VARIABLE
from safeexec.store.ids import new_id

# The submitted patch is a line's output, and must not be cut.
_MAX_OUTPUT = 100_000_000


class GuardedEnvironment(LocalEnvironment):  # type: ignore[misc]
    """mini-swe-agent's local environment, with each action a guarded line. Each instance is one session."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._session = f"mini-{new_id()}"

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: int | None = None) -> dict[str, Any]:
        env = {"SAFEEXEC_SESSION": self._session, **os.environ, **self.config.env, HARNESS_VARIABLE: "mini"}
        try:
            result = run(
                action.get("command", ""),
                cwd=cwd or self.config.cwd or None,
                timeout=timeout or self.config.timeout or None,
                env=env,
                merge_stderr=True,
                max_output=_MAX_OUTPUT,
            )
        except (SafeexecError, OSError, TypeError, ValueError) as error:
            return _failure("", type(error).__name__, str(error))
        if result.timed_out:
            return _failure(result.stdout, "TimeoutExpired", "it timed out")
        output = {"output": result.stdout, "returncode": result.status, "exception_info": ""}
        self._check_finished(output | {"output": _without_remarks(result.stdout)})
        return output


def _without_remarks(text: str) -> str:
    """Cut off the remarks that follow a line's own output, since they are no part of a submission."""
    own, remark, _ = text.partition("\nsafeexec: ")
    return own + remark[:1]


def _failure(output: str, kind: str, cause: str) -> dict[str, Any]:
    return {
        "output": output,
        "returncode": -1,
        "exception_info": f"The command did not finish: {cause}",
        "extra": {"exception_type": kind, "exception": cause},
    }

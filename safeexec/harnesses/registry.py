"""The list of coding clients, and how to tell which one is calling without loading the others. On the start-up path.

To add a client, write `harnesses/NAME.py` with a `Harness` named `HARNESS` in it, and add an entry here.
"""

from __future__ import annotations

import os
import sys

from safeexec.records import Record
from safeexec.system.caller import Client, WrappedLine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.harnesses.base import Harness

HARNESS_VARIABLE = "SAFEEXEC_HARNESS"  # set by the adapters of clients that load safeexec as a library


class _ClientSigns(Record):
    """The signs by which a client is recognised before its file is loaded.

    The client sets `variable` for the commands that it runs. Any text that it wraps around a line, or runs for
    itself, holds one of `wrapper_signs`.
    """

    variable: str = ""
    wrapper_signs: tuple[str, ...] = ()


# A client that is started from another inherits its variables. Where several are set, the last entry wins.
_CLIENTS = {
    "claude": _ClientSigns("CLAUDE_CODE_SESSION_ID", (" && pwd -P >| ", "claude-code-snapshot", "__cc_lib_")),
    "codex": _ClientSigns("CODEX_THREAD_ID"),
    "opencode": _ClientSigns(),
    "pi": _ClientSigns("PI_SESSION_ID"),
    "omp": _ClientSigns("OMPCODE"),
    "gemini": _ClientSigns("GEMINI_CLI_IN_SHELL", ("_bgpids_file=",)),
    "copilot": _ClientSigns("COPILOT_AGENT_SESSION_ID"),
    "qwen": _ClientSigns("QWEN_CODE_SESSION_ID"),
    "cursor": _ClientSigns("CURSOR_AGENT"),
}
HARNESSES = tuple(_CLIENTS)
# These need no setup, but their adapters call `safeexec hook` with Claude Code's payloads.
LIBRARY_CLIENTS = ("gptme",)
# Settings that decide how an agent is guarded, of clients that `setup` does not know.
_OTHER_SETTINGS_FILES = (".config/gptme/config.toml",)


def load_harness(name: str) -> Harness:
    module = f"safeexec.harnesses.{name}"
    __import__(module)
    harness: Harness = sys.modules[module].HARNESS
    return harness


def find_client(name: str = "") -> Client:
    """Return the client that started this process. A script that `setup` wrote knows its `name`, and that wins."""
    present = (name for name, signs in reversed(_CLIENTS.items()) if signs.variable and os.environ.get(signs.variable))
    name = name or os.environ.get(HARNESS_VARIABLE) or next(present, "")
    return load_harness(name) if name in _CLIENTS else Client(name)


def unwrap_line(text: str) -> WrappedLine | None:
    """Take apart the text that some client has wrapped around a line. Returns None for any other text.

    The text decides, and not the environment: a client runs some of it before it has a session.
    """
    for name, signs in reversed(_CLIENTS.items()):
        if any(sign in text for sign in signs.wrapper_signs) and (wrapped := load_harness(name).unwrap(text)):
            return wrapped
    return None


def settings_patterns() -> tuple[str, ...]:
    """Return the patterns for every file that decides how some client is guarded."""
    return (*(pattern for name in HARNESSES for pattern in load_harness(name).settings_files), *_OTHER_SETTINGS_FILES)


def folder_variables() -> dict[str, str]:
    """Return the variables that move some client's settings, each with the folder of the home folder that it moves."""
    return dict(filter(None, (load_harness(name).folder_variable for name in HARNESSES)))


def variable_prefixes() -> tuple[str, ...]:
    """Return how the names of the clients' own environment variables begin."""
    return tuple("".join(signs.variable.partition("_")[:2]) for signs in _CLIENTS.values() if signs.variable)

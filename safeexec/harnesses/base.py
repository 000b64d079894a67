"""`Harness`: all that safeexec needs to know of one coding client. On the start-up path, so `json` is not imported.

The defaults are Claude Code's hook protocol, which most clients copy and safeexec's own plugins speak.
"""

from __future__ import annotations

import os

from safeexec.errors import SafeexecError
from safeexec.records import Record
from safeexec.shell.lexer import literal_word
from safeexec.startup import parse_json
from safeexec.store import calls
from safeexec.system import caller, processes
from safeexec.system.caller import Client, WrappedLine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from safeexec.harnesses.client_setup import ClientSetup
    from safeexec.harnesses.doctor.diagnosis import Diagnosis, Finding

    Fields = dict[str, Any]

# The moments at which a hook is called. At LOAD, a client whose shell cannot be replaced asks for the shims' folder.
BEFORE, AFTER, IDLE, SUBAGENT_END, SESSION_END, LOAD = "before", "after", "idle", "subagent end", "session end", "load"
PROMPT = "prompt"
FILE_FIELDS = ("file_path", "filePath", "path", "notebook_path")
_FOLDER_FIELDS = ("dir_path", "cwd", "directory", "working_directory")

_MOMENTS = {
    "PreToolUse": BEFORE,
    "PostToolUse": AFTER,
    "PostToolUseFailure": AFTER,
    "Stop": IDLE,
    "SubagentStop": SUBAGENT_END,
    "SessionEnd": SESSION_END,
    "Load": LOAD,
}
_EDIT_TOOLS = (
    *("write", "write_file", "save", "append", "create", "delete"),
    *("edit", "multiedit", "notebookedit", "notebook_edit", "replace", "ast_edit"),
    *("apply_patch", "patch"),
)
_MOST_WRAPPER_TRIES = 16


class McpEvent(Record):
    """What a hook is told of an MCP tool's call. `error` is None unless the client says that the call failed."""

    server: str
    tool: str
    response: object
    error: str | None


class HookEvent(Record):
    """One call of a hook, in terms that are the same for every client.

    `name` is the client's own name for the event. `command` is a shell tool's line, and None for any other tool.
    `within_a_line` says that the client itself was started by a guarded line, whose session it then works in.
    `status` is that of a call that has ended, and None where the client does not say.
    """

    harness: str
    name: str
    moment: str | None
    session: str
    within_a_line: bool
    agent: str
    agent_type: str | None
    cwd: str
    tool: str
    input: Fields
    call_id: str | None
    command: str | None
    edits: bool
    status: int | None
    in_background: bool
    never_ran: bool
    mcp: McpEvent | None = None
    prompt: str = ""

    @property
    def key(self) -> str:
        """Return what identifies the tool call, the same before and after it, even where the client gives no id."""
        if self.call_id and not self.edits:
            return self.call_id
        subject = self.command or text_in(self.input, *FILE_FIELDS) or ""
        return (self.call_id or "") + calls.fingerprint(f"{self.tool} {subject}")


class Harness(Client):
    """A coding client. A subclass overrides what differs from the defaults.

    | Method | Answers |
    |---|---|
    | `session` | which of the client's sessions is running this command |
    | `unwrap` | where the agent's line is, in the text that the client gives its shell |
    | `parse`, `render` | what a hook is being told, and how to answer |
    | `mcp_event` | which MCP tool a hook is being told of, and what came of its call |
    | `settings` | what `safeexec setup` must write, and where |
    | `diagnose` | what `safeexec doctor` checks, beyond what it checks of every client |

    A line loads its client's file. So `settings` and `diagnose` import nothing, and use the object that they are given.
    """

    title = ""

    # The client's names for the event before a tool runs, and for its shell tool. `doctor` uses the first tool.
    before_event = "PreToolUse"
    # Its name for the event that reports a prompt. Without that hook it is still guarded, but has no turns.
    prompt_event = "UserPromptSubmit"
    shell_tools: tuple[str, ...] = ("Bash", "bash")
    # Whether, once a session's line has come through our shell, the next is sure to. The hook then leaves it the work.
    shell_is_dependable = False
    # Whether lines reach our shell only if the user starts the client with our BASH_ENV, and whether they have.
    needs_bash_env = False
    has_bash_env = False

    # Patterns, in a worktree or the home folder, for the files that decide how the client is guarded.
    settings_files: tuple[str, ...] = ()
    # An environment variable, and the folder of the home folder that it moves.
    folder_variable: tuple[str, str] | None = None

    # The oldest version that was seen to work, and the command that installs a newer one.
    oldest_version = ""
    upgrade_command = ""
    # The newest version that is known not to work, and why.
    broken_version = ""
    defect = ""

    def unwrap(self, text: str) -> WrappedLine | None:
        """Take apart the text that the client gives its shell. Returns None if the text is not the client's wrapper."""
        return None

    def parse(self, fields: Fields) -> HookEvent | None:
        """Read a hook's input. Returns None for input that is to be ignored.

        Raises for input that cannot be read: a client that changes its payloads must not turn the guard off in silence.
        """
        if not (name := text_in(fields, "hook_event_name")):
            raise SafeexecError("its input has no hook_event_name")
        moment = BEFORE if name == self.before_event else self.moment_of(name)
        tool, agent = text_in(fields, "tool_name") or "", text_in(fields, "agent_id") or ""
        given = fields["tool_input"] if isinstance(fields.get("tool_input"), dict) else {}
        command = text_in(given, "command") if tool in self.shell_tools else None
        if moment == BEFORE and tool in self.shell_tools and command is None:
            raise SafeexecError("its input has no text in tool_input.command")
        outer = caller.current_line()
        session = caller.session_named(text_in(fields, "session_id") or caller.session(), agent)
        mcp = self.mcp_event(fields)
        folder = "" if mcp else text_in(given, *_FOLDER_FIELDS) or ""
        folders = text_in(fields, "cwd") or caller.working_folder(), folder
        response, error = fields.get("tool_response"), text_in(fields, "error") or ""
        failed = name == "PostToolUseFailure"
        event = HookEvent(
            harness=self.name,
            name=name,
            moment=moment,
            session=outer.session if outer and outer.pid else session,
            within_a_line=bool(outer and outer.pid),
            agent=agent,
            agent_type=text_in(fields, "agent_type"),
            cwd=os.path.realpath(os.path.join(*folders).replace("\0", "")),
            tool=tool,
            input=given,
            call_id=text_in(fields, "tool_use_id"),
            command=command,
            edits=tool.lower() in _EDIT_TOOLS,
            status=None,
            in_background=bool(given.get("run_in_background"))
            or (isinstance(response, dict) and "backgroundTaskId" in response),
            prompt=text_in(fields, "prompt") or "",
            never_ran=failed and not error.startswith("Exit code"),
            mcp=mcp,
        )
        if isinstance(code := fields.get("exit_code"), int):
            event.status = code
        elif failed:
            event.status = status_after("Exit code ", error.partition("\n")[0]) or 1
        else:
            event.status = self.status_in(response, event)
        return event

    def mcp_event(self, fields: Fields) -> McpEvent | None:
        """Read the input of a hook on an MCP tool, named as in `mcp__SERVER__TOOL`. Returns None for any other."""
        name = text_in(fields, "tool_name") or ""
        server, _, tool = name.removeprefix("mcp__").partition("__")
        if not name.startswith("mcp__") or not tool:
            return None
        error = None
        if fields.get("hook_event_name") == "PostToolUseFailure":
            error = "interrupted" if fields.get("is_interrupt") else text_in(fields, "error") or ""
        return McpEvent(server, tool, fields.get("tool_response"), error)

    def moment_of(self, event_name: str) -> str | None:
        return PROMPT if event_name == self.prompt_event else _MOMENTS.get(event_name)

    def status_in(self, response: object, event: HookEvent) -> int | None:
        """Return the exit status that a tool's response tells of, or None if it does not."""
        return 0

    def render(self, event: HookEvent, message: str) -> Fields:
        """Word a hook's answer: a refusal before a call, remarks after it, or a reason to stay awake when idle.

        A hook only ever denies. To allow a call would skip the user's own approval.
        """
        if event.moment == IDLE:
            return {"decision": "block", "reason": message}
        if event.moment == BEFORE:
            said = {"permissionDecision": "deny", "permissionDecisionReason": message}
        else:
            said = {"additionalContext": message}
        return {"hookSpecificOutput": {"hookEventName": event.name, **said}}

    def example_call(self, command: str, cwd: str) -> Fields:
        """Return what the client would send to the hook before it runs `command`."""
        call = {"hook_event_name": self.before_event, "tool_name": self.shell_tools[0]}
        return {**call, "tool_input": {"command": command}, "session_id": "doctor", "cwd": cwd}

    def expects_shell(self) -> bool:
        """Return whether a session's first line is expected to come through our shell."""
        return False

    def noted_call(self) -> str:
        return f"{self.before_event} {self.shell_tools[0]}" if self.shell_is_dependable else ""

    def pid_to_wake(self) -> int | None:
        """Return the client's pid, if a hook may wait in the background to wake its idle session."""
        return os.getppid()

    def hooked_line(self) -> str:
        """Return the encoded context of the line that a hook opened for this command, or "".

        Several copies of the client may be at work, so the one above this process is preferred.
        """
        if not os.environ.get(self.hooked_line_variable) or not (cwd := caller.working_folder()):
            return ""
        lines = calls.hooked_lines(self.name)
        above = {os.getppid(), *(one.pid for one in processes.ancestors())}
        found = [line for line in lines if line.host in above] or [
            line for line in lines if f"{cwd}/".startswith(f"{line.worktree or ''}/")
        ]
        return found[0].context if found else ""

    def settings(self, setup: ClientSetup) -> None:
        """Fill in `setup`: where the client's settings are, and what must be in them."""
        raise NotImplementedError

    def diagnose(self, diagnosis: Diagnosis) -> Iterator[Finding]:
        """Check what can go wrong with this client alone, once it is set up."""
        yield from ()


def text_in(fields: object, *names: str) -> str | None:
    """Return the first of these fields that is a string."""
    values = map(fields.get, names) if isinstance(fields, dict) else ()
    return next((value for value in values if isinstance(value, str)), None)


def json_in(value: object) -> object:
    """Return what a field holds, where a client may send it as JSON text. Any other value is returned as it is."""
    try:
        return parse_json(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def status_after(label: str, text: str) -> int | None:
    """Return the exit status that fills the row after the last `label` in the text."""
    _, found, rest = text.rpartition(label)
    word = rest.partition("\n")[0]
    return int(word) if found and word.isdecimal() and len(word) < 4 else None


def last_argument(text: str, before: str) -> tuple[int, str] | None:
    """Find where `before` is followed by one last word, which may itself hold `before`. Returns the offset and word."""
    start = -1
    for _ in range(_MOST_WRAPPER_TRIES):
        start = text.find(before, start + 1)
        if start < 0:
            break
        if (word := literal_word(text[start + len(before) :])) is not None:
            return start, word
    return None

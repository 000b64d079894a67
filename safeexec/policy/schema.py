"""Define what a policy file may hold. The JSON Schema and the reference in docs/ are generated from these models."""

import re
from enum import Enum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from safeexec.policy.rules import parse_command, parse_phrase, parse_term


class Stricter(Enum):
    """Which way a setting tightens. Any change to a setting that has no such mark waits for trust."""

    VERDICT = "a stricter verdict"
    HIGHER = "a higher number"
    LOWER = "a lower number"
    ON = "`true`"
    OFF = "`false`"
    ADDED = "a new entry"
    NEGATED = "a new entry that starts with `!`"
    UNNEGATED = "a new entry that does not start with `!`"


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _text(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}", text):
        raise ValueError("use up to 80 letters, digits, `-`, `_` and `.`, as in `no-publish`")
    return text


def _regex(text: str) -> str:
    try:
        compiled = re.compile(text)
    except (re.error, OverflowError) as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    if compiled.search(""):
        raise ValueError("it also matches empty text, and so matches everywhere")
    return text


def _command(text: str) -> str:
    parse_command(text)
    return text


def _term(text: str) -> str:
    parse_term(text)
    return text


def _phrase(text: str) -> str:
    parse_phrase(text)
    return text


def _absolute(text: str) -> str:
    if text != "~" and not text.startswith(("/", "~/")):
        raise ValueError("a path must start with `/` or `~/`")
    return text


Verdict = Annotated[Literal["allow", "snapshot", "block", "forbid"], BeforeValidator(_folded)]
Text = Annotated[str, AfterValidator(_text)]
Name = Annotated[str, AfterValidator(_name)]
Shipped = Annotated[str, BeforeValidator(_folded)]
Regex = Annotated[str, AfterValidator(_regex)]
Term = Annotated[Text, AfterValidator(_term)]
Phrase = Annotated[Text, AfterValidator(_phrase)]
Commands = Annotated[
    list[Annotated[Text, AfterValidator(_command)]],
    Field(min_length=1),
    BeforeValidator(_listed, json_schema_input_type=str | list[str]),
]
Positive = Annotated[float, Field(gt=0, le=1e12, allow_inf_nan=False)]
Effect = Annotated[Verdict | None, Stricter.VERDICT]
Amount = Annotated[Positive | None, Stricter.HIGHER]
Window = Annotated[Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)] | None, Stricter.HIGHER]
Count = Annotated[Annotated[int, Field(gt=0, le=10**12)] | None, Stricter.HIGHER]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, use_attribute_docstrings=True)


class Effects(Table):
    """The verdict on each effect. A step that puts nothing at risk has no effect, and runs."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))

    revert: Effect = None
    """Throwing away changes across a tree or folder: `git checkout -- .`, `git reset --hard`."""
    revert_file: Effect = None
    """Throwing away changes in files named one by one."""
    revert_own: Effect = None
    """Reverting or cleaning, by name, only the session's own work. Off where only `revert-file` or `clean` is set."""
    clean: Effect = None
    """Having git delete or overwrite untracked files, or precious ignored ones."""
    delete_repo: Effect = None
    """Removing a `.git`, or a checkout, that holds work found nowhere else."""
    delete_outside: Effect = None
    """Recursively removing older files outside any repository, temporary directory or cache folder."""
    delete: Effect = None
    """Removing uncommitted files inside a repository: `rm`, `git rm -f`."""
    abort: Effect = None
    """Dropping conflict resolutions: `git merge --abort`."""
    drop_history: Effect = None
    """Leaving commits or stashes unreachable: `git reset`, `git branch -D`, `git stash drop`."""
    rewrite_remote: Effect = None
    """Force-pushing over, or deleting, remote commits that a local branch has held."""
    overwrite_remote: Effect = None
    """Force-pushing over, or deleting, any other remote commits, or the default branch's."""
    foreign: Effect = None
    """Discarding, stashing, staging, committing or amending another live session's work, or moving its HEAD."""
    commit_secret: Effect = None
    """Staging or committing, without naming it, a new file whose name says that it holds secrets, such as `.env`."""
    commit_unnamed: Effect = None
    """Committing the person's changes without naming their files. If it runs, the agent is told."""
    undo_merged: Effect = None
    """A soft or mixed reset onto a branch that has moved on. If it runs, the agent is told."""


class Files(Table):
    """Patterns in .gitignore syntax, from the top of the worktree. Each layer adds to the lists."""

    disposable: Annotated[list[Text], Stricter.NEGATED] = []
    """Ignored files that a tool can make again. Every other ignored file is precious. `!vendor/` takes one back."""
    protected: Annotated[list[Text], Stricter.UNNEGATED] = []
    """Files that no step may delete or revert, even when they are committed."""


class Limits(Table):
    """How much is saved. What is over a limit is reported as unprotected."""

    file_mb: Amount = None
    """The largest file that a snapshot takes."""
    ignored_file_mb: Amount = None
    """The largest precious ignored file that a routine checkpoint takes."""
    ignored_files: Count = None
    """How many ignored files a routine checkpoint looks at."""
    outside_files: Count = None
    """How many files a line's checkpoint looks at in folders outside any repository."""
    snapshot_mb: Amount = None
    """The size of one snapshot."""
    snapshot_files: Count = None
    """The number of files in one snapshot."""
    store_mb: Amount = None
    """The size of the snapshot store, past which it is pruned. Only the user's own policy counts."""
    held_mb: Amount = None
    """The size of the lost files that are held by links, being too large to copy. Only the user's own policy counts."""
    store_days: Amount = None
    """How long snapshots are kept. Only the user's own policy counts."""


class Remote(Table):
    """Writes to remotes."""

    settle_seconds: Amount = None
    """How long after an unclear failure an object that cannot be found counts as not made."""
    deadline_seconds: Amount = None
    """How long one step keeps trying before it exits 75."""
    repeat_seconds: Window = None
    """For how long an identical create counts as a repeat of one that succeeded. 0 is never."""
    comment_repeat_seconds: Window = None
    """The same, for comments."""
    protected_branches: Annotated[list[Text], Stricter.ADDED] = []
    """Branches that no push may create, move or delete, such as `release/*`. Each layer adds to the list."""
    hold: Annotated[bool | None, Stricter.ON] = None
    """Whether a write that nothing can check is held back while an identical one's outcome is unknown."""
    hold_exempt_hosts: list[Text] = []
    """Hosts whose writes are never held. `*` is any text. Each layer adds to the list."""
    mcp_tools: Annotated[list[Text], Stricter.ADDED] = []
    """MCP tools that write although their names do not say so, as `TOOL` or `SERVER__TOOL`. `*` is any text. Each
    layer adds to the list. Run `safeexec setup` again after a change."""
    mcp_exempt_tools: list[Text] = []
    """MCP tools that are never recorded or denied, in the same form. Each layer adds to the list."""


class Log(Table):
    """The audit log."""

    redact: Annotated[list[Regex], Stricter.ADDED] = []
    """Regular expressions for secrets of your own, hidden before anything is written. Each layer adds to the list."""
    prompts: Annotated[bool | None, Stricter.OFF] = None
    """Whether a turn is logged with the first line of its prompt. With `false`, turns are logged without any text."""
    keep_days: Amount = None
    """How long lines are kept."""
    keep_mb: Amount = None
    """The size of the log, past which the oldest lines go. Only the user's own policy counts."""


class Approvals(Table):
    """What `safeexec approve` grants."""

    minutes: Annotated[Positive | None, Stricter.LOWER] = None
    """How long an approval waits for its step."""


class Sessions(Table):
    """Agents that share a repository."""

    idle_minutes: Amount = None
    """How long after its last line a session still counts as live."""


class Wake(Table):
    """How a session hears of events."""

    live: bool | None = None
    """Whether whoever waits for an event is woken directly. If not, it polls, and gets the same events."""


class StaticCheck(Table):
    """Steps that no shim will see, such as those behind `sudo` or `env -i`. They are judged from the line's text."""

    effects: bool | None = None
    """Whether the shell judges their effects as well as the rules. If not, only the line's checkpoint guards them."""
    input: Annotated[bool | None, Stricter.ON] = None
    """Whether a rule's `statement` is also looked for in a step's input: a here-document, or `echo … |`."""
    package_scripts: Annotated[bool | None, Stricter.ON] = None
    """Whether rules see the commands of the script that `npm run`, pnpm, yarn or bun starts."""


class DeclaredLease(Table):
    """Commands that take turns: only one step that matches runs at a time."""

    name: Name
    """A name for messages and the log. It replaces a lease of that name from an earlier layer."""
    commands: Commands
    """The commands that need it, each written as a rule's `command` is."""
    wait_seconds: Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)] = 300
    """How long a step waits for its turn before it exits 75."""


class Selector(Table):
    """The keys that say which steps something concerns."""

    id: Name
    """A name for messages and the log. It replaces an entry of that name from an earlier layer."""
    command: Commands
    """The program and its words, or a list of such commands. `a|b` is either word, and `*` is any text."""
    with_any: list[Phrase] = Field([], alias="with")
    """One of these must also be among the arguments: a word, anywhere, or several, read as in `command`."""
    unless: list[Phrase] = []
    """None of these may be among the arguments. `NAME=value` may also be in the environment."""
    paths: list[Annotated[Text, AfterValidator(_absolute)]] = []
    """An operand must lead to one of these paths. `~` is the home folder, and `*` stays within one name."""
    statement: Regex | None = None
    """A regular expression, in any letter case, that some statement of SQL or JavaScript in the step must hold."""
    match: list[Text] = []
    """Lines that it must match. They are checked on loading, and never run."""
    no_match: list[Text] = []
    """Lines that it must not match."""


class Rule(Selector):
    """A verdict on a command, whatever is at risk."""

    verdict: Verdict = "block"
    """`allow`, `snapshot`, `block` or `forbid`. Of all that apply to a step, the strictest wins."""
    reason: Text | None = None
    """Why, for the agent that is refused."""
    instead: Text | None = None
    """A safer alternative, for the agent that is refused."""


class DeclaredCreate(Selector):
    """A command that makes something elsewhere, and must not make it twice. It waits for trust."""

    check: Text
    """A bash command that looks for the object, and prints `found`, `absent` or `unknown` as its first word."""
    key: list[Term] = []
    """Options whose values tell one object from another, such as `--title|-t`. By default, all the arguments do."""

    @model_validator(mode="after")
    def _keys_are_options(self) -> "DeclaredCreate":
        if not all(word.startswith("-") for term in self.key for word in parse_term(term)):
            raise ValueError('`key` takes options, as in `key = ["--title|-t"]`')
        return self


EFFECT_NAMES = [*(name.replace("_", "-") for name in Effects.model_fields), "protected"]


class StandingException(Table):
    """A step that would be blocked, and is saved and run instead. In a repository's file, it waits for trust."""

    repository: Annotated[Text, AfterValidator(_absolute)] | None = None
    """The folder of the only repository that it holds in, with its linked worktrees. Only for the user's own policy."""
    rule: Name | None = None
    """The id of the rule that it lifts. Give this or `effect`."""
    effect: Shipped | None = None
    """The effect that it lifts, or `protected`, where all that is at risk is among `paths`, `outside` and `refs`."""
    paths: list[Text] = []
    """Patterns in .gitignore syntax, from the top of the worktree."""
    outside: list[Annotated[Text, AfterValidator(_absolute)]] = []
    """Files and folders outside the worktree."""
    refs: list[Text] = []
    """Refs, named as `safeexec show` names them."""

    @model_validator(mode="after")
    def _names_one_thing(self) -> "StandingException":
        if (self.rule is None) == (self.effect is None):
            raise ValueError("give either `rule` or `effect`")
        if self.effect is not None and self.effect not in EFFECT_NAMES:
            raise ValueError(f"`effect` must be one of {', '.join(EFFECT_NAMES)}")
        if bool(self.effect) != bool(self.paths or self.outside or self.refs):
            raise ValueError("`effect` needs `paths`, `outside` or `refs`, and `rule` takes none of them")
        return self


class PolicyFile(Table):
    """A safeexec policy: the user's policy.toml, or a repository's .safeexec.toml."""

    profile: Shipped | None = None
    """A shipped set of verdicts, applied before the rest of this file."""
    packs: list[Shipped] = []
    """Shipped sets of rules to turn on. Each layer adds to the list."""
    notify: Text | None = None
    """A bash command to run on each refusal. Only the user's own policy may set it."""
    effects: Effects = Effects()
    files: Files = Files()
    limits: Limits = Limits()
    remote: Remote = Remote()
    log: Log = Log()
    approvals: Approvals = Approvals()
    sessions: Sessions = Sessions()
    wake: Wake = Wake()
    static_check: StaticCheck = StaticCheck()
    overrides: dict[str, Verdict] = {}
    """Another verdict for a whole pack, or for one of a pack's rules, by its name. `allow` turns it off."""
    rules: list[Rule] = []
    exceptions: list[StandingException] = []
    creates: list[DeclaredCreate] = []
    leases: list[DeclaredLease] = []


def compile_selector(selector: Selector) -> dict[str, Any]:
    """Turn a rule, a create or a lease into the plain data that `rules.matches` reads."""
    return {
        "id": selector.id,
        "commands": [parse_command(command) for command in selector.command],
        "with": list(map(parse_phrase, selector.with_any)),
        "unless": list(map(parse_phrase, selector.unless)),
        "paths": selector.paths,
        "statement": selector.statement,
    }

"""Read and validate the policy files, and combine them into the policy in force.

The layers are the shipped default, the user's policy, the trusted copy of the repository's file, and whatever that file
now tightens.
"""

import codecs
import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import ValidationError

from safeexec.errors import PolicyError, StateError
from safeexec.policy.error_messages import Location, TomlLines, explain, suggest
from safeexec.policy.layers import Layers, apply_file, apply_tightenings
from safeexec.policy.rules import assigned_variables, command_forms, matched_input, matches
from safeexec.policy.schema import PolicyFile, Selector, compile_selector
from safeexec.policy.shipped import PROFILES, pack_names, shipped
from safeexec.policy.sources import Source, read_source
from safeexec.policy.trust import policy_changes
from safeexec.shell.grammar import Unparsable
from safeexec.shell.parser import parse_steps
from safeexec.system import paths
from safeexec.wording import count, printable, shorten

DEFAULT, USER, TRUSTED, REPOSITORY = "default", "user", "trusted", "repository"


@dataclass(frozen=True)
class LayerFile:
    """One layer's file. If it has an `error`, then `file` is its last good version, or None if there has been none."""

    path: str
    file: PolicyFile | None = None
    error: str = ""


@dataclass(frozen=True)
class LoadedPolicy:
    """The files that were read, and the policies that they add up to with and without trust."""

    files: dict[str, LayerFile] = field(repr=False)
    users: Layers  # without either of the repository's files
    in_force: Layers
    as_trusted: Layers  # without the repository's file as it is now
    if_trusted: Layers  # with all of that file, in place of the trusted copy

    @property
    def waiting(self) -> list[str]:
        """Describe what `safeexec policy trust` would loosen."""
        return [change.text for change in policy_changes(self.in_force, self.if_trusted) if change.loosens]

    @property
    def errors(self) -> list[str]:
        return [one.error for one in self.files.values() if one.error]

    @property
    def usable(self) -> bool:
        """Tell whether every broken file has a good version to use.

        For the repository's file, the trusted copy counts.
        """
        lacking = {layer for layer, one in self.files.items() if one.error and not one.file}
        return not lacking or (lacking == {REPOSITORY} and self.files[TRUSTED].file is not None)


def load_layers(sources: tuple[Source, Source, Source]) -> LoadedPolicy:
    """Validate the files that `read_sources` returned, and combine them."""
    base = apply_file(Layers(), shipped("default"), DEFAULT)
    user = _read_layer(sources[0], is_users=True)
    if user.file:
        base = apply_file(base, user.file, USER)
    trusted = _read_layer(sources[1])
    current = _read_layer(sources[2])
    as_trusted = apply_file(base, trusted.file, TRUSTED) if trusted.file else base
    if current.file:
        in_force = apply_tightenings(as_trusted, current.file, REPOSITORY)
        if_trusted = apply_file(base, current.file, REPOSITORY)
    else:
        in_force, if_trusted = as_trusted, as_trusted if current.error else base
    return LoadedPolicy({USER: user, TRUSTED: trusted, REPOSITORY: current}, base, in_force, as_trusted, if_trusted)


def validate_file(path: str) -> PolicyFile:
    """Read a file, or raise PolicyError. One named like a repository's policy may hold only what that may."""
    return _read_strictly(read_source(path), is_users=not is_repository_policy(path))


def is_repository_policy(path: str) -> bool:
    return f"/{path}".endswith(paths.repository_policy(""))


def _read_strictly(source: Source, is_users: bool) -> PolicyFile:
    path, content = source
    if not isinstance(content, bytes):
        raise PolicyError(printable(f"{path}: {content or 'there is no such file'}."))
    return read_policy(content, path, is_users=is_users)


def _read_layer(source: Source, is_users: bool = False) -> LayerFile:
    path, content = source
    if content is None:
        return LayerFile(path)
    try:
        file = _read_strictly(source, is_users)
    except PolicyError as error:
        return LayerFile(path, _last_good(path, is_users), str(error))
    assert isinstance(content, bytes)
    _keep_as_last_good(path, content)
    return LayerFile(path, file)


def _last_good(path: str, is_users: bool) -> PolicyFile | None:
    try:
        return _read_strictly(read_source(paths.last_good_policy(path)), is_users)
    except PolicyError:
        return None


def _keep_as_last_good(path: str, content: bytes) -> None:
    copy = paths.last_good_policy(path)
    if read_source(copy)[1] == content:
        return
    try:
        paths.make_folder(os.path.dirname(copy))
        paths.write_atomically(copy, content)
    except (OSError, StateError):
        pass  # The line says that the state home cannot be written.


Problem = tuple[Location, str]

_MOST_PROBLEMS = 10
_TOML_HINTS = (
    (r"[^\S \t]", "It holds a no-break or other special space. Use a plain one."),
    (r"^(<{7}|={7}|>{7})", "The file holds merge conflict markers."),
    ("[\u2018\u2019\u201c\u201d]", "Use straight quotes, not curly ones."),
    (r'"[^"]*\\[^btnfruU"\\]', "Put text that holds a backslash in single quotes."),
    (r"^\s*[\w-]+\s*:", "Write `key = value`."),
    (r"=\s*\[?\s*(?!true\b|false\b)[A-Za-z]", "Text must be in quotes."),
    (r"^\s*(//|;)", "A comment starts with #."),
)


def read_policy(data: bytes, path: str, *, is_users: bool) -> PolicyFile:
    """Parse and validate a file's bytes.

    Raises PolicyError with the file, the line and a suggestion for each problem.
    """
    text = decode_policy(data, path)
    try:
        file = PolicyFile.model_validate(_parse(text, path))
    except ValidationError as invalid:
        problems = [(error["loc"], explain(error)) for error in invalid.errors()]
    else:
        problems = [*_misplaced(file, is_users), *_repeated_ids(file), *_unknown_overrides(file)]
        problems += _failing_examples(file)
        if not problems:
            return file
    lines = TomlLines(text)
    found = sorted((lines.of(location), message) for location, message in problems)
    rows = [printable(f"{path}:{line}: {message}") for line, message in found[:_MOST_PROBLEMS]]
    if len(found) > _MOST_PROBLEMS:
        rows.append(f"and {count(len(found) - _MOST_PROBLEMS, 'more error')}")
    raise PolicyError("\n".join(rows))


def decode_policy(data: bytes, path: str) -> str:
    """Decode a file as editors and PowerShell save it: with a BOM, in UTF-16 or a Windows code page, with any line
    ending.
    """
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if is_wide else ["utf-8-sig", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    raise PolicyError(printable(f"{path}:1: this is not a text file. Save it as UTF-8."))


def _parse(text: str, path: str) -> dict[str, object]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise PolicyError(printable(f"{path}:1: its lists or tables are nested too deeply.")) from None
    except ValueError as error:
        message, _, place = str(error).partition(" (at ")
        rows = text.rstrip("\n").split("\n")
        line = min(int(found[1]), len(rows)) if (found := re.match(r"line (\d+)", place)) else len(rows)
        hint = next((f" {hint}" for pattern, hint in _TOML_HINTS if re.search(pattern, rows[line - 1][:500])), "")
        raise PolicyError(printable(f"{path}:{line}: this is not valid TOML: {message[:200]}.{hint}")) from None


def _misplaced(file: PolicyFile, is_users: bool) -> Iterator[Problem]:
    if file.notify and not is_users:
        yield ("notify",), "only your own policy may set `notify`. `safeexec paths` shows where that is."
    for index in (index for index, one in enumerate(file.exceptions) if one.repository and not is_users):
        yield ("exceptions", index, "repository"), "leave out `repository`: this file's exceptions are for its own."
    if file.profile is not None and file.profile not in PROFILES:
        yield ("profile",), f"there is no profile `{file.profile}`. {suggest(file.profile, PROFILES)}"
    for index, name in enumerate(file.packs):
        if name in PROFILES:
            yield ("packs", index), f'`{name}` is a profile. Write `profile = "{name}"`.'
        elif name not in pack_names():
            yield ("packs", index), f"there is no pack `{name}`. {suggest(name, pack_names())}"


def _repeated_ids(file: PolicyFile) -> Iterator[Problem]:
    for table, entries in (("rules", file.rules), ("creates", file.creates)):
        first: dict[str, int] = {}
        for index, entry in enumerate(entries):
            if first.setdefault(entry.id, index) != index:
                yield (table, index, "id"), f"the id `{entry.id}` is used twice. Give each entry its own."


def _failing_examples(file: PolicyFile) -> Iterator[Problem]:
    for table, entries in (("rules", file.rules), ("creates", file.creates)):
        for index, entry in enumerate(entries):
            for location, message in failing_examples(entry):
                yield (table, index, *location), message


def _unknown_overrides(file: PolicyFile) -> Iterator[Problem]:
    if not file.overrides:
        return
    known = [*pack_names(), *(rule.id for pack in pack_names() for rule in shipped(pack).rules)]
    for name in file.overrides.keys() - known:
        yield ("overrides", name), f"there is no pack, or rule of a pack, named `{name}`. {suggest(name, known)}"


# Examples are checked against these fixed folders, so that a file is valid for everyone or for no one.
_HOME, _CWD = "/home/user", "/home/user/project"


def failing_examples(selector: Selector) -> Iterator[tuple[Location, str]]:
    """Yield a problem for each `match` or `no_match` example that the selector gets wrong."""
    compiled = compile_selector(selector)
    for key, lines in (("match", selector.match), ("no_match", selector.no_match)):
        for index, line in enumerate(lines):
            example = f"`{shorten(line, 200)}`"
            try:
                steps = parse_steps(line, _CWD, {"HOME": _HOME})
            except Unparsable as error:
                yield (key, index), f"the example {example} is not a line of bash: {error}."
                continue
            matched = any(
                matches(compiled, form, step.cwd, _HOME, step.env | assigned_variables(step.argv, form))
                or matched_input(compiled, form, step.cwd, _HOME, step.env, step.stdin_source)
                for step in steps
                for form in command_forms(step.argv)
            )
            if key == "match" and not matched:
                advice = "Widen `command`, or move the example to `no_match`."
                yield (key, index), f"`{selector.id}` does not match its example {example}. {advice}"
            elif key == "no_match" and matched:
                advice = "Add a word to `unless`, or move the example to `match`."
                yield (key, index), f"`{selector.id}` matches {example}, and should not. {advice}"

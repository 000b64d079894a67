"""From a file's bytes to a valid policy, or to errors that give the file, the line and a suggestion."""

import codecs
import re
import tomllib
from collections.abc import Iterator

from pydantic import ValidationError

from safeexec.errors import PolicyError
from safeexec.policy.error_messages import Lines, Location, explain, suggest
from safeexec.policy.rules import assigned, forms, matches
from safeexec.policy.schema import PolicyFile, Selector
from safeexec.policy.selectors import compile_selector
from safeexec.policy.shipped import PROFILES, pack_names, shipped
from safeexec.shell.grammar import Unparsable
from safeexec.shell.parser import parse_steps
from safeexec.wording import count, printable, shorten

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
    """Raises PolicyError."""
    text = _decode(data, path)
    try:
        file = PolicyFile.model_validate(_parse(text, path))
    except ValidationError as invalid:
        problems = [(error["loc"], explain(error)) for error in invalid.errors()]
    else:
        problems = [*_misplaced(file, is_users), *_repeated_ids(file), *_unknown_overrides(file)]
        problems += _failing_examples(file)
        if not problems:
            return file
    lines = Lines(text)
    found = sorted((lines.of(location), message) for location, message in problems)
    rows = [printable(f"{path}:{line}: {message}") for line, message in found[:_MOST_PROBLEMS]]
    if len(found) > _MOST_PROBLEMS:
        rows.append(f"and {count(len(found) - _MOST_PROBLEMS, 'more error')}")
    raise PolicyError("\n".join(rows))


def _decode(data: bytes, path: str) -> str:
    """As editors and PowerShell save it: with a BOM, in UTF-16 or a Windows code page, with any line ending."""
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
    if not any(entry.match or entry.no_match for entry in (*file.rules, *file.creates)):
        return
    pass  # DROPPED  # loads the parser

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


# Fixed, so that a file is valid for everyone or for no one.
_HOME, _CWD = "/home/user", "/home/user/project"


def failing_examples(selector: Selector) -> Iterator[tuple[Location, str]]:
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
                matches(compiled, form, step.cwd, _HOME, step.env | assigned(step.argv, form))
                for step in steps
                for form in forms(step.argv)
            )
            if key == "match" and not matched:
                advice = "Widen `command`, or move the example to `no_match`."
                yield (key, index), f"`{selector.id}` does not match its example {example}. {advice}"
            elif key == "no_match" and matched:
                advice = "Add a word to `unless`, or move the example to `match`."
                yield (key, index), f"`{selector.id}` matches {example}, and should not. {advice}"

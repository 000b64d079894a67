"""Explain pydantic's errors to someone who is editing a TOML file, with the line that each is on."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterable
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from safeexec.policy.schema import PolicyFile
from safeexec.policy.verdicts import VERDICTS
from safeexec.wording import shorten

Location = tuple[str | int, ...]

_TOKEN = re.compile(
    r'''"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|#[^\n]*|[][{}=,\n]|[^][{}=,\s"'#]+''',
    re.DOTALL,
)


class TomlLines:
    """Finds the line of each key in a valid TOML document, which `tomllib` does not report."""

    def __init__(self, text: str) -> None:
        self._tokens: list[tuple[str, int]] = []
        line = 1
        for token in _TOKEN.findall(text + "\n"):
            if not token.startswith("#"):
                self._tokens.append((token, line))
            line += token.count("\n")
        self._tokens.reverse()
        self._lines: dict[Location, int] = {}
        self._array_tables: dict[Location, int] = {}
        self._read_document()

    def of(self, location: Location) -> int:
        """Return the line of a key, or that of the nearest table or array around it."""
        while location and location not in self._lines:
            location = location[:-1]
        return self._lines.get(location, 1)

    def _peek(self) -> str:
        return self._tokens[-1][0] if self._tokens else ""

    def _take(self, *wanted: str) -> bool:
        if self._peek() not in wanted:
            return False
        self._tokens.pop()
        return True

    def _note(self, location: Location) -> None:
        for end in range(1, len(location) + 1):
            self._lines.setdefault(location[:end], self._tokens[-1][1])

    def _read_document(self) -> None:
        table: Location = ()
        while self._tokens:
            if self._take("["):
                table = self._read_header()
            elif not self._take("\n", "]"):
                self._read_pair(table)

    def _read_header(self) -> Location:
        is_array = self._take("[")
        table = self._read_key("]")
        if is_array:
            self._array_tables[table] = self._array_tables.get(table, -1) + 1
            table = (*table, self._array_tables[table])
        self._note(table)
        return table

    def _read_key(self, end: str) -> Location:
        text = ""
        while not self._take(end):
            text += self._tokens.pop()[0]
        key: Location = ()
        value = tomllib.loads(f"{text} = 0")
        while isinstance(value, dict):
            [(name, value)] = value.items()
            key += (name,)
        return key

    def _read_pair(self, table: Location) -> None:
        self._read_value(table + self._read_key("="))

    def _read_value(self, location: Location) -> None:
        self._note(location)
        if self._take("["):
            index = 0
            while not self._take("]"):
                if not self._take(",", "\n"):
                    self._read_value((*location, index))
                    index += 1
        elif self._take("{"):
            while not self._take("}"):
                if not self._take(",", "\n"):
                    self._read_pair(location)
        else:
            while self._peek() not in (",", "]", "}", "\n", ""):
                self._tokens.pop()


_SYNONYMS = {
    "deny": "block",
    "ask": "block",
    "prompt": "block",
    "refuse": "block",
    "never": "forbid",
    "warn": "snapshot",
    "off": "allow",
    "ignore": "allow",
    "k8s": "kubernetes",
    "helm": "kubernetes",
    "pulumi": "terraform",
    "npm": "publishing",
    "aws": "cloud",
    "postgres": "databases",
    "name": "id",
    "message": "reason",
    "alternative": "instead",
    "action": "verdict",
    "decision": "verdict",
    "not_match": "no_match",
}
_KINDS = {
    "string_type": "text in quotes",
    "list_type": "a list",
    "float_type": "a number",
    "finite_number": "a finite number",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "model_type": "a table",
    "dict_type": "a table",
}


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest choice, or else lists them all."""
    choices = list(choices)
    synonym = _SYNONYMS.get(word.lower())
    close = [synonym] if synonym in choices else difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {shorten(', '.join(choices), 300)}."


def explain(error: ErrorDetails) -> str:
    """Reword one of pydantic's errors in terms of the TOML file."""
    location, kind, value = error["loc"], error["type"], error["input"]
    key = next((part for part in reversed(location) if isinstance(part, str)), "")
    if kind == "extra_forbidden":
        return f"unknown key `{shorten(key, 60)}`. {_where_it_belongs(key, location[:-1])}"
    if kind == "missing":
        return f'this [[{location[0]}]] entry has no `{key}`. Add `{key} = "…"`.'
    if kind == "literal_error":
        return f"{_toml(value)} is not a verdict. {suggest(str(value), VERDICTS)}"
    if kind == "value_error":
        return f"`{key}` is not valid: {error['ctx']['error']}."
    if kind in _KINDS:
        subject = f"each item of `{key}`" if isinstance(location[-1], int) else f"`{key}`"
        return f"{subject} must be {_KINDS[kind]}, not {_toml(value)}.{_rewritten(kind, key, value)}"
    return f"`{key}` {error['msg'].removeprefix('Input ').removeprefix('List ')}."


def _toml(value: object) -> str:
    return "a table" if isinstance(value, dict) else shorten(json.dumps(value, default=str, ensure_ascii=False), 60)


def _rewritten(kind: str, key: str, value: Any) -> str:
    if kind == "list_type":
        return f" Write `[[{key}]]`." if isinstance(value, dict) else f" Write `{key} = [{_toml(value)}]`."
    if kind == "model_type" and key in ("rules", "creates"):
        return f" Start each with `[[{key}]]`."
    if kind in ("model_type", "dict_type"):
        return f" Write `[{key}]`, with its keys on the lines below."
    if kind in ("float_type", "int_type"):
        return f" Write it with no quotes or unit, as in `{key} = 10`."
    return ""


def _where_it_belongs(key: str, table: Location) -> str:
    name = str(table[0]) if table else ""
    if key in keys_of(PolicyFile):
        return "It belongs at the top of the file, above the first [table]."
    tables = tables_of(PolicyFile)
    if home := next((other for other, model in tables.items() if key in keys_of(model)), None):
        return f"It belongs under {header(home)}."
    return suggest(key, keys_of(tables.get(name, PolicyFile)))


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def tables_of(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    """Return the model of each table, and of each array of tables."""
    return {
        name: inner
        for name, field in model.model_fields.items()
        for inner in (field.annotation, *get_args(field.annotation))
        if isinstance(inner, type) and issubclass(inner, BaseModel)
    }


def header(table: str) -> str:
    return f"[[{table}]]" if PolicyFile.model_fields[table].default == [] else f"[{table}]"

"""pydantic's errors, in the words of someone who is editing a TOML file."""

import difflib
import json
from collections.abc import Iterable
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from safeexec.policy.schema import PolicyFile
from safeexec.policy.toml_lines import Location
from safeexec.policy.verdicts import VERDICTS
from safeexec.wording import shorten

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
    choices = list(choices)
    synonym = _SYNONYMS.get(word.lower())
    close = [synonym] if synonym in choices else difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {shorten(', '.join(choices), 300)}."


def explain(error: ErrorDetails) -> str:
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
    """The model of each table, and of each array of tables."""
    return {
        name: inner
        for name, field in model.model_fields.items()
        for inner in (field.annotation, *get_args(field.annotation))
        if isinstance(inner, type) and issubclass(inner, BaseModel)
    }


def header(table: str) -> str:
    return f"[[{table}]]" if PolicyFile.model_fields[table].default == [] else f"[{table}]"

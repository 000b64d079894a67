"""A GraphQL request, parsed."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from tests.remote.standin.objects import Json


@dataclass
class Selection:
    """A GraphQL field, or a fragment: `name` is then "..." and `alias` is its type."""

    name: str
    alias: str
    args: Json
    children: list[Selection]


class Document:
    """Parses the subset of GraphQL that holds one operation and its fragments."""

    _TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|#[^\n]*|\.\.\.|-?\w+|[^\s,]')

    def __init__(self, source: str, variables: Json) -> None:
        self._tokens = [t for t in reversed(self._TOKEN.findall(source)) if t[0] != "#"]
        self._variables = variables
        self.fragments: dict[str, Selection] = {}
        self.kind, self.name = "query", ""
        self.selections: list[Selection] = []
        while self._tokens:
            header = []
            while self._tokens[-1] != "{":
                header.append(self._tokens.pop())
            if header[:1] == ["fragment"]:
                self.fragments[header[1]] = Selection("...", header[3], {}, self._block())
                continue
            self.kind = header[0] if header else "query"
            self.name = header[1] if header[1:] and header[1] != "(" else ""
            self.selections = self._block()

    def _accept(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _block(self) -> list[Selection]:
        found: list[Selection] = []
        if self._accept("{"):
            while not self._accept("}"):
                found.append(self._selection())
        return found

    def _selection(self) -> Selection:
        if self._accept("..."):
            self._accept("on")
            return Selection("...", self._tokens.pop(), {}, self._block())
        alias = self._tokens.pop()
        name = self._tokens.pop() if self._accept(":") else alias
        args = self._pairs(")") if self._accept("(") else {}
        return Selection(name, alias, args, self._block())

    def _pairs(self, end: str) -> Json:
        pairs = {}
        while not self._accept(end):
            key = self._tokens.pop()
            self._accept(":")
            pairs[key] = self._value()
        return pairs

    def _value(self) -> Any:
        token = self._tokens.pop()
        if token == "$":
            return self._variables.get(self._tokens.pop())
        if token == "{":
            return self._pairs("}")
        if token == "[":
            items = []
            while not self._accept("]"):
                items.append(self._value())
            return items
        try:
            return json.loads(token)
        except ValueError:
            return token

    def project(self, value: Any, selections: list[Selection]) -> Any:
        """Keep the selected fields of `value`; a callable field is given its arguments."""
        if value is None or not selections:
            return value
        if isinstance(value, list):
            return [self.project(item, selections) for item in value]
        result: Json = {}
        for selection in selections:
            if selection.name == "...":
                fragment = selection if selection.children else self.fragments[selection.alias]
                if fragment.alias == value.get("__typename"):
                    result.update(self.project(value, fragment.children))
                continue
            if selection.name not in value:
                raise NotImplementedError(f"{value.get('__typename', '')}.{selection.name}".lstrip("."))
            member = value[selection.name]
            member = member(**selection.args) if callable(member) else member
            result[selection.alias] = self.project(member, selection.children)
        return result

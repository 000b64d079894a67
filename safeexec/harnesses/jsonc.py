"""Edit JSON, with or without comments, so that everything else keeps its bytes and a removal undoes an addition."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

Place = tuple[str | int, ...]
_TOKEN = re.compile(r'//[^\r\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*+"|[\w.+-]+|[^ \t\r\n]', re.DOTALL)
_CLOSING = {"{": "}", "[": "]"}


@dataclass
class _Node:
    """A value and its place in the text. `head` is where its key starts, and `comma` where the comma after it is."""

    start: int
    end: int
    value: Any
    head: int = 0
    comma: int | None = None
    children: list[tuple[str | int, "_Node"]] = field(default_factory=list)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = (one for one in _TOKEN.finditer(text) if not one[0].startswith(("//", "/*")))
        self._advance()

    def document(self) -> _Node:
        root = self._node()
        if self._token:
            raise self._expected("the end of the file")
        return root

    def _advance(self) -> None:
        found = next(self._tokens, None)
        self._token, self._at = (found[0], found.start()) if found else ("", len(self._text))

    def _expected(self, what: str) -> ValueError:
        return json.JSONDecodeError(f"expected {what}", self._text, self._at)

    def _node(self) -> _Node:
        if self._token in _CLOSING:
            return self._container()
        try:
            node = _Node(self._at, self._at + len(self._token), json.loads(self._token))
        except ValueError:
            raise self._expected("a value") from None
        self._advance()
        return node

    def _container(self) -> _Node:
        node, closing = _Node(self._at, 0, None), _CLOSING[self._token]
        self._advance()
        while self._token != closing:
            head, key = self._at, self._key() if closing == "}" else len(node.children)
            child = self._node()
            child.head = head
            node.children.append((key, child))
            if self._token == ",":
                child.comma = self._at
                self._advance()
            elif self._token != closing:
                raise self._expected(f"a comma or {closing}")
        node.end = self._at + 1
        values = {key: child.value for key, child in node.children}
        node.value = values if closing == "}" else list(values.values())
        self._advance()
        return node

    def _key(self) -> str:
        if not self._token.startswith('"'):
            raise self._expected("a quoted name")
        key = self._node().value
        if self._token != ":":
            raise self._expected("a colon")
        self._advance()
        return str(key)


class JsonDocument:
    """Edits JSON text in place. Raises ValueError if it is not JSON. Only comments or spaces make an empty object."""

    def __init__(self, text: str) -> None:
        self.text = text
        if all(token.startswith(("//", "/*")) for token in _TOKEN.findall(text)):
            self.text += "\n" * (text[-1:] not in "\n") + "{}\n"
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._indent = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
        self._root = _Parser(self.text).document()

    @property
    def data(self) -> Any:
        return self._root.value

    def source(self, place: Place) -> str:
        node = self._find(place)
        return self.text[node.start : node.end]

    def restore(self, place: Place, source: str) -> None:
        node = self._find(place)
        self._splice((node.start, node.end, source))

    def has_comments(self, place: Place) -> bool:
        return any(token.startswith(("//", "/*")) for token in _TOKEN.findall(self.source(place)))

    def put(self, place: Place, value: Any) -> None:
        """Set a value, whose parent must exist. An index one past the end of a list appends."""
        parent = self._find(place[:-1])
        if place[-1] in dict(parent.children):
            self.restore(place, self._dump(value, self._margin(self._find(place).head)))
        else:
            self._add(parent, f"{json.dumps(place[-1])}: " if isinstance(place[-1], str) else "", value)

    def remove(self, place: Place) -> None:
        parent, node = self._find(place[:-1]), self._find(place)
        start = len(self.text[: node.head].rstrip())
        rest = self.text[node.end :] if node.comma is None else self.text[node.comma + 1 :]
        if not rest.startswith(("\n", "\r")) and _TOKEN.findall(self.text, 0, start)[-1].startswith("//"):
            start = node.head  # or what follows would join the comment
        commas = [child.comma for _, child in parent.children if child.comma is not None]
        comma = node.comma if node.comma is not None else commas[-1] if commas else None
        self._splice((start, node.end, ""), *([] if comma is None else [(comma, comma + 1, "")]))

    def _add(self, parent: _Node, label: str, value: Any) -> None:
        last = parent.children[-1][1] if parent.children else None
        end = len(self.text[: parent.end - 1].rstrip())
        has_lines = "\n" in self.text[parent.start : parent.end]
        if last and not has_lines:
            member = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            margin = self._margin(parent.start) + self._indent
            if last and "\n" in self.text[parent.start : last.head]:
                margin = self._margin(last.head)
            member = f"{self._newline}{margin}{label}{self._dump(value, margin)}"
        if not last:
            self._splice((end, end, member + (self._newline + self._margin(parent.start)) * (not has_lines)))
        elif last.comma is not None:
            self._splice((end, end, member + ","))
        else:
            self._splice((last.end, end, f",{self.text[last.end : end]}{member}"))

    def _dump(self, value: Any, margin: str) -> str:
        return json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", self._newline + margin)

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _find(self, place: Place) -> _Node:
        node = self._root
        for key in place:
            node = dict(node.children)[key]
        return node

    def _splice(self, *changes: tuple[int, int, str]) -> None:
        for start, end, text in sorted(changes, reverse=True):
            self.text = self.text[:start] + text + self.text[end:]
        self._root = _Parser(self.text).document()

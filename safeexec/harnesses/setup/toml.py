"""Edit TOML through tomlkit, with the same methods as jsonc.py has."""

import re
import tomllib
from typing import Any

import tomlkit

from safeexec.harnesses.setup.jsonc import Place


class TomlDocument:
    """Raises ValueError for text that is not TOML."""

    def __init__(self, text: str) -> None:
        self._crlf = "\r\n" in text and not re.search(r"(?<!\r)\n", text)
        self._settle(text)

    def source(self, place: Place) -> str:
        """Only of a value: a table has no source of its own."""
        item = self._find(place[:-1])[place[-1]]
        return "" if isinstance(item, dict) else str(tomlkit.item(item).as_string())

    def restore(self, place: Place, source: str) -> None:
        if source:
            self.put(place, tomlkit.value(source))

    def has_comments(self, place: Place) -> bool:
        item = self._find(place)
        return hasattr(item, "as_string") and "#" in item.as_string()

    def put(self, place: Place, value: Any) -> None:
        parent = self._find(place[:-1])
        if isinstance(parent, list) and place[-1] == len(parent):
            parent.append(value)
        else:
            parent[place[-1]] = value
        self._settle(self._document.as_string())

    def remove(self, place: Place) -> None:
        del self._find(place[:-1])[place[-1]]
        self._settle(self._document.as_string())

    def _find(self, place: Place) -> Any:
        item: Any = self._document
        for key in place:
            item = item[key]
        return item

    def _settle(self, text: str) -> None:
        self.data = tomllib.loads(text)
        plain = text.replace("\r\n", "\n") if self._crlf else text
        self._document = tomlkit.parse(plain)
        self.text = plain.replace("\n", "\r\n") if self._crlf else plain

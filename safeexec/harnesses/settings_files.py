"""Make edits to a client's JSON or TOML settings, and take exactly those out again. Nothing here writes a file."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from safeexec.harnesses.jsonc import JsonDocument, Place

# Whatever names a file in such a folder was written by setup, even if the receipt is lost.
SCRIPTS_FOLDER_MARK = "/safeexec/harnesses/"
_BOM = "\ufeff"


@dataclass(frozen=True)
class SettingEdit:
    """Puts `value` at `place`, or with `listed` into the list there. One that `opens_sandbox` needs consent."""

    place: tuple[str, ...]
    value: Any
    listed: bool = False
    opens_sandbox: bool = False


class Receipt(BaseModel):
    """Records what setup changed in a file, so that it can be put back. It is not a copy, since settings hold keys.

    `sources` has the text of each value that was displaced or container that was empty, and None for one not there.
    `folders` are those that setup made, and `added` the list items that it added and that do not name safeexec.
    `ending` is the file's final white space, or the whole of a file that had no settings.
    """

    folders: list[str] = []
    existed: bool = True
    ending: str | None = None
    was_empty: bool = False
    sources: dict[str, str | None] = {}
    added: list[Any] = []

    def has(self, place: Place) -> bool:
        """Return whether setup changed what is at the place. If the receipt was lost, it may have."""
        return self.ending is None or _key(place) in self.sources


class TomlDocument:
    """Edits TOML through tomlkit, with the methods of JsonDocument. Raises ValueError for text that is not TOML."""

    def __init__(self, text: str) -> None:
        self._crlf = "\r\n" in text and not re.search(r"(?<!\r)\n", text)
        self._load(text)

    def source(self, place: Place) -> str:
        """Return a value as it is written, or "" for a table, which has no text of its own."""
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
        self._load(self._document.as_string())

    def remove(self, place: Place) -> None:
        del self._find(place[:-1])[place[-1]]
        self._load(self._document.as_string())

    def _find(self, place: Place) -> Any:
        item: Any = self._document
        for key in place:
            item = item[key]
        return item

    def _load(self, text: str) -> None:
        self.data = tomllib.loads(text)
        plain = text.replace("\r\n", "\n") if self._crlf else text
        self._document = tomlkit.parse(plain)
        self.text = plain.replace("\n", "\r\n") if self._crlf else plain


Document = JsonDocument | TomlDocument


def read_settings(path: Path) -> Any:
    """Return a file's settings. A file that is missing or cannot be parsed has none."""
    try:
        return parse_settings(str(path), path.read_text("utf-8")).data
    except (OSError, ValueError):
        return {}


def parse_settings(path: str, text: str) -> Document:
    """Parse the text as TOML or JSON, by the file's name. Raises ValueError."""
    text = text.removeprefix(_BOM)
    try:
        document = TomlDocument(text) if path.endswith(".toml") else JsonDocument(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document.data, dict):
        raise ValueError("it does not hold an object")
    return document


def value_at(data: Any, place: Place) -> Any:
    for key in place:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def texts_in(data: Any) -> list[str]:
    """Return every string value in parsed JSON or TOML, however deep."""
    members = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return [data] if isinstance(data, str) else [text for member in members for text in texts_in(member)]


def is_ours(value: Any) -> bool:
    """Return whether a value, or anything within it, names one of the scripts that setup writes."""
    return SCRIPTS_FOLDER_MARK in repr(value)


def is_applied(data: Any, edit: SettingEdit) -> bool:
    found = value_at(data, edit.place)
    return (isinstance(found, list) and edit.value in found) if edit.listed else bool(found == edit.value)


def displaced_value(document: Document, edit: SettingEdit, receipt: Receipt) -> Any:
    """Return the user's own value that this edit replaces, or has replaced."""
    found = value_at(document.data, edit.place)
    if found is not None and not is_ours(found):
        return found
    if found is None or not (source := receipt.sources.get(_key(edit.place))):
        return None
    return (
        TomlDocument(f"a = {source}") if isinstance(document, TomlDocument) else JsonDocument(f'{{"a": {source}}}')
    ).data["a"]


def apply_edits(path: str, text: str, edits: list[SettingEdit], receipt: Receipt) -> str:
    """Return the text with the edits made, and note in `receipt` what they changed."""
    document = parse_settings(path, text)
    if not is_ours(document.data):
        receipt.was_empty, receipt.sources = not document.data, {}
        receipt.ending = text if receipt.was_empty else text[len(text.rstrip()) :]
    for edit in edits:
        if not is_applied(document.data, edit):
            _apply(document, edit, receipt, [one.value for one in edits if one.place == edit.place])
        if not is_applied(document.data, edit):
            raise ValueError(f"{'.'.join(edit.place)} is written in a way that cannot be edited")
    return _BOM * text.startswith(_BOM) + document.text


def _apply(document: Document, edit: SettingEdit, receipt: Receipt, wanted: list[Any]) -> None:
    if edit.listed:
        _remove_items(document, edit.place, receipt, keep=wanted)
    for depth in range(1, len(edit.place) + edit.listed):
        place = edit.place[:depth]
        kind = list if depth == len(edit.place) else dict
        found = value_at(document.data, place)
        if found is not None and not isinstance(found, kind):
            raise ValueError(f"{'.'.join(place)} is not {'a list' if kind is list else 'a table of settings'}")
        if not found:
            receipt.sources.setdefault(_key(place), _source(document, place))
        if found is None:
            document.put(place, kind())
    found = value_at(document.data, edit.place)
    if edit.listed:
        document.put((*edit.place, len(found)), edit.value)
        receipt.added += [] if is_ours(edit.value) else [edit.value]
        return
    if not is_ours(found):
        receipt.sources[_key(edit.place)] = _source(document, edit.place)
    document.put(edit.place, edit.value)


def revert_edits(path: str, text: str, edits: list[SettingEdit], receipt: Receipt) -> str | None:
    """Return the text without our edits, or None if setup made the file and nothing else is in it."""
    document = parse_settings(path, text)
    untouched = document.text
    for edit in reversed(edits):
        before = document.text
        if edit.listed:
            _remove_items(document, edit.place, receipt)
        elif is_ours(value_at(document.data, edit.place)) or (
            is_applied(document.data, edit) and receipt.has(edit.place)
        ):
            _put_back(document, edit.place, receipt)
        for depth in range(len(edit.place), 0, -1) if document.text != before else ():
            place = edit.place[:depth]
            if value_at(document.data, place) in ({}, []) and receipt.has(place) and not document.has_comments(place):
                _put_back(document, place, receipt)
    if document.text == untouched:
        return text
    text = _BOM * text.startswith(_BOM) + document.text
    if receipt.was_empty and not document.data and _comments_in(text) == _comments_in(receipt.ending or ""):
        return receipt.ending if receipt.existed else None
    return text if receipt.was_empty or receipt.ending is None else text.rstrip() + receipt.ending


def _remove_items(document: Document, place: Place, receipt: Receipt, keep: Sequence[Any] = ()) -> None:
    """Remove our items from the list at the place, apart from those to `keep`."""
    items = value_at(document.data, place)
    for at, item in reversed(list(enumerate(items))) if isinstance(items, list) else ():
        handlers = value_at(item, ("hooks",))
        if isinstance(handlers, list) and not all(map(is_ours, handlers)):
            # The user has put a hook of their own in our group.
            for index in reversed([index for index, one in enumerate(handlers) if is_ours(one)]):
                document.remove((*place, at, "hooks", index))
        elif item not in keep and (is_ours(item) or item in receipt.added):
            document.remove((*place, at))


def _put_back(document: Document, place: Place, receipt: Receipt) -> None:
    if (source := receipt.sources.get(_key(place))) is None:
        document.remove(place)
    else:
        document.restore(place, source)


def _source(document: Document, place: Place) -> str | None:
    return document.source(place) if place[-1] in value_at(document.data, place[:-1]) else None


def _comments_in(text: str) -> str:
    """Return the comments of a file that has no settings, without white space."""
    return "".join(text.split()).replace("{}", "")


def _key(place: Place) -> str:
    return ".".join(map(str, place))

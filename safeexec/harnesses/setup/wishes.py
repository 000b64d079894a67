"""What safeexec wants in a settings file, and how to take exactly that out again."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from safeexec.harnesses.setup.jsonc import JsonDocument, Place
from safeexec.harnesses.setup.toml import TomlDocument

Document = JsonDocument | TomlDocument
# Whatever names a file in such a folder was written by setup, even if the receipt is lost.
MARK = "/safeexec/harnesses/"
_BOM = "\ufeff"


@dataclass(frozen=True)
class Wish:
    """`value` goes at `place`, or with `listed` into the list there. One that `opens_sandbox` is asked about first."""

    place: tuple[str, ...]
    value: Any
    listed: bool = False
    opens_sandbox: bool = False


class Receipt(BaseModel):
    """What a file was like before, as far as setup changed it. Never a copy of it, since settings hold keys.

    `sources` has the values that were displaced and the containers that were empty, and None for those not there.
    `ending` is the file's final white space, or the whole of a file that had no settings.
    """

    folders: list[str] = []
    existed: bool = True
    ending: str | None = None
    was_empty: bool = False
    sources: dict[str, str | None] = {}
    added: list[Any] = []

    def has(self, place: Place) -> bool:
        """Whether setup changed what is there. With a receipt that was lost, it may have."""
        return self.ending is None or _key(place) in self.sources


def parse(path: str, text: str) -> Document:
    """Raises ValueError."""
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


def is_ours(value: Any) -> bool:
    return MARK in repr(value)


def is_granted(data: Any, wish: Wish) -> bool:
    found = value_at(data, wish.place)
    return (isinstance(found, list) and wish.value in found) if wish.listed else bool(found == wish.value)


def displaced(document: Document, wish: Wish, receipt: Receipt) -> Any:
    """The user's own value that this wish takes the place of."""
    found = value_at(document.data, wish.place)
    if found is not None and not is_ours(found):
        return found
    if found is None or not (source := receipt.sources.get(_key(wish.place))):
        return None
    return (
        TomlDocument(f"a = {source}") if isinstance(document, TomlDocument) else JsonDocument(f'{{"a": {source}}}')
    ).data["a"]


def grant(path: str, text: str, wishes: list[Wish], receipt: Receipt) -> str:
    """The text with the wishes granted. Notes in `receipt` what they changed."""
    document = parse(path, text)
    if not is_ours(document.data):
        receipt.was_empty, receipt.sources = not document.data, {}
        receipt.ending = text if receipt.was_empty else text[len(text.rstrip()) :]
    for wish in wishes:
        if not is_granted(document.data, wish):
            _grant(document, wish, receipt)
        if not is_granted(document.data, wish):
            raise ValueError(f"{'.'.join(wish.place)} is written in a way that cannot be edited")
    return _BOM * text.startswith(_BOM) + document.text


def _grant(document: Document, wish: Wish, receipt: Receipt) -> None:
    if wish.listed:
        _withdraw_items(document, wish.place, receipt)
    for depth in range(1, len(wish.place) + wish.listed):
        place = wish.place[:depth]
        kind = list if depth == len(wish.place) else dict
        found = value_at(document.data, place)
        if found is not None and not isinstance(found, kind):
            raise ValueError(f"{'.'.join(place)} is not {'a list' if kind is list else 'a table of settings'}")
        if not found:
            receipt.sources.setdefault(_key(place), _source(document, place))
        if found is None:
            document.put(place, kind())
    found = value_at(document.data, wish.place)
    if wish.listed:
        document.put((*wish.place, len(found)), wish.value)
        receipt.added += [] if is_ours(wish.value) else [wish.value]
        return
    if not is_ours(found):
        receipt.sources[_key(wish.place)] = _source(document, wish.place)
    document.put(wish.place, wish.value)


def withdraw(path: str, text: str, wishes: list[Wish], receipt: Receipt) -> str | None:
    """The text without what setup put at the wishes' places. None if setup made the file and nothing else is in it."""
    document = parse(path, text)
    untouched = document.text
    for wish in reversed(wishes):
        before = document.text
        if wish.listed:
            _withdraw_items(document, wish.place, receipt)
        elif is_ours(value_at(document.data, wish.place)) or (
            is_granted(document.data, wish) and receipt.has(wish.place)
        ):
            _put_back(document, wish.place, receipt)
        for depth in range(len(wish.place), 0, -1) if document.text != before else ():
            place = wish.place[:depth]
            if value_at(document.data, place) in ({}, []) and receipt.has(place) and not document.has_comments(place):
                _put_back(document, place, receipt)
    if document.text == untouched:
        return text
    text = _BOM * text.startswith(_BOM) + document.text
    if receipt.was_empty and not document.data and _essence(text) == _essence(receipt.ending or ""):
        return receipt.ending if receipt.existed else None
    return text if receipt.was_empty or receipt.ending is None else text.rstrip() + receipt.ending


def _withdraw_items(document: Document, place: Place, receipt: Receipt) -> None:
    items = value_at(document.data, place)
    for at, item in reversed(list(enumerate(items))) if isinstance(items, list) else ():
        handlers = value_at(item, ("hooks",))
        if isinstance(handlers, list) and not all(map(is_ours, handlers)):
            # The user has put a hook of their own in our group.
            for index in reversed([index for index, one in enumerate(handlers) if is_ours(one)]):
                document.remove((*place, at, "hooks", index))
        elif is_ours(item) or item in receipt.added:
            document.remove((*place, at))


def _put_back(document: Document, place: Place, receipt: Receipt) -> None:
    if (source := receipt.sources.get(_key(place))) is None:
        document.remove(place)
    else:
        document.restore(place, source)


def _source(document: Document, place: Place) -> str | None:
    return document.source(place) if place[-1] in value_at(document.data, place[:-1]) else None


def _essence(text: str) -> str:
    """Of a file with no settings: its comments."""
    return "".join(text.split()).replace("{}", "")


def _key(place: Place) -> str:
    return ".".join(map(str, place))

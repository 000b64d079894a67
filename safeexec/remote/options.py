"""Options as gh and git read them: `--name=value`, `--name value`, `-nvalue`, bundles, and `--`."""

from __future__ import annotations

_FALSE = ("0", "f", "F", "false", "False", "FALSE")


class Value:
    """An option's value, which starts at `offset` in argument number `index`."""

    def __init__(self, name: str, text: str, index: int, offset: int = 0) -> None:
        self.name, self.text, self.index, self.offset = name, text, index, offset


class Options:
    """`spec` has a word per option: `title,t=` takes a value, and `web,w` does not. Any other option is a switch."""

    def __init__(self, spec: str, args: list[str]) -> None:
        self.values: list[Value] = []
        self.words: list[str] = []
        #: The last option lacks its value.
        self.cut_short = False
        names = [word.rstrip("=").partition(",") for word in spec.split()]
        self._long = {short: name for name, _, short in names if short}
        self._valued = {word.rstrip("=").partition(",")[0] for word in spec.split() if word.endswith("=")}
        self._args, self._next = args, 0
        while self._next < len(args):
            self._read_argument()

    def _read_argument(self) -> None:
        index, word = self._next, self._args[self._next]
        self._next += 1
        if word == "--":
            self.words += self._args[self._next :]
            self._next = len(self._args)
        elif word.startswith("--"):
            name, equals, _ = word[2:].partition("=")
            self._add(name, index, len(name) + 3 if equals else None)
        elif word.startswith("-") and word != "-":
            self._read_bundle(word, index)
        else:
            self.words.append(word)

    def _read_bundle(self, word: str, index: int) -> None:
        for at, letter in enumerate(word[1:], 2):
            name, rest = self._long.get(letter, letter), word[at:]
            if rest.startswith("=") and len(rest) > 1:
                return self._add(name, index, at + 1)
            if name in self._valued:
                return self._add(name, index, at if rest else None)
            self._add(name, index, None)
        return None

    def _add(self, name: str, index: int, offset: int | None) -> None:
        if offset is not None:
            self.values.append(Value(name, self._args[index][offset:], index, offset))
        elif name not in self._valued:
            self.values.append(Value(name, "true", index))
        elif self._next < len(self._args):
            self.values.append(Value(name, self._args[self._next], self._next))
            self._next += 1
        else:
            self.cut_short = True

    def all(self, *names: str) -> list[Value]:
        return [value for value in self.values if value.name in names]

    def has(self, *names: str) -> bool:
        return bool(self.all(*names))

    def text(self, name: str) -> str:
        """The last one given wins."""
        return next((value.text for value in reversed(self.all(name))), "")

    def on(self, *names: str) -> bool:
        return any(self.has(name) and self.text(name) not in _FALSE for name in names)

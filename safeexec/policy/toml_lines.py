"""The line on which each key and array item of a valid TOML document stands. tomllib keeps no positions."""

import re
import tomllib

Location = tuple[str | int, ...]

_TOKEN = re.compile(
    r'''"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|#[^\n]*|[][{}=,\n]|[^][{}=,\s"'#]+''',
    re.DOTALL,
)


class Lines:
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
        """Its line, or that of the nearest table or array around it."""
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

"""Compare versions of a file by the lines that they hold. On the start-up path."""

from safeexec.startup import hex_digest

_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_" + bytes(range(128, 256))
_TO_WORDS = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))
_BY_LINE_UP_TO = 8_000_000
_BLOCK = 4096


def blob_id(data: bytes, object_format: str) -> str:
    return digest(b"blob %d\0" % len(data) + data, object_format)


def digest(data: bytes, algorithm: str = "sha1") -> str:
    return hex_digest(data, algorithm)


def format_of(oid: str) -> str:
    return "sha256" if len(oid) == 64 else "sha1"


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def lines_of(data: bytes) -> set[bytes]:
    """Distinct lines, without their indentation. A binary file is cut at zero bytes, and a huge one into blocks."""
    if len(data) > _BY_LINE_UP_TO:
        return {data[at : at + _BLOCK] for at in range(0, len(data), _BLOCK)}
    if is_binary(data):
        return {piece for piece in data.split(b"\0") if len(piece) > 3} or {data}
    return set(map(bytes.strip, data.split(b"\n"))) - {b""}


def words_of(line: bytes) -> list[bytes]:
    return line.lower().translate(_TO_WORDS).split()


def new_lines(data: bytes, base: bytes) -> set[bytes]:
    """What `data` adds to `base`. Bare punctuation counts only where there is nothing else."""
    added = lines_of(data) - lines_of(base)
    return {line for line in added if words_of(line)} or added


def not_reworded(missing: set[bytes], written: set[bytes]) -> set[bytes]:
    """Of the `missing` lines, those that did not become one of the `written` ones by an edit or by formatting."""
    pool = {word for line in written for word in words_of(line)}

    def survives(line: bytes) -> bool:
        words = words_of(line)
        return bool(written) and 2 * sum(len(word) for word in words if word in pool) >= sum(map(len, words))

    return {line for line in missing if not survives(line)}


def is_most(part: set[bytes], whole: set[bytes]) -> bool:
    return bool(part) and 2 * len(part) >= len(whole)


def describe_change(data: bytes, base: bytes) -> str:
    """Like `+41 -3`."""
    if is_binary(data) or len(data) > _BY_LINE_UP_TO:
        return "binary" if is_binary(data) else "large"
    surplus: dict[bytes, int] = {}
    for version, sign in ((data, 1), (base, -1)):
        for line in version.splitlines():
            surplus[line] = surplus.get(line, 0) + sign
    return f"+{sum(n for n in surplus.values() if n > 0)} -{-sum(n for n in surplus.values() if n < 0)}"

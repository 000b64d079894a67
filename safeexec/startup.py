"""Reach CPython's private C modules, which load far faster than the public modules that wrap them.

No other module imports a private name. Any Python release may drop one or change its signature, so each use here falls
back on the public module, which gives the same answer more slowly.
"""

import sys

__all__ = [
    "Callable",
    "Iterator",
    "bytecode_magic",
    "hex_digest",
    "load_sqlite",
    "parse_json",
    "quote_json",
    "short_digest",
    "signal",
]

# What a private name raises once it is gone, or is called in a way that it no longer accepts.
_CHANGED = (ImportError, AttributeError, TypeError)
_SHA_MODULES = {"sha1": "_sha1", "sha256": "_sha2" if sys.version_info >= (3, 12) else "_sha256"}

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Iterator
    from types import ModuleType
else:
    try:
        import _signal as signal  # `signal` imports enum.

        signal.getsignal(signal.SIGINT)
    except _CHANGED:
        import signal
    try:
        from _collections_abc import Callable, Iterator
    except ImportError:
        from collections.abc import Callable, Iterator


class _DecoderOptions:
    """The attributes that the C scanner reads from a JSON decoder."""

    strict, object_hook, object_pairs_hook, array_hook = False, None, None, None
    parse_float, parse_int, parse_constant = float, int, float


def parse_json(text: str) -> object:
    """Parse JSON as `json.loads(text, strict=False)` does, and raise what it raises."""
    try:
        from _json import make_scanner

        value, end = make_scanner(_DecoderOptions())(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:  # The scanner reports bad text in several ways, so `json` decides whether the text is at fault.
        pass
    import json

    return json.loads(text, strict=False)


def quote_json(text: str) -> str:
    """Return the text as a JSON string in ASCII."""
    try:
        from _json import encode_basestring_ascii

        return encode_basestring_ascii(text)
    except _CHANGED:
        import json

        return json.dumps(text)


def hex_digest(data: bytes, algorithm: str = "sha1") -> str:
    """Hash the data with "sha1" or "sha256". `hashlib` loads OpenSSL, which costs more than hashing a small file."""
    try:
        return str(getattr(__import__(_SHA_MODULES[algorithm]), algorithm)(data).hexdigest())
    except _CHANGED:
        import hashlib

        return hashlib.new(algorithm, data).hexdigest()


def short_digest(data: bytes) -> str:
    """Hash the data to 24 hexadecimal digits, for use in a file's name."""
    try:
        from _blake2 import blake2b

        return blake2b(data, digest_size=12).hexdigest()
    except _CHANGED:
        import hashlib

        return hashlib.blake2b(data, digest_size=12).hexdigest()


def bytecode_magic() -> bytes:
    """Return the bytes with which this Python begins its compiled files."""
    try:
        from _frozen_importlib_external import MAGIC_NUMBER
    except _CHANGED:
        from importlib.util import MAGIC_NUMBER
    return MAGIC_NUMBER


def load_sqlite() -> "ModuleType":
    """Return a module with `sqlite3`'s `connect` and exceptions. `sqlite3` itself imports datetime and more."""
    try:
        module = _import_sqlite_without_functools()
        module.connect(":memory:", timeout=0, isolation_level=None).close()
        return module
    except _CHANGED:
        # The C module keeps the cache that it was lent, so `sqlite3` must load it afresh.
        sys.modules.pop("_sqlite3", None)
        import sqlite3

        return sqlite3


def _import_sqlite_without_functools() -> "ModuleType":
    """Import `_sqlite3`, lending it a functools that has only the cache which it wants for its statements.

    The real functools would be a sixth of a read-only line's cost.
    """
    from _functools import _lru_cache_wrapper  # type: ignore[import-not-found]

    lent = type(sys)("functools")
    vars(lent)["lru_cache"] = lambda size: lambda function: _lru_cache_wrapper(function, size, False, tuple)
    sys.modules.setdefault("functools", lent)
    try:
        return __import__("_sqlite3")
    finally:
        if sys.modules["functools"] is lent:
            del sys.modules["functools"]

"""SQLite's C module, loaded as cheaply as can be. On the start-up path.

`sqlite3` imports datetime and more. `_sqlite3` imports functools for its cache of statements, which alone would be a
sixth of a read-only line's cost, so it is lent a functools that has only that cache.
"""

import sys

__all__ = ["sqlite"]


def _lru_cache(size: int) -> object:
    from _functools import _lru_cache_wrapper  # type: ignore[import-not-found]

    return lambda function: _lru_cache_wrapper(function, size, False, tuple)


_lent = type(sys)("functools")
vars(_lent)["lru_cache"] = _lru_cache
sys.modules.setdefault("functools", _lent)
try:
    import _sqlite3 as sqlite
finally:
    if sys.modules["functools"] is _lent:
        del sys.modules["functools"]

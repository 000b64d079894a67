"""Keep named numbers between processes, such as the store's size and when it was last pruned. On the start-up path."""

from safeexec.store.database import connect

STORE_BYTES, PRUNED_AT = "store_bytes", "pruned_at"
# How much waits to be packed, and whether a packing has been started and has not finished.
BYTES_TO_PACK, PACKING = "bytes_to_pack", "packing"


def counter(name: str) -> float:
    """Return a counter's value, or 0 if it was never set."""
    return float(connect().value("SELECT value FROM counters WHERE name = ?", name) or 0)


def set_counter(name: str, value: float) -> None:
    connect().run("INSERT OR REPLACE INTO counters VALUES (?, ?)", name, value)


def add_to_counter(name: str, amount: float) -> None:
    sql = "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = value + ?2"
    if amount:
        connect().run(sql, name, amount)

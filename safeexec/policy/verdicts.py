"""Name and compare the verdicts, which are listed mildest first. On the start-up path."""

ALLOW, SNAPSHOT, BLOCK, FORBID = VERDICTS = ("allow", "snapshot", "block", "forbid")


def strictest(verdicts: list[str]) -> str:
    return max(verdicts, key=VERDICTS.index, default=ALLOW)


def refuses(verdict: str) -> bool:
    return verdict in (BLOCK, FORBID)


def is_stricter(verdict: str, other: str) -> bool:
    return VERDICTS.index(verdict) > VERDICTS.index(other)

"""What a check reports."""

from dataclasses import dataclass

OK, NOTE, FAIL = "ok", "note", "fail"


@dataclass(frozen=True)
class Finding:
    subject: str
    outcome: str
    text: str
    remedy: str | None = None

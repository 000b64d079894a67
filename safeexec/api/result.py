"""What became of a line."""

from dataclasses import dataclass

from safeexec.errors import REFUSED

TIMED_OUT = 124


@dataclass(frozen=True, kw_only=True)
class Result:
    """`status` is as bash's `$?` gives it, 124 after a time-out, and None while the line waits for input.

    Refusals and remarks are at the end of `stderr`, or of `stdout` where the two were merged.
    """

    status: int | None
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False
    truncated: bool = False

    @property
    def output(self) -> str:
        """All that a model should see."""
        return with_remarks(self.stdout, [self.stderr.removesuffix("\n")]) if self.stderr else self.stdout

    @property
    def waiting(self) -> bool:
        return self.status is None

    @property
    def refused(self) -> bool:
        """A program may exit with 77 for reasons of its own."""
        return self.status == REFUSED and "safeexec: " in self.output


def with_remarks(text: str, remarks: list[str]) -> str:
    gap = "\n" if remarks and text and not text.endswith("\n") else ""
    return text + gap + "".join(f"{remark}\n" for remark in remarks)


def time_out_remark(seconds: float) -> str:
    return f"safeexec: the line was stopped at its time limit of {seconds:g} s."

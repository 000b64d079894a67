"""Dangerous and everyday lines for each pack, judged by verdict alone. Nothing is run."""

from pathlib import Path

import pytest

from safeexec.policy.shipped import pack_names
from safeexec.proxy.check import check_line


def lines_of(pack):
    text = (Path(__file__).parent / "pack_lines" / f"{pack}.txt").read_text()
    refused, allowed = text.removeprefix("[refused]\n").split("[allowed]\n")
    return refused.splitlines(), allowed.splitlines()


@pytest.mark.parametrize("pack", pack_names())
def test_a_pack_refuses_what_is_dangerous_and_nothing_else(files, pack):
    files.user(f'packs = ["{pack}"]')
    refused, allowed = lines_of(pack)
    verdicts = {line: check_line(line, str(files.world.repo)).verdict for line in refused + allowed}
    wrong = [f"runs: {line}" for line in refused if verdicts[line] != "block"]
    wrong += [f"refused: {line}" for line in allowed if verdicts[line] != "allow"]
    assert not wrong, "\n".join(wrong)

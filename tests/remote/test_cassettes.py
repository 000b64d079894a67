"""The GitHub reads, replayed with no server."""

import json

import pytest

from tests.remote.cassettes import FOLDER, SCENES, cassette, check
from tests.remote.standin import TOKEN

RECORDED = json.loads(SCENES.read_text())


@pytest.mark.parametrize("name", RECORDED)
def test_a_check_finds_what_gh_made(sealed_process, monkeypatch, name):
    for variable in ("GH_TOKEN", "GH_ENTERPRISE_TOKEN"):
        monkeypatch.setenv(variable, "replay")
    scene = RECORDED[name]
    with cassette(name) as replies:
        found, recalled = check(scene["command"], scene["age"])
    assert replies.play_count
    if name.endswith("absent"):
        assert (found, recalled) == ([], None)
    elif name == "review":  # gh prints no URL for one
        assert found == [recalled] and recalled.startswith(RECORDED["pull"]["printed"] + "#pullrequestreview-")
    else:
        assert found == [recalled] == [scene["printed"]]


def test_no_cassette_holds_a_token():
    texts = [path.read_text().lower() for path in FOLDER.glob("*.yaml")]
    assert len(texts) == len(RECORDED)
    assert not [text for text in texts if "authorization" in text or TOKEN in text]

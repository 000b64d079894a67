"""Editing settings keeps everything else, and reverting the edits gives back the same bytes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safeexec.harnesses.settings_files import (
    Receipt,
    SettingEdit,
    apply_edits,
    is_applied,
    parse_settings,
    revert_edits,
)

OURS = "/home/dev/.config/safeexec/harnesses/x/safeexec"
EDITS = [
    SettingEdit(("env", "set", "SHELL"), OURS),
    SettingEdit(("env", "set", "LEVEL"), "1"),
    SettingEdit(("box", "roots"), "/state", listed=True),
]
HOOK = SettingEdit(("hooks", "Pre"), {"hooks": [{"command": OURS}]}, listed=True)

JSON = [
    "",
    "\n",
    "{}",
    "{\n}\n",
    "// only a comment",
    '{"a":1}',
    '{ "a": 1 }',
    '\ufeff{\r\n\t"a": "é \\u00e9 // not a comment"\r\n}\r\n',
    '{\n  "a": 1 // why\n}\n',
    '{\n  "a": 1, // why\n  /* "b": 2 */\n}\n',
    "// top\n{\n  // nothing yet\n}\n// bottom\n",
    '{"env": {}, "hooks": {"Pre": [ ]}, "box": null}',
    '{"env": {"set": {"SHELL": "/bin/zsh", "LEVEL": "1"}}}',
    '{"box": {"roots": ["/mine", "/state"]}, "n": 1.50e3}',
    '{"env": 1, "env": {"x": 2}}',
    '{\n "hooks": {"Pre": [\n  {"hooks": [{"command": "mine"}]} // mine\n ]}\n}',
]
TOML = [
    "",
    "# only a comment\n",
    'model = "m"',
    '\ufeffmodel = "m" # why\r\n\r\n[other]\r\na = 1\r\n',
    '[env]\ninherit = "all"\n\n[other]\na = 1\n',
    "[box]\nroots = []\n",
    "[env.set]\nSHELL = '/mine' # why\n\n[box]\nroots = [\n  '/mine', # why\n]\n",
    'env.inherit = "all"\n\n[other]\na = 1\n',
    "[env.set]\n[box]\n",
    "[env.other]\na = 1\n\n[last]\nb = 2\n\n[env.more]\nc = 3\n",
]


def round_trip(name, text, edits):
    receipt = Receipt()
    edited = apply_edits(name, text, edits, receipt)
    assert all(is_applied(parse_settings(name, edited).data, edit) for edit in edits)
    assert apply_edits(name, edited, edits, receipt) == edited
    assert revert_edits(name, edited, edits, receipt) == text
    return edited


@pytest.mark.parametrize(("name", "text"), [("a.json", text) for text in JSON] + [("a.toml", text) for text in TOML])
def test_round_trip(name, text):
    edited = round_trip(name, text, EDITS + [HOOK] * name.endswith("json"))
    assert edited.count("why") == text.count("why")
    assert "\r\n" not in text or edited.count("\n") == edited.count("\r\n")


def test_an_inline_table_keeps_all_but_its_spacing():
    text, receipt = '[env]\nset = { A = "b" }\n', Receipt()
    assert revert_edits("a.toml", apply_edits("a.toml", text, EDITS, receipt), EDITS, receipt).split() == text.split()


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=4), lambda one: st.lists(one, max_size=2), max_leaves=3
)
TABLES = st.dictionaries(st.text('ab/*"', max_size=2), VALUES, max_size=2)


@settings(max_examples=60, deadline=None)
@given(TABLES, TABLES, st.lists(TABLES, max_size=2), st.sampled_from([None, 0, 4, "\t"]))
@pytest.mark.slow
def test_plain_json_stays_plain_json(top, env, hooks, indent):
    data = top | {"env": env, "hooks": {"Pre": hooks}}
    edited = json.loads(round_trip("a.json", json.dumps(data, indent=indent), [*EDITS, HOOK]))
    assert edited["hooks"]["Pre"] == [*hooks, HOOK.value]
    assert top.items() <= edited.items()


def test_what_the_user_adds_meanwhile_is_kept():
    receipt = Receipt(existed=False)
    data = json.loads(apply_edits("a.json", "", [*EDITS, HOOK], receipt))
    data["hooks"]["Pre"][0]["hooks"].append({"command": "mine"})
    data["env"]["A"] = "b"
    left = revert_edits("a.json", json.dumps(data, indent=1), [*EDITS, HOOK], receipt)
    assert json.loads(left) == {"env": {"A": "b"}, "hooks": {"Pre": [{"hooks": [{"command": "mine"}]}]}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', "expected a comma or }: line 3"),
        ('{"a": ', "expected a value"),
        ("{} {}", "expected the end"),
        ("[]", "does not hold an object"),
        ('{"env": []}', "env is not a table"),
        ('{"box": {"roots": "/"}}', "box.roots is not a list"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_the_cause_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        apply_edits("a.json", text, EDITS, Receipt())

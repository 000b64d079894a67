import json
import re
import tomllib

import jsonschema
import pytest

from safeexec.policy.load import read_policy
from safeexec.policy.reference import generated_files, json_schema
from tests.world import PROJECT


@pytest.mark.parametrize("name", generated_files())
def test_the_generated_docs_are_current(name):
    assert (PROJECT / "docs" / name).read_text() == generated_files()[name], (
        "run python -m safeexec.policy.reference docs"
    )


@pytest.mark.parametrize("path", sorted((PROJECT / "policies").glob("*.toml")), ids=lambda path: path.stem)
def test_the_json_schema_accepts_the_shipped_files(path):
    jsonschema.validate(tomllib.loads(path.read_text()), json.loads(json_schema()))


@pytest.mark.parametrize("text", ['[effects]\ndelete = "blok"', 'packs = ["nope"]', "[efects]", '[[rules]]\nid = "r"'])
def test_the_json_schema_rejects_mistakes(text):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(text), json.loads(json_schema()))


def test_the_examples_in_the_manual_are_valid():
    pages = "".join(page.read_text() for page in (PROJECT / "docs").glob("*.md"))
    examples = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    assert examples
    for example in examples:
        read_policy(example.encode(), "docs", is_users=True)

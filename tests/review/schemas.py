"""The JSON Schemas in docs/schemas/, made from the records: `python -m tests.review.schemas` writes them."""

import json
import re

from pydantic import ConfigDict, TypeAdapter

from safeexec.review import views
from tests.world import PROJECT

RECORDS = {"log": views.LineView, "sessions": views.SessionView, "review": views.Review, "show": views.DetailView}


def path_of(verb):
    return PROJECT / f"docs/schemas/{verb}.json"


def generate(verb):
    wrapped = TypeAdapter(list[RECORDS[verb]], config=ConfigDict(use_attribute_docstrings=True)).json_schema()
    definitions = wrapped["$defs"]
    for field in (field for record in definitions.values() for field in record["properties"].values()):
        field.pop("title", None)
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | definitions.pop(RECORDS[verb].__name__)
    text = json.dumps(schema | ({"$defs": definitions} if definitions else {}), indent=1) + "\n"
    return re.sub(r'(?<=[a-z])View"', '"', text)  # The published names lack the classes' suffix.


if __name__ == "__main__":
    for name in RECORDS:
        path_of(name).write_text(generate(name))

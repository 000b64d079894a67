import pytest

from safeexec.leases.recipes import recipes_of

MAKEFILE = """\
include settings.mk
PY ?= $(VENV)/bin/python  # a comment
FLAGS = -x
FLAGS += -q
.PHONY: check
check: lint test
lint: ; ruff
test: check
\t-@$(PY) -m pytest \\
${FLAGS} $$HOME
loop:
\t$(LOOP)
LOOP = $(LOOP)$(LOOP)$(LOOP)$(LOOP)
"""


def texts(folder, command):
    return [" ".join(recipe.text.split()) for recipe in recipes_of(command.split(), str(folder), {"PATH": "/bin"})]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("make", ["ruff", ".venv/bin/python -m pytest -x -q $HOME"]),
        ("make -j 4 lint", ["ruff"]),
        ("make test PY=pypy FLAGS=", ["pypy -m pytest $HOME", "ruff"]),
        ("make -C sub -f ../Makefile lint", ["ruff"]),
        ("make -n test", []),
        ("make missing", []),
        ("make -C missing", []),
    ],
)
def test_what_make_would_run(tmp_path, saved, command, expected):
    (tmp_path / "sub").mkdir()
    (tmp_path / "Makefile").write_text(saved(MAKEFILE))
    (tmp_path / "settings.mk").write_text("VENV := .venv\ninclude settings.mk\n")
    assert texts(tmp_path, command) == expected


def test_a_variable_that_holds_itself_comes_to_an_end(tmp_path):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    assert len(texts(tmp_path, "make loop")[0]) <= 20_000


def test_a_makefile_may_put_folders_in_front_of_the_shims(tmp_path):
    (tmp_path / "Makefile").write_text("export PATH := $(CURDIR)/.venv/bin:$(PATH)\ntest:\n\tpytest\n")
    (recipe,) = recipes_of(["make"], str(tmp_path), {"PATH": "/bin"})
    assert recipe.first_on_path == [f"{tmp_path}/.venv/bin"]


@pytest.mark.parametrize(
    ("package", "expected"),
    [('{"scripts": {"pretest": "tsc", "test": "jest", "lint": "x"}}', ["tsc", "jest"]), ("{", []), ("[]", [])],
)
def test_what_npm_would_run(tmp_path, package, expected):
    (tmp_path / "src").mkdir()
    (tmp_path / "package.json").write_text(package)
    assert texts(tmp_path / "src", "npm run --silent test") == texts(tmp_path, "yarn test") == expected

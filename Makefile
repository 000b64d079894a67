PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: test test-slow lint demo bench

test: $(READY)
	$(BIN)/pytest -q -n auto

test-slow: $(READY)
	$(BIN)/pytest -q -n auto -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	$(BIN)/safeexec demo

$(READY): pyproject.toml $(wildcard bin/*)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	touch $@

.PHONY: soak-remote cassettes

soak-remote: $(READY)
	$(BIN)/python -m benchmarks.remote_soak

cassettes: $(READY)
	$(BIN)/python -m tests.remote.cassettes $(REPO) $(BRANCH)

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
CLIENTS ?= claude codex opencode pi omp gemini mini gptme

.PHONY: test test-slow test-clients lint demo bench soak soak-remote cassettes

test: $(READY)
	$(BIN)/pytest -q -n auto

test-slow: $(READY)
	$(BIN)/pytest -q -n auto -m slow

test-clients: $(READY)
	$(BIN)/python -m tests.clients.install $(CLIENTS)
	$(BIN)/pytest -q -m clients $(CLIENTS:%=tests/clients/test_%.py)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	$(BIN)/safeexec demo

soak-remote: $(READY)
	$(BIN)/python -m benchmarks.remote_soak

cassettes: $(READY)
	$(BIN)/python -m tests.remote.cassettes $(REPO) $(BRANCH)

$(READY): pyproject.toml $(wildcard bin/*)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	touch $@

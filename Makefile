PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
BENCHMARKS ?= speed policy review lone_agent waking hooks outcomes
CLIENTS ?= claude codex opencode pi omp gemini mini gptme

.PHONY: test test-macos test-slow test-clients lint demo bench soak soak-remote cassettes

test: $(READY)
	$(BIN)/pytest -q -n auto

test-slow: $(READY)
	$(BIN)/pytest -q -n auto -m slow

# What depends on processes and signals, with no /proc and a ps like Apple's. Needs bwrap.
test-macos: $(READY)
	$(BIN)/python -m tests.installed
	$(BIN)/python -m tests.macos.stand_in $(BIN)/pytest -q -n auto tests/local/test_processes.py \
		tests/local/test_like_bash.py tests/local/test_refusals.py tests/api/test_ending.py tests/jobs/test_leases.py

test-clients: $(READY)
	$(BIN)/python -m tests.clients.install $(CLIENTS)
	$(BIN)/pytest -q -m clients $(CLIENTS:%=tests/clients/test_%.py)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry safeexec

# In an environment of its own, with what users install and none of the development tools.
demo:
	$(PYTHON) -m venv .venv/demo
	.venv/demo/bin/pip install -q --disable-pip-version-check .
	.venv/demo/bin/safeexec demo

bench: $(READY)
	missed=0; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || missed=1; done; exit $$missed

soak: soak-remote
	KILLS=1000 $(BIN)/pytest -qs tests/faults/test_kills.py
	EXAMPLES=20000 $(BIN)/pytest -q tests/faults/test_fuzz.py

soak-remote: $(READY)
	$(BIN)/python -m benchmarks.remote_soak

cassettes: $(READY)
	$(BIN)/python -m tests.remote.cassettes $(REPO) $(BRANCH)

$(READY): pyproject.toml $(wildcard bin/*)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	touch $@

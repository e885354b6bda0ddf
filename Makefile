PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: run test test-lowest lint

# The main job. Pass other flags with ARGS, as in: make run ARGS="--suite quick"
ARGS ?= --suite all
run: $(VENV)/.run
	$(BIN)/python -m harness run $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n 2 --dist loadfile

# The tests that exercise each library, at the lowest versions that pyproject.toml allows. TESTS=tests runs them all.
TESTS ?= tests/io tests/problems tests/test_library.py tests/cli/test_fetch.py tests/cli/test_wrong_answers.py \
	tests/solvers/test_peers.py tests/solvers/test_general_qp.py tests/report/test_exports.py
test-lowest: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)-lowest
	$(BIN)/uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct --editable ".[peers,cluster]"
	$(BIN)/uv pip install --quiet --python $(VENV)-lowest hypothesis playwright pytest pytest-xdist
	NUMBA_CACHE_DIR=$(VENV)-lowest/numba $(VENV)-lowest/bin/python -m pytest -n 2 --dist loadfile $(TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev,peers,cluster]"
	touch $@ $(VENV)/.run

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench install-check

demo: .venv/installed
	$(BIN)/causalbound bound specs/vitamin_a.yaml

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

install-check:
	PYTHON=$(PYTHON) .ci/install-check

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	$(BIN)/pip install --quiet --disable-pip-version-check --only-binary :all: pplpy \
		|| echo "pplpy has no wheel here, so the tests of formula are skipped."
	touch $@ .venv/installed

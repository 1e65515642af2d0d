PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: install test acceptance

install: $(READY)

$(READY): pyproject.toml infra/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c infra/constraints.txt -e '.[dev]'
	touch $@

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

acceptance: $(READY)
	$(BIN)/pytest -m acceptance

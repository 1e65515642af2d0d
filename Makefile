PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: install demo test acceptance bench

install: $(READY)

$(READY): pyproject.toml infra/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c infra/constraints.txt -e '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/sgrdb demo -C demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# These need Debian's packages for a real TAP server, a browser and TOPCAT's library.
DEBIAN := python3-gavo postgresql-15 postgresql-15-pgsphere postgresql-15-q3c chromium stilts

acceptance: $(READY)
	dpkg -s $(DEBIAN) >/dev/null 2>&1 || (apt-get update && apt-get install -y $(DEBIAN))
	$(BIN)/pytest -m acceptance

bench: $(READY)
	$(BIN)/python -m benchmarks

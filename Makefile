PYTHON ?= python3
BIN := .venv/bin
# The pinned versions have wheels up to Python 3.14. A newer one takes the latest.
PINS = $(shell $(BIN)/python -c 'import sys; print("--constraint constraints.txt" * (sys.version_info < (3, 15)))')

.PHONY: demo test lint bench pins

demo: .venv/installed
	rm -rf .venv/demo
	$(BIN)/bo init .venv/demo --template demo
	$(BIN)/bo run .venv/demo

test: .venv/installed
	$(BIN)/pytest -n 2 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA=folder adds the benchmarks on published tables: see docs/performance.md.
bench: TABLES = $(if $(DATA),--tables $(DATA)/corpus)
bench: .venv/installed
	$(BIN)/python -m compileall -q bocli  # as pip does when it installs
	$(BIN)/python -m tests.benchmarks.speed --peers $(if $(DATA),--data $(DATA))
	$(BIN)/python -m tests.benchmarks.commands
	$(BIN)/python -m tests.benchmarks.race $(TABLES)
	$(BIN)/python -m tests.benchmarks.ablations functions
	$(BIN)/python -m tests.benchmarks.ablations tables --seeds 10 $(TABLES)
	$(BIN)/python -m tests.benchmarks.ablations --errors --seeds 5 $(TABLES)
	$(BIN)/python -m tests.benchmarks.features $(if $(DATA),--data $(DATA))
	$(BIN)/python -m tests.benchmarks.measurements
	$(BIN)/python -m tests.benchmarks.coverage $(TABLES)
	$(BIN)/python -m tests.benchmarks.help $(if $(DATA),--data $(DATA))
	$(BIN)/python -m tests.benchmarks.soak --like-nfs
	$(BIN)/python -m tests.store.test_merge_model 10

# Pins what is installed now.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet $(PINS) --editable '.[dev]'
	touch $@

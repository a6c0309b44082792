PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check bench chaos soak clean

demo: .venv/installed
	$(BIN)/python -m devkit.demo

test: check
	$(BIN)/pytest --numprocesses 3 --dist worksteal

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

chaos: .venv/installed
	$(BIN)/python -m chaos $(ARGS)

soak: .venv/installed
	$(BIN)/python -m chaos.soak $(ARGS)

clean:
	rm -rf .venv .cache

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check bench chaos soak compiled clean

demo: compiled
	$(BIN)/python -m devkit.demo

test: check
	$(BIN)/pytest --numprocesses 3 --dist worksteal

check: compiled
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: compiled
	$(BIN)/python -m benchmarks $(ARGS)

chaos: compiled
	$(BIN)/python -m chaos $(ARGS)

soak: compiled
	$(BIN)/python -m chaos.soak $(ARGS)

# Hundreds of processes are started. Where Python is told to write no bytecode, each would compile it all again.
compiled: .venv/installed
	$(BIN)/python -m compileall -q actorq benchmarks chaos devkit tests/apps tests/support

clean:
	rm -rf .venv .cache

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := .cache/lowest

.PHONY: demo test check bench chaos soak cluster containers upgrade lowest compiled clean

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
	$(BIN)/python -m benchmarks$(addprefix .,$(FEATURE)) $(ARGS)

chaos: compiled
	$(BIN)/python -m chaos $(ARGS)

soak: compiled
	$(BIN)/python -m chaos.soak $(ARGS)

# Needs Linux and iproute2. See docs/running/rabbitmq.md.
cluster: compiled
	$(BIN)/python -m tests.cluster_faults $(ARGS)

# Needs a container engine. See docs/running/deploy.md.
containers: $(VENV)/installed
	$(BIN)/pytest tests/deploy/test_containers.py $(ARGS)

# Installs the last release from the repository's history, upgrades it under load, and runs the examples of its docs.
upgrade: compiled
	$(BIN)/pytest tests/upgrade/test_rolling.py tests/upgrade/test_released_docs.py $(ARGS)

# The lowest versions that pyproject.toml allows. The tests are the main job, the sample shop, and one for each extra.
lowest: $(VENV)/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps --extra all --extra django \
		--output-file $(LOWEST)/pins.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python $(LOWEST) --compile-bytecode --constraint $(LOWEST)/pins.txt --editable '.[dev]'
	$(LOWEST)/bin/pytest $(or $(ARGS),tests/test_end_to_end.py tests/test_demo.py tests/test_private_names.py \
		tests/broker/test_private_names.py \
		tests/test_django.py tests/cli/test_commands.py tests/dashboard/test_serving.py tests/outbox/test_staging.py \
		tests/resque/test_bridge.py tests/runtime/test_store.py tests/scripts/test_sql.py tests/telemetry)

# Hundreds of processes are started. Where Python is told to write no bytecode, each would compile it all again.
compiled: $(VENV)/installed
	$(BIN)/python -m compileall -q actorq benchmarks chaos devkit tests/apps tests/support

clean:
	rm -rf .venv .cache

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

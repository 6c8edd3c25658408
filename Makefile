PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
VENV := .venv/pyvenv.cfg

.PHONY: setup train test test-slow test-zoo lint docs benchmark

# Where Python is told to write no bytecode, each process would otherwise compile the source anew.
setup: .venv/.installed
	@$(BIN)/python -m compileall -q neuroevo envs

# A .venv that was cut short, or whose Python is gone or too old, is made again.
ifeq ($(shell ($(BIN)/python $(IS_RECENT) && $(BIN)/python -m pip --version) 2>/dev/null),)
.PHONY: $(VENV)
endif

$(VENV):
	@$(PYTHON) $(IS_RECENT) || { echo "This needs Python 3.11 or later, but $(PYTHON) is" \
		"$$($(PYTHON) --version 2>&1). Name another, as in: make PYTHON=python3.13" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/.trains: $(VENV) pyproject.toml constraints.txt
	$(INSTALL) .
	touch $@

.venv/.installed: $(VENV) pyproject.toml constraints.txt
	$(INSTALL) ".[dev]"
	touch $@ .venv/.trains

train: .venv/.trains
	$(BIN)/python -m neuroevo.train $(ARGS)

test: setup
	$(PYTEST) -m "not slow and not zoo" $(ARGS)

test-slow: setup
	$(PYTEST) -m "slow and not zoo" $(ARGS)

test-zoo: setup
	$(PYTEST) -m zoo $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python -m docs.settings_page
	$(BIN)/mkdocs build --strict

benchmark: setup
	$(BIN)/python -m benchmarks $(ARGS)

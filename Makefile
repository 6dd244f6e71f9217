PYTHON ?= python3
VENV ?= .venv
CONSUMERS ?= .venv-consumers
LLAMA ?= .llama.cpp
BIN := $(VENV)/bin
PIP_INSTALL := bin/python -P -m pip install --disable-pip-version-check --constraint constraints.txt
INSTALL := $(VENV)/$(PIP_INSTALL)
PARALLEL_PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile \
	--no-loadscope-reorder

.PHONY: run torch test test-rest test-kernels test-browser test-consumers llama-tokenize lint docs constraints check-wheels

# Options go in ARGS: make run ARGS="--port 8600"
run: $(VENV)/.installed
	$(BIN)/workbench $(ARGS)

# The extra that runs and fits models.
torch: $(VENV)/.installed
	$(INSTALL) --editable ".[torch]"

# The parts run side by side, so that no core waits for another.
test: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q workbench
	$(MAKE) --no-print-directory --jobs 2 --keep-going test-rest lint test-kernels

test-rest: $(VENV)/.installed-dev
	$(PARALLEL_PYTEST) -m "not browser" --ignore tests/subword

# These take as long as all the others together, so `make test` leaves them to this.
test-browser: $(VENV)/.installed-dev
	$(PARALLEL_PYTEST) -m browser

# Kernels do not check bounds, so their tests run with checks on. Numba's cache ignores that
# setting, which is why this run has a cache of its own.
test-kernels: $(VENV)/.installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(VENV)/boundscheck-cache" \
		$(BIN)/python -m pytest -p no:cacheprovider tests/subword

# Checks against heavy outside programs, which get an environment of their own.
test-consumers: $(CONSUMERS)/.installed-consumers llama-tokenize
	PATH="$$PATH:$(abspath $(LLAMA))/bin" $(CONSUMERS)/bin/python -m pytest tests/consumers

# A llama.cpp on PATH will do. With neither it nor micromamba, its tests skip, or in CI fail.
llama-tokenize:
	@if ! PATH="$$PATH:$(LLAMA)/bin" sh -c 'command -v $@ && command -v llama-completion' >/dev/null \
		&& command -v micromamba >/dev/null; \
	then micromamba create --yes --quiet --prefix "$(abspath $(LLAMA))" \
		--override-channels --channel conda-forge 'llama.cpp=9222=cpu*'; fi

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The manual's tables of options, which are made from the source.
docs: $(VENV)/.installed-dev
	$(BIN)/python -m tests.option_tables

# Pins for every supported Python and system. Existing pins stay, unless ARGS=--upgrade.
# torch is left out, since no one release of it has wheels for them all.
constraints: | $(BIN)/pip
	$(BIN)/python -P -m pip install --disable-pip-version-check --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra bench --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

# Whether the pins have wheels on each system and Python that the README names. It needs an index.
SYSTEMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-pc-windows-msvc aarch64-apple-darwin
check-wheels: | $(BIN)/pip
	$(BIN)/python -P -m pip install --disable-pip-version-check --quiet uv
	@for system in $(SYSTEMS); do for python in 3.11 3.12 3.13 3.14 3.15; do \
		echo "$$system, Python $$python"; \
		MACOSX_DEPLOYMENT_TARGET=12.0 $(BIN)/uv pip compile pyproject.toml --extra dev --quiet \
			--constraints constraints.txt --only-binary :all: \
			--python-platform $$system --python-version $$python >/dev/null || exit 1; \
	done; done

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[dev]"
	@touch $@ $(VENV)/.installed

$(CONSUMERS)/.installed-consumers: pyproject.toml constraints.txt $(wildcard tests/consumers/*.txt)
	$(MAKE) --no-print-directory VENV=$(CONSUMERS) $(CONSUMERS)/.installed
	$(CONSUMERS)/$(PIP_INSTALL) --requirement tests/consumers/requirements.txt
	$(CONSUMERS)/$(PIP_INSTALL) --no-deps --requirement tests/consumers/requirements-no-deps.txt
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 16))' 2>/dev/null || { \
		echo "Python 3.11 to 3.15 is needed, and '$(PYTHON)' is not that." \
			"Name one that is, as in: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 1; }
	$(PYTHON) -P -m venv $(VENV)

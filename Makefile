PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
LOWEST := .venv/lowest
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
PYTEST := pytest --numprocesses 2 --dist loadgroup

SUPPORTED := -c "import ensurepip, sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))" 2> /dev/null
UNSUPPORTED := $(PYTHON) is not Python 3.11 to 3.14 with venv. Name one that is: make PYTHON=python3.12 figures
USABLE := $(BIN)/python $(SUPPORTED) && { test ! -s .venv/installed || pwd -P | cmp -s - .venv/installed; }

.PHONY: help setup figures test test-lowest test-torch browser bench lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

setup: .venv/installed ## Create the environment in .venv
	@$(BIN)/python -m compileall -q src
	@test -e .git || $(BIN)/dvc config --local core.no_scm true
	@echo "To use dvc and gradrace in this shell: source $(BIN)/activate"

figures: setup ## Run the pipeline
	. $(BIN)/activate && dvc repro
	@echo "Figures: outputs/figures/  Claims: outputs/claims.md  Report: outputs/report.html"
	@echo "To use dvc and gradrace in this shell: source $(BIN)/activate"

test: setup ## Lint, check types and imports, and test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/$(PYTEST)

# The test tools have no floors, so they come in a second step. The floors need Python 3.11 or 3.12.
test-lowest: .venv/installed ## Test on the lowest versions that pyproject.toml allows
	$(BIN)/uv venv --quiet --clear --no-python-downloads --python ">=3.11,<3.13" $(LOWEST)
	$(INSTALL) --python $(LOWEST) --resolution lowest-direct --all-extras --requirement pyproject.toml
	$(BIN)/uv pip freeze --quiet --python $(LOWEST) > $(LOWEST)/floors.txt
	$(INSTALL) --python $(LOWEST) --constraint $(LOWEST)/floors.txt --group test --editable .
	$(LOWEST)/$(SCRIPTS)/$(PYTEST)

test-torch: setup ## Install PyTorch, and test the models and optimizers that use it
	$(INSTALL) --python .venv --constraint requirements.lock torch
	$(BIN)/pytest $(wildcard tests/*/test_torch_*.py)

browser: setup ## Test the report in the Chromium on PATH, with screenshots in outputs/runs/browser
	@mkdir -p outputs/runs
	$(BIN)/pytest tests/views/test_browser.py --basetemp outputs/runs/browser

bench: setup ## Time gradrace beside its peers
	$(INSTALL) --python .venv --constraint requirements.lock --group bench
	$(BIN)/python -m benchmarks

lock: .venv/installed ## Pin the dependencies again, after a change to pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --output-file requirements.lock pyproject.toml

# The stamp holds this folder's path, since a .venv that was copied or moved runs the original's code.
.venv/installed: pyproject.toml requirements.lock
	@$(USABLE) || $(PYTHON) $(SUPPORTED) || { echo "$(UNSUPPORTED)" >&2; exit 1; }
	@$(USABLE) || $(PYTHON) -m venv --clear .venv
	@$(BIN)/python -m ensurepip > /dev/null
	$(BIN)/python -m pip install --quiet uv
	$(INSTALL) --python .venv --requirement requirements.lock --editable .
	@pwd -P > $@

ifneq ($(shell $(USABLE) && echo yes),yes)
.PHONY: .venv/installed
endif

PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
INSTALL := .venv/bin/uv pip install --quiet --python .venv --compile-bytecode

.PHONY: help setup figures test browser bench lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile

setup: .venv/installed ## Create the environment in .venv
	@.venv/bin/python -m compileall -q src
	@test -e .git || .venv/bin/dvc config --local core.no_scm true
	@echo "To use dvc and gradrace in this shell: source .venv/bin/activate"

figures: setup ## Run the pipeline
	.venv/bin/dvc repro
	@echo "Figures: outputs/figures/  Claims: outputs/claims.md  Report: outputs/report.html"
	@echo "To use dvc and gradrace in this shell: source .venv/bin/activate"

test: setup ## Lint, check types and imports, and test
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo
	.venv/bin/pytest --numprocesses 2 --dist loadgroup

browser: setup ## Test the report in the Chromium on PATH, with screenshots in outputs/runs/browser
	@mkdir -p outputs/runs
	.venv/bin/pytest tests/views/test_browser.py --basetemp outputs/runs/browser

bench: setup ## Time gradrace beside its peers
	$(INSTALL) --constraint requirements.lock --group bench
	.venv/bin/python -m benchmarks

lock: .venv/installed ## Pin the dependencies again, after a change to pyproject.toml
	.venv/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --output-file requirements.lock pyproject.toml

.venv/installed: pyproject.toml requirements.lock
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv
	$(INSTALL) --requirement requirements.lock --editable .
	@touch $@

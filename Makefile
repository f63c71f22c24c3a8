PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/.installed

# SCANS=folder loads your own scans; EACH_IMAGE=1 makes each image in it a scan of its own.
demo: .venv/.installed
	@exec $(BIN)/oct-triage demo --port "$(PORT)" $(if $(SCANS),--scans "$(SCANS)") $(if $(EACH_IMAGE),--each-image)

test: .venv/.installed-dev
	$(BIN)/pytest $(TESTS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Use Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt -e .
	@touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	$(BIN)/python -m pip install -r requirements-dev.txt
	@touch $@

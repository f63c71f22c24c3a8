PYTHON ?= python3
PORT ?= 8000
# One more than the cores, since many tests wait for a server. 0 runs them in one process.
JOBS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
MARKS ?= not slow
BIN := .venv/bin

MANUAL := mkdocs.yml $(shell find docs -type f -not -name "*.py*")

.PHONY: install demo test lint manual

install: .venv/.manual

# SCANS=folder loads your own scans; EACH_IMAGE=1 makes each image in it a scan of its own.
demo: .venv/.manual
	@exec $(BIN)/oct-triage demo --port "$(PORT)" $(if $(SCANS),--scans "$(SCANS)") $(if $(EACH_IMAGE),--each-image)

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses=$(JOBS) --maxprocesses=8 --dist=worksteal -m "$(MARKS)" $(TESTS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

manual: .venv/.installed-dev
	$(BIN)/python -m mkdocs build

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Use Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt -e .
	@touch $@ .venv/.manual

# Installing the package builds the manual, so this is needed only when the manual alone has changed.
.venv/.manual: $(MANUAL) | .venv/.installed
	@[ -f $@ ] && [ -z "$$(find $(MANUAL) -newer $@)" ] || $(BIN)/python -m pip install --no-deps -e .
	@touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	$(BIN)/python -m pip install -r requirements-dev.txt
	@touch $@

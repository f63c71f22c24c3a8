PYTHON ?= python3
PORT ?= 8000
# One more than the cores, since many tests wait for a server. 0 runs them in one process.
JOBS ?= $(shell cores=$$(getconf _NPROCESSORS_ONLN); echo $$((cores < 8 ? cores + 1 : 8)))
BIN := .venv/bin
PYTEST = $(BIN)/pytest --numprocesses=$(JOBS) --dist=worksteal

MANUAL := mkdocs.yml $(shell find docs -type f -not -name "*.py*")

.PHONY: install demo test test-slow test-postgresql lint manual

install: .venv/.manual

# SCANS=folder loads your own scans; EACH_IMAGE=1 makes each image in it a scan of its own.
demo: .venv/.manual
	@exec $(BIN)/oct-triage demo --port "$(PORT)" $(if $(SCANS),--scans "$(SCANS)") $(if $(EACH_IMAGE),--each-image)

test: .venv/.installed-dev
	$(PYTEST) -m "not slow" $(TESTS)

# The tests of a file share an installation, so they stay in one process.
test-slow: .venv/.installed-dev
	$(PYTEST) --dist=loadfile -m slow $(TESTS)

test-postgresql: .venv/.installed-dev
	.ci/with-servers $(PYTEST) -m "database and not any_engine" $(or $(TESTS),tests/triage tests/frontend tests/faults)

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

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test test-unit lint

install: $(VENV)/installed

demo: install
	$(BIN)/silversmith demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

test-unit: install
	HF_HUB_OFFLINE=1 $(BIN)/pytest tests/unit

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

prefect.yaml: silversmith/pipelines.py infra/deploy/schedules.py install
	$(BIN)/python -m silversmith.infra.deploy.schedules > $@

# An old pip takes very long to reconcile s3fs with boto3.
$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

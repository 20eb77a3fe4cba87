PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: test lint demo bench schemas pins

test: lint
	$(BIN)/pytest -q -n auto $(TESTS)

lint: $(VENV)/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports --no-cache

demo: $(VENV)/.ready
	PATH="$(BIN):$$PATH" sh examples/demo.sh

bench: $(VENV)/.ready
	$(BIN)/python -m bench $(SUITES)

schemas: $(VENV)/.ready
	$(BIN)/python -m capstore.schemas.generate

pins: $(VENV)/.ready
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --all-extras --group dev --no-header --no-annotate \
		-o requirements.txt pyproject.toml

$(VENV)/.ready: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --disable-pip-version-check -c requirements.txt uv
	$(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python -r requirements.txt -e .
	touch $@

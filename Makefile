PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

HOSTS ?= claude codex gemini opencode copilot continue
PACKAGE_claude := @anthropic-ai/claude-code@2.1.358
PACKAGE_codex := @openai/codex@0.177.3
PACKAGE_gemini := @google/gemini-cli@0.72.0
PACKAGE_opencode := opencode-ai@1.19.5
PACKAGE_copilot := @github/copilot@1.0.102
PACKAGE_continue := @continuedev/cli@1.5.47

.PHONY: test test-hosts torture lint demo bench generated pins

test: lint
	$(BIN)/pytest -q -n auto $(TESTS)

# Installs the real host programs, and asks each what it sees. HOSTS="claude codex" chooses some.
test-hosts: $(VENV)/.ready
	npm install --silent --no-save --prefix .tools/hosts node@22 skills@1.7.4 $(foreach host,$(HOSTS),$(PACKAGE_$(host)))
	$(BIN)/uv pip install -q --python $(BIN)/python --target .tools/apm-cli apm-cli==0.35.0
	CAPSTORE_APM="$(CURDIR)/.tools/apm-cli" CAPSTORE_HOSTS="$(HOSTS)" CAPSTORE_HOST_PROGRAMS="$(CURDIR)/.tools/hosts/node_modules/.bin" \
		$(BIN)/pytest -q -s tests/profiles/test_real_hosts.py

# Longer than CI's tests. It needs bubblewrap and strace, and prints its counts.
torture: $(VENV)/.ready
	$(BIN)/uv pip install -q --python $(BIN)/python atheris
	CAPSTORE_HISTORIES=60 $(BIN)/pytest -q -rP -n 2 tests/profiles/test_model.py tests/torture/test_*.py

lint: $(VENV)/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports --no-cache

demo: $(VENV)/.ready
	PATH="$(BIN):$$PATH" sh examples/demo.sh

bench: $(VENV)/.ready
	$(BIN)/python -m bench $(SUITES) $(if $(CHART),--chart $(CHART))

generated: $(VENV)/.ready
	$(BIN)/python -m capstore.schemas.generate
	$(BIN)/python -m capstore.cli.reference > docs/commands.md

pins: $(VENV)/.ready
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --all-extras --group dev --no-header --no-annotate \
		-o requirements.txt pyproject.toml

$(VENV)/.ready: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --disable-pip-version-check -c requirements.txt uv
	$(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python -r requirements.txt -e .
	touch $@

PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.demo
	$(BIN)/semvlbert demo

# The Hub client overflows on a timeout of over 24 days, which an environment may set to mean none.
test: $(VENV)/.dev
	HF_HUB_ETAG_TIMEOUT=600 $(BIN)/pytest -q

# mypy cannot follow setuptools' package-dir, so it reads a copy in the installed layout.
lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python .ci/check_imports.py
	rm -rf build/mypy && mkdir -p build/mypy
	cp -R modeling_semvlbert build/mypy/semvlbert
	cp -R processing formats hub runtime training apps build/mypy/semvlbert
	MYPYPATH=build/mypy $(BIN)/mypy build/mypy/semvlbert semvlbert_cli.py train_hf.py benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A stamp for each extra that has been installed.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.PRECIOUS: $(VENV)/.%

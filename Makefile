PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint reference

install: $(INSTALLED)

# pip builds the messages. The .pth file then puts this checkout first, so edits need no rebuild.
$(INSTALLED): pyproject.toml constraints.txt setup.py CMakeLists.txt package.xml $(wildcard msg/*)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	rm -rf build
	$(BIN)/pip install --constraint constraints.txt ".[standalone,dev]"
	rm -rf build surgatt_ros.egg-info
	$(BIN)/python -c 'import os, site; print(f"import sys; sys.path.insert(0, {os.getcwd()!r})", \
		file=open(site.getsitepackages()[0] + "/surgatt_checkout.pth", "w"))'
	touch $@

# The recipe reads these from the environment, so that any file name stays one word.
demo: export SURGATT_INPUT := $(value INPUT)
demo: export SURGATT_OUT := $(value OUT)
demo: $(INSTALLED)
	$(BIN)/surgatt demo $${SURGATT_INPUT:+"$$SURGATT_INPUT"} $${SURGATT_OUT:+--out "$$SURGATT_OUT"}

test: $(INSTALLED)
	$(BIN)/python -m pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(INSTALLED)
	$(BIN)/python scripts/reference.py > docs/reference.md

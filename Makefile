PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
GAZEBO := .venv/gazebo
GAZEBO_PACKAGES := python=3.11 gz-sim9=9.5.0 gz-transport14-python=14.1.0 gz-msgs11-python=11.1.0 \
	gz-math8-python sdformat15-python
CONDA ?= $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
# Two workers of one thread each. More would make the live nodes' tests late on a small computer.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadgroup

# .venv has a ROS of its own, which a sourced one would shadow.
ifdef ROS_DISTRO
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH RMW_IMPLEMENTATION
endif

.PHONY: install gazebo demo test quick lint bench figures reference

install: $(INSTALLED)

# pip builds the messages. The .pth file then puts this checkout first, so edits need no rebuild.
$(INSTALLED): pyproject.toml constraints.txt setup.py CMakeLists.txt package.xml $(wildcard msg/*)
	@PYTHON="$(PYTHON)" scripts/system_packages.sh
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	scripts/cpu_torch.sh $(BIN)/python
	rm -rf build .venv/lib/*/site-packages/surgatt_checkout.pth
	$(BIN)/pip install --constraint constraints.txt ".[standalone,dev]"
	rm -rf build surgatt_ros.egg-info
	$(BIN)/python -c 'import os, site; print(f"import sys; sys.path.insert(0, {os.getcwd()!r})", \
		file=open(site.getsitepackages()[0] + "/surgatt_checkout.pth", "w"))'
	touch $@

gazebo: $(GAZEBO)/bin/gz

$(GAZEBO)/bin/gz:
	$(if $(CONDA),,$(error Gazebo comes from conda-forge, so install micromamba, mamba or conda first: \
		https://conda-forge.org/download))
	"$(CONDA)" create --yes --prefix "$(CURDIR)/$(GAZEBO)" --override-channels --channel conda-forge \
		$(GAZEBO_PACKAGES)

# The recipes read these from the environment, so that any file name stays one word.
demo bench: export SURGATT_INPUT := $(value INPUT)
demo: export SURGATT_OUT := $(value OUT)
demo: $(INSTALLED)
	$(BIN)/surgatt demo --params assistant $${SURGATT_INPUT:+"$$SURGATT_INPUT"} $${SURGATT_OUT:+--out "$$SURGATT_OUT"}

test: $(INSTALLED)
	$(PYTEST)

quick: $(INSTALLED)
	$(PYTEST) -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# On INPUT, or else on the real clip if the data is there, or else on simulated frames.
bench: $(INSTALLED)
	@clip="$${SURGATT_DATA:-../shared/data}/clips/VID26_693.mp4"; test -f "$$clip" || clip=; \
	clip="$${SURGATT_INPUT:-$$clip}"; set -ex; \
	$(BIN)/python benchmarks/speed.py $${clip:+"$$clip"}; \
	$(BIN)/python benchmarks/live.py $${clip:+"$$clip"}

# A folder for each state of the code, because a section that has been measured is kept.
figures: $(INSTALLED)
	$(BIN)/python benchmarks/figures.py "$${SURGATT_DATA:-../shared/data}" \
		"out/figures/$$(git describe --always --dirty="-$$(git diff HEAD | cksum | cut -d' ' -f1)")"

reference: $(INSTALLED)
	$(BIN)/python scripts/reference.py > docs/reference.md

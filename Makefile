PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint api peers

demo: .venv/installed
	$(BIN)/smallball demo

test: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

api: .venv/installed-dev
	$(BIN)/python docs/build_api.py

# What the benchmarks compare with. adelie needs NumPy 1 and glmnet needs R, so each has an environment.
peers: .venv/installed-dev
	$(BIN)/pip install -q -e ".[bench]"
	$(PYTHON) -m venv .peers/adelie && .peers/adelie/bin/pip install -q adelie
	micromamba create -y -q -p $(CURDIR)/.peers/r -c conda-forge r-base r-glmnet r-softimpute r-jsonlite

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

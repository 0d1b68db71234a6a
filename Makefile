PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/installed
	$(BIN)/freeriding run figure1

test: $(VENV)/installed
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/installed build/typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/explorers.py
	$(BIN)/python benchmarks/natural.py $(wildcard ../shared/natural_policies.py)
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/many_towns.py
	$(BIN)/python benchmarks/explore_latency.py
	$(BIN)/python benchmarks/advice.py karate coverage email $(wildcard ../shared/data/graphs/email-Eu-core.txt)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[test,lint]"
	touch $@

# Type checkers cannot follow the package-dir mapping, so lay the package out as it installs.
.PHONY: build/typing
build/typing:
	rm -rf $@
	mkdir -p $@/freeriding
	cd $@/freeriding && ln -s ../../../abm/* ../../../scenarios ../../../analysis ../../../cli .

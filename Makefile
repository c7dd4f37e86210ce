# Every target sets up what it needs in .venv, from Python 3.11 or later and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
SERVERS := .servers
CLIENTS := .venv/extra-kubernetes .venv/extra-ray .venv/extra-htcondor
PINS := tests/servers/pins.txt
RACE = $(BIN)/python benchmarks/race/race.py --runs 3 "rgraph query" "$(RESOURCE_QUERY)"
PORTABLE := build/portable
ENGINE_TESTS := matching.py time.py long_plans.py gangs.py refusals.py generate.py state_machine.py
BUILT := .venv/built
ENGINE := setup.py rgraph/_core.pyx $(wildcard rgraph/_engine/*)

.PHONY: build demo test test-portable test-servers conformance lint bench clean

build: $(BUILT)

demo: $(BUILT)
	$(BIN)/python examples/demo.py

test: $(BUILT) .venv/extra-test
	$(BIN)/pytest

# The engine's tests again, on a copy of the package that is built with its plain C fallbacks.
test-portable: $(BUILT) .venv/extra-test .venv/extra-lint
	rm -rf $(PORTABLE)
	RGRAPH_BUILD=portable $(BIN)/python setup.py --quiet build --force --build-lib $(PORTABLE) \
		--build-temp $(PORTABLE)/objects
	cd $(PORTABLE) && python -m pytest $(addprefix $(CURDIR)/tests/test_,$(ENGINE_TESTS))

# These start real servers, on the loopback interface only.
test-servers: $(SERVERS)/installed $(BUILT) .venv/extra-test $(CLIENTS)
	$(BIN)/pytest tests/servers

conformance: $(BUILT)
	$(BIN)/python .ci/conformance.py

# A round of a millisecond keeps the cost of reading the clock out of the small figures.
# With RESOURCE_QUERY=PATH it also races Fluxion, less two workloads that take it too long at 16k.
bench: $(BUILT) .venv/extra-test
	mkdir -p build
	$(BIN)/pytest benchmarks --benchmark-quiet --benchmark-min-time=0.001 \
		--benchmark-json=build/benchmarks.json
	$(BIN)/python benchmarks/plot.py build/benchmarks.json build/scale.svg
ifdef RESOURCE_QUERY
	$(RACE) --cluster 1k
	$(RACE) --cluster 16k $(addprefix --only ,node-jobs queue-jobs refusals backfill failures)
endif

lint: $(BUILT) .venv/extra-test .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint rgraph/_core.pyx rgraph/_engine/*.pyx
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest rgraph._core

clean:
	rm -rf .venv $(SERVERS) build dist *.egg-info rgraph/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BUILT): pyproject.toml $(ENGINE) | $(BIN)/python
	@echo "Compiling the engine, which takes about a minute."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

# Installs an extra's packages alone: `pip install .[test]` would compile the engine again.
.venv/extra-%: pyproject.toml $(PINS) | $(BIN)/python
	$(BIN)/python -c 'import tomllib; project = tomllib.load(open("$<", "rb"))["project"]; \
		print(*project["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $@.txt \
		--constraint $(PINS)
	touch $@

$(SERVERS)/installed: tests/servers/programs.txt
	@command -v micromamba > /dev/null || { echo "The server tests need micromamba on PATH, to" \
		"install the programs in $< from conda-forge. Install it, and try again." >&2; exit 1; }
	rm -rf $(SERVERS)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(SERVERS) \
		--override-channels --channel conda-forge --file $<
	touch $@

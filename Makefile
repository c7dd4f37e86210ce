# Every target sets up what it needs in .venv, from Python 3.11 or later and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
# With no bytecode, each Python that a test starts would compile rgraph again: 0.22 s, not 0.09.
unexport PYTHONDONTWRITEBYTECODE
WORKERS ?= auto
PYTEST := $(BIN)/pytest --numprocesses=$(WORKERS) --dist=worksteal
SERVERS := .servers
FUZZ_SECONDS ?= 60
CLIENTS := .venv/extra-kubernetes .venv/extra-ray .venv/extra-htcondor
PINS := tests/servers/pins.txt
PORTABLE_TESTS := tests/graph/test_generate.py \
	$(patsubst %,tests/engine/test_%.py,matching time long_plans gangs refusals state_machine)
# These test Python that makes only ordinary calls of the engine. Any other test, a new one
# included, also runs under the sanitizers.
NOT_SANITIZED := $(addprefix adapters/,acquire htcondor kubernetes ray) documents elastic examples \
	flux testing cli/test_overwriting.py cli/query/test_terminal.py display/test_page.py \
	test_engine_layers.py test_extras.py test_manual.py test_public_api.py
BUILT := .venv/built
# The small extensions, as setup.py lists them.
EXTENSIONS := rgraph/_requests/jobspecs rgraph/_formats/jgf/tree rgraph/_cli/query/core \
	rgraph/simulation/_compiled
CYTHON := $(shell find rgraph -name '*.pyx')
ENGINE := setup.py $(CYTHON) $(wildcard rgraph/_engine/*/*.h)

# Has a command, and every Python that it starts, import the copy in build/ and not the checkout.
using = PYTHONSAFEPATH=1 PYTHONPATH=$(CURDIR)/build/$(1)
# AddressSanitizer must be loaded first, and needs libstdc++ by then for matplotlib's exceptions.
# It refuses the way that Flux loads its modules by default.
SANITIZERS = LD_PRELOAD="$(shell gcc -print-file-name=libasan.so) libstdc++.so.6" PYTHONMALLOC=malloc \
	ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:allocator_may_return_null=1 \
	UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1 FLUX_LOAD_WITH_DEEPBIND=0

# Installs programs from conda-forge into the folder $(1).
conda = command -v micromamba > /dev/null || { echo "This needs micromamba on PATH, to install" \
	"programs from conda-forge. Install it, and try again." >&2; exit 1; }; rm -rf $(1); \
	micromamba create --quiet --yes --prefix $(CURDIR)/$(1) --override-channels --channel conda-forge

.PHONY: build demo test test-engine test-portable test-sanitized test-servers test-flux needs-flux
.PHONY: test-sdist tools conformance fuzz soak bench lint lint-imports lint-workflows clean

build: $(BUILT)

# All that the checks install, apart from rgraph. Two installers must not run at once.
tools: .venv/extra-test .venv/extra-lint .venv/extra-dist $(CLIENTS) .venv/actionlint \
	$(SERVERS)/installed

demo: $(BUILT)
	$(BIN)/python examples/demo.py

test: $(BUILT) .venv/extra-test
	$(PYTEST) $(TESTS)

# The tests that assume nothing of the operating system or the processor.
test-engine: $(BUILT) .venv/extra-test
	$(PYTEST) $(addprefix tests/,engine exhaustive graph queue requests)

# The engine's tests again, on a copy of the package that is built with its plain C fallbacks.
test-portable: build-portable .venv/extra-test
	$(call using,portable) $(PYTEST) $(PORTABLE_TESTS)

# The tests that try the engine, under AddressSanitizer and UBSan. This needs GCC on Linux. pytest
# leaves the real standard error alone, or a sanitizer's report would be lost with the process.
test-sanitized: build-sanitize .venv/extra-test
	$(call using,sanitize) $(SANITIZERS) $(PYTEST) --capture=sys \
		$(or $(TESTS),$(addprefix --ignore=tests/,$(NOT_SANITIZED)))

# These start real servers, on the loopback interface only.
test-servers: $(SERVERS)/installed $(BUILT) .venv/extra-test $(CLIENTS)
	$(BIN)/pytest tests/servers

# These start real Flux instances on this host. `make test` skips them where Flux is missing.
test-flux: needs-flux $(BUILT) .venv/extra-test
	$(BIN)/pytest $(or $(TESTS),tests/flux)

needs-flux:
	@command -v flux > /dev/null || { echo "This needs flux-core 0.85 or later, with its command" \
		"flux on PATH. Install it, and try again." >&2; exit 1; }

# Builds the sdist and a wheel from it, and uses that wheel outside the checkout. The wheel's engine
# is not optimised, so only the sdist goes to dist/. It waits for $(BUILT), which also writes the
# package's metadata into the checkout.
test-sdist: .venv/extra-dist .venv/extra-lint | $(BUILT)
	rm -rf dist build/dist
	RGRAPH_BUILD=debug $(BIN)/python -m build --quiet --outdir build/dist
	$(BIN)/twine check --strict build/dist/*
	$(BIN)/python .ci/distributions.py build/dist/*.tar.gz build/dist/*.whl
	mkdir dist && cp build/dist/*.tar.gz dist

conformance: $(BUILT)
	$(BIN)/python .ci/conformance.py

fuzz: $(BUILT) .venv/extra-test .venv/extra-fuzz
	PYTHONPATH=tests $(BIN)/python -m fuzz --seconds $(FUZZ_SECONDS) $(TARGETS)

soak: $(BUILT) .venv/extra-test
	$(BIN)/python tests/soak.py $(SOAK)

# Measures the figures of docs/performance.md, which says what the three optional variables are.
bench: $(BUILT) .venv/extra-test .venv/extra-ray
	$(BIN)/python benchmarks/run.py --resource-query "$(RESOURCE_QUERY)" --traces "$(TRACES)" \
		--logs "$(LOGS)"

lint: lint-imports $(BUILT) .venv/extra-test .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON)
	$(BIN)/python .ci/engine_layers.py
	$(BIN)/python .ci/stub_docs.py --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml rgraph._core \
		$(subst /,.,$(EXTENSIONS))

# import-linter reads only Python's import statements. It is given a copy in which a .py file has the
# imports of each extension, and _loading.py imports each reader that its table names.
lint-imports: .venv/extra-lint
	rm -rf build/imports && mkdir -p build/imports && cp -R rgraph pyproject.toml build/imports
	sed -nE 's/^ *(from|import) ((rgraph|\.)[a-z_.]*).*/import \2/p' rgraph/_core.pyx \
		rgraph/_engine/*/*.pyx > build/imports/rgraph/_core.py
	for name in $(EXTENSIONS); do sed -nE 's/^ *(from|import) (rgraph[a-z_.]*).*/import \2/p' \
		$$(dirname $$name)/*.pyx > build/imports/$$name.py; done
	sed -nE 's/.*"(rgraph\.[a-z_.]+)".*/import \1/p' rgraph/_loading.py \
		>> build/imports/rgraph/_loading.py
	cd build/imports && lint-imports

lint-workflows: .venv/actionlint
	$</bin/actionlint .github/workflows/*.yml

clean:
	rm -rf .venv $(SERVERS) build dist *.egg-info $$(find rgraph -name '*.so')

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BUILT): pyproject.toml $(ENGINE) | $(BIN)/python
	@echo "Compiling the engine, which takes a few minutes."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q rgraph
	touch $@

# The engine, compiled in one of setup.py's other ways.
build/engines/%/built: $(ENGINE) .venv/extra-lint
	rm -rf $(@D)
	RGRAPH_BUILD=$* $(BIN)/python setup.py --quiet build_ext --build-lib $(@D) --build-temp $(@D)
	touch $@
.PRECIOUS: build/engines/%/built

# A copy of the package in build/, with such an engine.
build-%: build/engines/%/built $(BUILT)
	rm -rf build/$* && mkdir build/$* && cp -Rp rgraph build/$*
	cp -R $(<D)/rgraph build/$*

# Installs an extra's packages alone: `pip install .[test]` would compile the engine again.
.venv/extra-%: pyproject.toml $(PINS) | $(BIN)/python
	$(BIN)/python -c 'import tomllib; project = tomllib.load(open("$<", "rb"))["project"]; \
		print(*project["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $@.txt \
		--constraint $(PINS)
	touch $@
.PRECIOUS: .venv/extra-%

$(SERVERS)/installed: tests/servers/programs.txt
	@$(call conda,$(SERVERS)) --file $<
	touch $@

.venv/actionlint: | $(BIN)/python
	@$(call conda,$@) actionlint=1.7

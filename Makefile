# `demo` and `test` need only Rust, and Node.js 20 for the explorer to be built in. The rest install
# what they need into .tools/ and web/, with Python 3.11 and npm.
PYTHON ?= python3
LINEAGE := target/release/lineage
# The checks use the binary that the tests build. An optimised one costs more to build than it saves.
CHECKED := LINEAGE=$(CURDIR)/target/debug/lineage
VENV := $(CURDIR)/.tools/venv
# SQLMesh needs an older DuckDB than the checks do.
SQLMESH_VENV := $(CURDIR)/.tools/sqlmesh-venv
WITH_TOOLS := PATH="$(VENV)/bin:$$PATH"

SHARED := ../shared
# Prints how long a step took, which shows what to shorten when CI grows slow.
SHELL := bash
TIMED = TIMEFORMAT='$@ took %0R s, and %0U + %0S s of CPU'; time
# Most of what is installed is never imported, so it is not compiled ahead. What is imported must be
# cached, or each run of dbt compiles it again.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := pip install --quiet --no-compile --requirement

export DO_NOT_TRACK := 1

.PHONY: build dist demo demo-binary test test-binary tools lint lint-rust lint-format lint-python lint-web \
	all-targets check check-all check-recompile score fixtures bench bench-interfaces bench-more bench-render \
	bench-tools dbt-postgres fuzz fuzzer

build:
	cargo build --release --locked

dist: $(VENV)/installed
	rm -rf dist
	LINEAGE_REQUIRE_WEB=1 $(WITH_TOOLS) maturin build --release --out dist

# An optimised build would take four times as long to make, and the demo is small.
demo: LINEAGE := target/debug/lineage
demo: demo-binary
	$(LINEAGE) demo
	$(LINEAGE) -m accounts+ -c account_id
	$(LINEAGE) stale
	@printf '\nTo open the explorer, run `$(LINEAGE) serve` and go to http://127.0.0.1:8730\n'

demo-binary:
	cargo build --locked

test:
	$(TIMED) cargo test --workspace --locked

lint: lint-rust lint-python lint-web

# Nothing is linked, so libFuzzer is given a path and need not be compiled.
lint-rust: lint-format
	$(TIMED) CUSTOM_LIBFUZZER_PATH=./libnone.a cargo clippy --workspace --all-targets --all-features --locked -- -D warnings

lint-format:
	cargo fmt --all --check

# Builds all that `lint-rust` covers, for CI, where clippy is the compiler. The fuzzer is not run, so
# an empty `main` stands in for libFuzzer.
all-targets: .tools/libempty.a
	$(TIMED) CUSTOM_LIBFUZZER_PATH=$(CURDIR)/$< CUSTOM_LIBFUZZER_STD_CXX=none \
		cargo test --workspace --all-targets --all-features --locked --no-run

.tools/libempty.a:
	mkdir -p .tools
	echo 'int main(void) { return 0; }' | $(CC) -c -x c - -o .tools/empty.o
	$(AR) rcs $@ .tools/empty.o

lint-python: $(VENV)/installed
	$(TIMED) $(WITH_TOOLS) sh -c 'ruff check && ruff format --check && mypy'

lint-web: web/node_modules/installed
	$(TIMED) npm --prefix web run lint

# `make -j2 check` runs two at a time, and `make check-NAME` one alone. The longest are first.
CHECKS := spark_roll_up removal deletion rename diff execution engines limits faults manual rollback migration impact types \
	events formulas retypes postgres_logs postgres_definitions costs exports mcp_client
FLAGS_exports := $(addprefix --schemas=,$(wildcard $(SHARED)/corpus/samples/openlineage))
# checks/README.md says how to get other PROJECTS.
FLAGS_removal := $(or $(PROJECTS),demo $(wildcard $(SHARED)/cases/macros)) $(FLAGS)
# The longest checks run a sample, unless FULL is set.
ifndef FULL
FLAGS_engines := --dialect postgres --dialect clickhouse --count 100
FLAGS_execution := --suite cases --suite generated --count 50
FLAGS_events := --count 60
FLAGS_rename := --renames 30 --sample 1
FLAGS_diff := --sample 2
FLAGS_faults := --sample 6
FLAGS_manual := --quick
FLAGS_rollback := --quick
FLAGS_limits := --quick
# Many tests run on both the server and the exported page. This keeps five for the latter.
FLAGS_explorer := --grep-invert 'exported (?!a search|a diagram|a count|the stale list|markup)'
EVERY := 5
endif

check: check-explorer $(CHECKS:%=check-%) check-engine-logs check-sqlmesh check-fixtures

# The last three install Superset or build the product again, which is too slow for CI.
check-all:
	$(MAKE) FULL=1 check score check-superset check-broken_rules check-install

$(CHECKS:%=check-%) check-broken_rules: check-%: test-binary $(VENV)/installed
	$(TIMED) $(CHECKED) $(WITH_TOOLS) python -m checks.$* $(FLAGS_$*)

check-engines check-engine-logs: $(if $(FULL),.tools/trino)

check-engine-logs: test-binary $(VENV)/installed
	$(TIMED) $(CHECKED) $(WITH_TOOLS) python -m checks.engines.logs clickhouse $(if $(FULL),trino)

.tools/trino:
	micromamba create --yes --prefix $(CURDIR)/$@ --channel conda-forge trino-server=434

# checks/README.md says how to get the PROJECTS.
check-recompile: test-binary dbt-postgres
	$(TIMED) $(CHECKED) $(WITH_TOOLS) python -m checks.recompile $(PROJECTS) $(FLAGS)

check-removal: $(if $(PROJECTS),dbt-postgres)

dbt-postgres: $(VENV)/installed
	$(VENV)/bin/$(INSTALL) checks/recompile/requirements.txt

# Needs Chromium and Graphviz.
check-explorer: test-binary web/node_modules/installed
	$(TIMED) $(CHECKED) FULL=$(FULL) npm --prefix web test -- $(FLAGS_explorer)

check-sqlmesh: test-binary $(SQLMESH_VENV)/installed
	$(TIMED) $(CHECKED) $(SQLMESH_VENV)/bin/python -m checks.sqlmesh_export

# Needs Chromium.
check-superset: test-binary $(VENV)/installed .tools/superset-venv/installed
	$(TIMED) $(CHECKED) $(WITH_TOOLS) python -m checks.superset

check-install: $(VENV)/installed
	$(WITH_TOOLS) python -m checks.install

check-fixtures: $(VENV)/installed
	$(TIMED) $(WITH_TOOLS) python fixtures/regenerate.py --check

ifneq ($(wildcard $(SHARED)/corpus/dbt),)
score: $(addprefix score-,impact cases render recompile lineage types releases bi)
else
score:
	@echo "There is no $(SHARED), so the corpus is not scored."
endif

score-%: test-binary $(VENV)/installed
	$(TIMED) $(CHECKED) $(WITH_TOOLS) EVERY=$(EVERY) checks/score.sh $(SHARED) $*

test-binary:
	$(TIMED) cargo test --workspace --locked --no-run

tools: $(VENV)/installed $(SQLMESH_VENV)/installed web/node_modules/installed

fixtures: $(VENV)/installed
	$(WITH_TOOLS) python fixtures/regenerate.py

# Needs a C++ compiler. `make -j2 fuzz` runs two at a time, and `make fuzz-sql` one alone.
FUZZ_SECONDS ?= 300
HOST = $(shell rustc --print host-tuple)
COVERAGE := -Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-,level=4 inline-8bit-counters pc-table trace-compares)

fuzz: fuzz-sql fuzz-lookml fuzz-logs fuzz-selector fuzz-template fuzz-power_query fuzz-dax fuzz-tmdl \
	fuzz-tableau_formula fuzz-tableau fuzz-superset fuzz-metabase

fuzz-%: fuzzer
	mkdir -p .tools/fuzz/$*
	FUZZ_TARGET=$* FUZZ_CORPUS=.tools/fuzz/$* RAYON_NUM_THREADS=1 target/$(HOST)/fuzz/examples/fuzz .tools/fuzz/$* \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=.tools/fuzz/$*-

# With --target, build scripts are left without the counters.
fuzzer:
	RUSTFLAGS="$(COVERAGE)" cargo build --locked --profile fuzz --target $(HOST) --package lineage-fuzz --features libfuzzer --example fuzz

# docs/performance.md has these figures. Inputs are made once, in .tools/bench.
bench: bench-tools
	export $(WITH_TOOLS); python -m checks.benchmark; missed=$$?; python -m checks.benchmark.growth && exit $$missed

# Every command, route and MCP tool, on four projects.
bench-interfaces: bench-tools
	$(WITH_TOOLS) python -m checks.benchmark.interfaces

# BI tools, impact and the server, on the same inputs. Needs wrk.
bench-more: bench-tools
	set -- $$($(WITH_TOOLS) python -m checks.benchmark.workload) && export $(WITH_TOOLS) && \
	python -m checks.benchmark.bi $$1 && \
	python -m checks.benchmark.impact $$1 && \
	python -m checks.benchmark.serve $$1 $$2 && \
	python -m checks.benchmark.serve $$3/target $$3/logs

bench-render: build $(VENV)/installed
	$(WITH_TOOLS) python -m checks.benchmark.render

bench-tools: build $(VENV)/installed
	$(VENV)/bin/$(INSTALL) checks/benchmark/requirements.txt

$(VENV)/installed: checks/requirements.txt checks/engines/requirements.txt checks/spark_roll_up/requirements.txt fixtures/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/$(INSTALL) checks/requirements.txt
	touch $@

$(SQLMESH_VENV)/installed: checks/sqlmesh_export/requirements.txt
.tools/superset-venv/installed: checks/superset/requirements.txt
$(SQLMESH_VENV)/installed .tools/superset-venv/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/$(INSTALL) $<
	touch $@

web/node_modules/installed: web/package-lock.json
	npm --prefix web ci --ignore-scripts --no-audit --no-fund
	touch $@

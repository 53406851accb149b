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

export DO_NOT_TRACK := 1

.PHONY: build dist demo test test-binary tools lint check fixtures bench bench-more bench-tools fuzz fuzzer

build:
	cargo build --release --locked

dist: $(VENV)/installed
	rm -rf dist
	LINEAGE_REQUIRE_WEB=1 $(WITH_TOOLS) maturin build --release --out dist

demo: build
	$(LINEAGE) demo
	$(LINEAGE) -m accounts+ -c account_id
	$(LINEAGE) stale
	@printf '\nTo open the explorer, run `$(LINEAGE) serve` and go to http://127.0.0.1:8730\n'

test:
	cargo test --workspace --locked

lint: $(VENV)/installed web/node_modules/installed
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --all-features --locked -- -D warnings
	$(WITH_TOOLS) ruff check
	$(WITH_TOOLS) ruff format --check
	$(WITH_TOOLS) mypy
	npm --prefix web run lint

# `make -j2 check` runs two at a time, and `make check-NAME` one alone. The longest are first.
CHECKS := execution broken_rules rename diff spark_roll_up faults manual deletion rollback migration impact types \
	postgres_logs postgres_definitions limits exports mcp_client
FLAGS_execution := --count 1000
FLAGS_rename := --sample 6
FLAGS_diff := --sample 8
FLAGS_exports := $(addprefix --schemas=,$(wildcard ../shared/corpus/samples/openlineage))

check: $(CHECKS:%=check-%) check-explorer check-sqlmesh check-fixtures

$(CHECKS:%=check-%): check-%: test-binary $(VENV)/installed
	$(CHECKED) $(WITH_TOOLS) python -m checks.$* $(FLAGS_$*)

# Needs Chromium and Graphviz.
check-explorer: test-binary web/node_modules/installed
	$(CHECKED) npm --prefix web test

check-sqlmesh: test-binary $(SQLMESH_VENV)/installed
	$(CHECKED) $(SQLMESH_VENV)/bin/python -m checks.sqlmesh_export

# It makes two optimised builds, which is too slow for `check`.
check-install: $(VENV)/installed
	$(WITH_TOOLS) python -m checks.install

check-fixtures: $(VENV)/installed
	$(WITH_TOOLS) python fixtures/regenerate.py --check

test-binary:
	cargo test --workspace --locked --no-run

tools: $(VENV)/installed $(SQLMESH_VENV)/installed web/node_modules/installed

fixtures: $(VENV)/installed
	$(WITH_TOOLS) python fixtures/regenerate.py

# Needs a C++ compiler. `make -j2 fuzz` runs two at a time, and `make fuzz-sql` one alone.
FUZZ_SECONDS ?= 300
HOST = $(shell rustc --print host-tuple)
COVERAGE := -Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-,level=4 inline-8bit-counters pc-table trace-compares)

fuzz: fuzz-sql fuzz-lookml fuzz-logs fuzz-selector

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

# Looker, impact and the server, on the same inputs. Needs wrk.
bench-more: bench-tools
	set -- $$($(WITH_TOOLS) python -m checks.benchmark.workload) && export $(WITH_TOOLS) && \
	python -m checks.benchmark.looker $$1 && \
	python -m checks.benchmark.impact $$1 && \
	python -m checks.benchmark.serve $$1 $$2

bench-tools: build $(VENV)/installed
	$(VENV)/bin/pip install --quiet --requirement checks/benchmark/requirements.txt

$(VENV)/installed: checks/requirements.txt checks/spark_roll_up/requirements.txt fixtures/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement checks/requirements.txt
	touch $@

$(SQLMESH_VENV)/installed: checks/sqlmesh_export/requirements.txt
	$(PYTHON) -m venv $(SQLMESH_VENV)
	$(SQLMESH_VENV)/bin/pip install --quiet --requirement $<
	touch $@

web/node_modules/installed: web/package-lock.json
	npm --prefix web ci --ignore-scripts --no-audit --no-fund
	touch $@

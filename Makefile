# `demo` and `test` need only Rust. The rest install what they need into .tools/, with Python 3.11.
PYTHON ?= python3
LINEAGE := target/release/lineage
# The checks use the binary that the tests build. An optimised one costs more to build than it saves.
CHECKED := LINEAGE=$(CURDIR)/target/debug/lineage
VENV := $(CURDIR)/.tools/venv
# SQLMesh needs an older DuckDB than the checks do.
SQLMESH_VENV := $(CURDIR)/.tools/sqlmesh-venv
WITH_TOOLS := PATH="$(VENV)/bin:$$PATH"

export DO_NOT_TRACK := 1

.PHONY: build demo test lint check fixtures bench fuzz

build:
	cargo build --release --locked

demo: build
	$(LINEAGE) demo
	$(LINEAGE) -m accounts+ -c account_id
	$(LINEAGE) stale

test:
	cargo test --workspace --locked

lint: $(VENV)/installed
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target --locked -- -D warnings
	$(WITH_TOOLS) ruff check
	$(WITH_TOOLS) ruff format --check
	$(WITH_TOOLS) mypy

check: $(VENV)/installed $(SQLMESH_VENV)/installed
	cargo test --workspace --locked --no-run
	$(WITH_TOOLS) python fixtures/regenerate.py --check
	$(CHECKED) $(WITH_TOOLS) python -m checks.execution
	$(WITH_TOOLS) python -m checks.broken_rules
	$(CHECKED) $(SQLMESH_VENV)/bin/python -m checks.sqlmesh_export
	$(CHECKED) $(WITH_TOOLS) python -m checks.deletion
	$(CHECKED) $(WITH_TOOLS) python -m checks.impact
	$(CHECKED) $(WITH_TOOLS) python -m checks.rename --sample 6
	$(CHECKED) $(WITH_TOOLS) python -m checks.types
	$(CHECKED) $(WITH_TOOLS) python -m checks.diff --sample 8
	$(CHECKED) $(WITH_TOOLS) python -m checks.migration
	$(CHECKED) $(WITH_TOOLS) python -m checks.rollback
	$(CHECKED) $(WITH_TOOLS) python -m checks.postgres_logs
	$(CHECKED) $(WITH_TOOLS) python -m checks.spark_roll_up

fixtures: $(VENV)/installed
	$(WITH_TOOLS) python fixtures/regenerate.py

# Needs nightly Rust and `cargo install cargo-fuzz`.
fuzz:
	mkdir -p fuzz/corpus/lookml
	cargo +nightly fuzz run lookml fuzz/corpus/lookml fixtures/bank/looker -- -max_total_time=300

# make bench TARGET=path/to/dbt/target
TARGET ?= fixtures/bank/target
bench: build $(VENV)/installed
	$(VENV)/bin/pip install --quiet --requirement checks/benchmark/requirements.txt
	$(WITH_TOOLS) python -m checks.benchmark $(TARGET)
	$(WITH_TOOLS) python -m checks.benchmark.looker $(TARGET)
	$(WITH_TOOLS) python -m checks.benchmark.impact $(TARGET)

$(VENV)/installed: checks/requirements.txt checks/spark_roll_up/requirements.txt fixtures/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement checks/requirements.txt
	touch $@

$(SQLMESH_VENV)/installed: checks/sqlmesh_export/requirements.txt
	$(PYTHON) -m venv $(SQLMESH_VENV)
	$(SQLMESH_VENV)/bin/pip install --quiet --requirement $<
	touch $@

"""What sqlglot and DuckDB are timed on, where ../shared does not bring its own baselines."""

import argparse
import json
from pathlib import Path

import duckdb
import sqlglot
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

READS = """
with unpacked as (
  select unnest(from_json(protopayload_auditlog.metadataJson, '{
    "tableDataRead": {"jobName": "text", "fields": ["text"]},
    "jobChange": {"job": {"jobName": "text", "jobConfig": {"queryConfig": {"query": "text"}}}}}')),
    protopayload_auditlog.resourceName as resource,
    protopayload_auditlog.authenticationInfo.principalEmail as who
  from read_parquet(?)
), reads as (
  select distinct entry.tableDataRead.jobName, entry.resource, entry.who, entry.tableDataRead.fields
  from unpacked entry
  anti join unpacked own on own.jobChange.job.jobName = entry.tableDataRead.jobName
    and contains(own.jobChange.job.jobConfig.queryConfig.query, '"dbt"')
  where entry.tableDataRead is not null
)
select resource, field, count(*), count(distinct who)
from reads, unnest(fields) listed(field) group by all
"""


def trace_with_sqlglot(project: Path) -> int:
    manifest, catalog = (
        json.loads((project / f"{it}.json").read_text())["nodes"] for it in ("manifest", "catalog")
    )
    schema = MappingSchema(dialect="bigquery")
    for key, table in catalog.items():
        types = {name: it["type"] for name, it in table["columns"].items()}
        schema.add_table(manifest[key]["relation_name"], types)
    queries = (it["compiled_code"] for it in manifest.values() if "compiled_code" in it)
    trees = (sqlglot.parse_one(it, read="bigquery") for it in queries)
    options = {"dialect": "bigquery", "trim_selects": False, "copy": False}
    return sum(len(lineage(None, it, schema, **options)) for it in trees)


def count_with_duckdb(logs: Path) -> int:
    return len(duckdb.execute(READS, [str(logs / "*.parquet")]).fetchall())


if __name__ == "__main__":
    PEERS = {"sqlglot": trace_with_sqlglot, "duckdb": count_with_duckdb}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    print(f"{PEERS[given.peer](given.folder)} columns")

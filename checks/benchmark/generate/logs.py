"""Thirty days of BigQuery audit entries over a project's tables, as a log sink's Parquet files."""

import json
from pathlib import Path
from random import Random

import duckdb

DAYS = 30
USERS = 400
JOBS_PER_QUERY = 20
MOST_QUERIES = 50_000

# Each job has an entry with its SQL and one with its read. A few queries make most of the jobs.
DAY = """
copy (
  with job as (
    select queries.*, n, 'projects/p/jobs/' || md5(n::text) as job_name
    from range({first}, {last}) numbers(n)
    join queries on number = floor({queries} * (hash(n) / 2.0 ** 64) ** 3)
  ), entry as (
    select n, job_name as resource, to_json({{jobChange: {{job: {{
      jobName: job_name, jobConfig: {{queryConfig: {{query: sql || n % 997}}}}}}}}}}) as metadata
    from job
    union all
    select n, resource, to_json({{tableDataRead: {{fields: fields, jobName: job_name}}}}) from job
  )
  select
    timestamp '2026-03-{day:02}' + to_seconds(hash(n, 'time') % 86400) as "timestamp",
    md5(n || resource)[:12] as insertId,
    {{resourceName: resource, metadataJson: metadata::text,
      authenticationInfo: {{principalEmail: 'user' || hash(n, 'user') % {users} || '@example.com'}}
    }} as protopayload_auditlog
  from entry order by 1
) to '{file}'
"""


def write_logs(project: Path, folder: Path, jobs: int, seed: int = 0) -> None:
    rng = Random(seed)
    tables = list(json.loads((project / "catalog.json").read_text())["nodes"].values())
    count = min(MOST_QUERIES, max(1, jobs // JOBS_PER_QUERY))
    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / "queries.jsonl"
    with listing.open("w") as out:
        for number, table in enumerate(rng.choices(tables, k=count)):
            names = list(table["columns"])
            fields = rng.sample(names, min(len(names), rng.randint(1, 8)))
            database, schema, name = (
                table["metadata"][it] for it in ("database", "schema", "name")
            )
            query = {
                "number": number,
                "fields": fields,
                "resource": f"projects/{database}/datasets/{schema}/tables/{name}",
                "sql": f"select {', '.join(fields)} from `{database}.{schema}.{name}` limit ",
            }
            print(json.dumps(query), file=out)
    with duckdb.connect() as engine:
        engine.execute("create table queries as from read_json(?)", [str(listing)])
        listing.unlink()
        for day in range(1, DAYS + 1):
            span = {"first": jobs * (day - 1) // DAYS, "last": jobs * day // DAYS}
            file = str(folder / f"day-{day:02}.parquet").replace("'", "''")
            engine.execute(DAY.format(**span, queries=count, day=day, users=USERS, file=file))

"""Build the demo straight in DuckDB from dbt's compiled SQL, changing each query on the way."""

from collections.abc import Callable, Iterator
from graphlib import TopologicalSorter
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection
from duckdb.sqltypes import DuckDBPyType

from checks.deletion.replay import OUTSIDE_THE_PROJECT
from checks.deletion.report import Column, Plan
from checks.product import CheckError, Json

# Given a node and its query, the query to build it from, or None to leave the node out.
Rewrite = Callable[[DuckDBPyConnection, Json, str], str | None]

# What dbt adds on a snapshot's first run.
SNAPSHOT = """
    select *, md5(concat({unique_key}, '|', {updated_at})) as dbt_scd_id,
        {updated_at} as dbt_updated_at, {updated_at} as dbt_valid_from,
        nullif({updated_at}, {updated_at}) as dbt_valid_to
    from ({sql})
"""


def struct_fields(kind: DuckDBPyType) -> list[tuple[str, DuckDBPyType]]:
    children = kind.children if kind.id == "struct" else []
    return [(name, child) for name, child in children if isinstance(child, DuckDBPyType)]


def leaves(path: str, kind: DuckDBPyType) -> Iterator[str]:
    for name, child in struct_fields(kind):
        yield from leaves(f"{path}.{name}", child)
    if kind.id != "struct":
        yield path


def covers(path: str, leaf: str) -> bool:
    return f"{leaf}.".startswith(f"{path}.")


class Warehouse:
    def __init__(self, manifest: Json, database: Path) -> None:
        """`manifest` is that of the first build, which made `database`."""
        self.database = database
        built = {k: n for k, n in manifest["nodes"].items() if n["resource_type"] != "test"}
        seeds = {n["relation_name"]: k for k, n in built.items() if n["resource_type"] == "seed"}
        # A seed loads each source.
        self.builders = {key: key for key in built}
        self.builders |= {k: seeds[n["relation_name"]] for k, n in manifest["sources"].items()}
        parents = {k: [self.builders[p] for p in manifest["parent_map"][k]] for k in built}
        self.nodes: Json = {key: built[key] for key in TopologicalSorter(parents).static_order()}

    def paths(self, columns: tuple[Column, ...], node: Json) -> list[str]:
        """Those of `columns` that `node` builds."""
        own = (path for key, path in columns if self.builders[key] == node["unique_id"])
        return list(dict.fromkeys(own))

    def contents(self, db: DuckDBPyConnection) -> dict[str, list[str]]:
        """The columns and struct fields that `db` has, for each node that is in it."""
        found = {}
        tables = set(
            db.sql("select table_schema, table_name from information_schema.tables").fetchall()
        )
        for key, node in self.nodes.items():
            if (node["schema"], node["alias"]) in tables:
                table = db.sql(f"from {node['relation_name']}")
                columns = zip(table.columns, table.types, strict=True)
                found[key] = [leaf for name, kind in columns for leaf in leaves(name, kind)]
        return found

    def remainder(self, db: DuckDBPyConnection, plan: Plan) -> dict[str, list[str]]:
        """The contents of `db`, less all that `plan` deletes."""
        return {
            key: [
                leaf
                for leaf in paths
                if not any(covers(path, leaf) for path in self.paths(plan.columns, self.nodes[key]))
            ]
            for key, paths in self.contents(db).items()
            if key not in plan.models
        }

    def build(self, rewrite: Rewrite) -> DuckDBPyConnection:
        db = duckdb.connect(config={"threads": 1})
        location = str(self.database).replace("'", "''")
        db.execute(
            f"attach '{location}' as loaded (read_only); attach ':memory:' as bank; use bank"
        )
        db.execute(OUTSIDE_THE_PROJECT)
        inlined: dict[str, str] = {}
        for key, node in self.nodes.items():
            sql = rewrite(db, node, self.query(node, inlined))
            materialized = node["config"]["materialized"]
            if sql is None:
                continue
            if materialized == "ephemeral":
                inlined[key] = sql
                continue
            kind = "view" if materialized == "view" else "table"
            db.execute(f"create schema if not exists {node['schema']}")
            db.execute(f"create {kind} {node['relation_name']} as {sql}")
        return db

    def query(self, node: Json, inlined: dict[str, str]) -> str:
        if node["resource_type"] == "seed":
            return f"select * from loaded.{node['schema']}.{node['alias']}"
        sql: str = node["compiled_code"]
        for cte in node["extra_ctes"]:
            original = self.nodes[cte["id"]]["compiled_code"]
            if original not in sql:
                raise CheckError(f"{cte['id']} is not in the SQL of {node['unique_id']}")
            sql = sql.replace(original, inlined.get(cte["id"], "select null as deleted"))
        if node["resource_type"] == "snapshot":
            return SNAPSHOT.format(sql=sql, **node["config"])
        return sql

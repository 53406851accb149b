"""Read what guards a table or view, and what it holds, to compare before and after a script."""

from collections.abc import Callable, Iterable
from typing import Any

Run = Callable[[str], list[Any]]
# For each `schema.name`, sorted facts such as `grant: reader SELECT`.
Description = dict[str, list[str]]

# Each query gives a schema, a table or view, and one fact about it.
RELATION = "select relnamespace::regnamespace::text, relname"
COLUMNS = "pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped"
GRANT = "concat_ws(' ', grantee::regrole, privilege_type, nullif(is_grantable, false))"
POSTGRES = {
    "kind": f"{RELATION}, concat(relkind, relpersistence) from pg_class",
    "owner": f"{RELATION}, relowner::regrole::text from pg_class",
    "option": f"{RELATION}, unnest(reloptions) from pg_class",
    "comment": f"{RELATION}, obj_description(oid, 'pg_class') from pg_class",
    "partition key": f"{RELATION}, pg_get_partkeydef(oid) from pg_class",
    "row security": f"{RELATION}, 'on' from pg_class where relrowsecurity",
    "grant": f"{RELATION}, {GRANT} from pg_class, aclexplode(relacl) where grantee <> relowner",
    "column grant": f"{RELATION}, attname || ' ' || {GRANT} from {COLUMNS}, aclexplode(attacl)",
    "column comment": f"{RELATION}, attname || ' ' || col_description(c.oid, attnum) "
    f"from {COLUMNS}",
    "not null": f"{RELATION}, attname from {COLUMNS} where attnotnull",
    "default": f"{RELATION}, attname || ' ' || pg_get_expr(adbin, adrelid) from {COLUMNS} "
    "join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)",
    "constraint": f"{RELATION}, pg_get_constraintdef(k.oid) "
    "from pg_class c join pg_constraint k on conrelid = c.oid where contype <> 'n'",
    "index": f"{RELATION}, pg_get_indexdef(indexrelid) "
    "from pg_class c join pg_index on indrelid = c.oid",
    "policy": f"{RELATION}, concat(polname, ' ', pg_get_expr(polqual, polrelid)) "
    "from pg_class c join pg_policy on polrelid = c.oid",
    "trigger": f"{RELATION}, pg_get_triggerdef(t.oid) "
    "from pg_class c join pg_trigger t on tgrelid = c.oid where not tgisinternal",
}

TABLE = "select schema_name, table_name"
HERE = "where database_name = current_database()"
DUCKDB = {
    "kind": "select table_schema, table_name, table_type from information_schema.tables "
    "where table_catalog = current_database()",
    "comment": f"{TABLE}, comment from duckdb_tables() {HERE} "
    f"union all select schema_name, view_name, comment from duckdb_views() {HERE}",
    "column comment": f"{TABLE}, column_name || ' ' || comment from duckdb_columns() {HERE}",
    "not null": f"{TABLE}, column_name from duckdb_columns() {HERE} and not is_nullable",
    "default": f"{TABLE}, column_name || ' ' || column_default from duckdb_columns() {HERE}",
    "constraint": f"{TABLE}, constraint_text from duckdb_constraints() {HERE} "
    "and constraint_type <> 'NOT NULL'",
    "index": f"{TABLE}, sql from duckdb_indexes() {HERE}",
}


def relations(run: Run, schemas: Iterable[str]) -> list[tuple[str, str]]:
    listed = (
        "select table_schema, table_name from information_schema.tables "
        "where table_catalog = current_database()"
    )
    return sorted(it for it in run(listed) if it[0] in set(schemas))


def describe(run: Run, adapter: str, schemas: Iterable[str]) -> Description:
    """The keys, defaults, indexes, grants and comments in these schemas of the current database.

    `run` gives the rows of a query, and `adapter` is `postgres` or `duckdb`.
    """
    queries = {"postgres": POSTGRES, "duckdb": DUCKDB}[adapter]
    wanted = ", ".join(f"'{it}'" for it in schemas)
    query = " union all ".join(
        f"select s, t, '{kind}', fact::text from ({sql}) as it(s, t, fact) "
        f"where s in ({wanted}) and fact is not null"
        for kind, sql in queries.items()
    )
    found: Description = {}
    for schema, name, kind, fact in sorted(run(query)):
        found.setdefault(f"{schema}.{name}", []).append(f"{kind}: {fact}")
    # PostgreSQL lists indexes and sequences among its relations.
    return {name: it for name, it in found.items() if not {"kind: ip", "kind: Sp"} & set(it)}


def rows(run: Run, schemas: Iterable[str]) -> Description:
    """The rows of each table and plain view in these schemas, as sorted text."""
    return {
        f"{schema}.{name}": sorted(map(repr, run(f'select * from "{schema}"."{name}"')))
        for schema, name in relations(run, list(schemas))
    }


def differences(before: Description, after: Description) -> list[str]:
    """What each relation of `before` has lost or gained, as sentences."""
    found = [f"{name} is gone" for name in before if name not in after]
    for name in [it for it in before if it in after]:
        found += [f"{name} has lost {it}" for it in before[name] if it not in after[name]]
        found += [f"{name} has gained {it}" for it in after[name] if it not in before[name]]
    return found

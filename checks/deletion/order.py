"""Delete the findings one at a time, from the top. The project must build after each."""

from functools import partial, reduce

import duckdb
from duckdb import DuckDBPyConnection

from checks.deletion import select_list
from checks.deletion.report import Column, Plan
from checks.deletion.warehouse import Warehouse
from checks.product import Json


def first_break(warehouse: Warehouse, plan: Plan) -> str | None:
    def cut(done: tuple[Column, ...], _: DuckDBPyConnection, node: Json, sql: str) -> str | None:
        paths = warehouse.paths(done, node)
        if not paths:
            return sql
        if node["unique_id"] in plan.models:
            return None
        if node["resource_type"] == "seed":
            return f"select * exclude ({', '.join(paths)}) from ({sql})"
        return reduce(select_list.without, paths, sql)

    for count, column in enumerate(plan.columns, 1):
        try:
            warehouse.build(partial(cut, plan.columns[:count])).close()
        except duckdb.Error as error:
            return f"the build fails once {column} is deleted: {str(error).splitlines()[0]}"
    return None

"""A model that has a parent and no SQL."""

from typing import Any

from sqlmesh import ExecutionContext, model


@model(
    "desk.scores", kind="full", columns={"title": "text", "score": "int"}, depends_on=["desk.loans"]
)
def execute(context: ExecutionContext, **_: Any) -> Any:
    loans = context.resolve_table("desk.loans")
    return context.fetchdf(f"SELECT title, fee AS score FROM {loans}")

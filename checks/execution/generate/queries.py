"""Random whole queries: set operations and CTEs around SELECT blocks."""

from dataclasses import dataclass

from checks.execution.generate.choices import Choices, Tree
from checks.execution.generate.expressions import INT, PAIR, PAIRS
from checks.execution.generate.model import FIELDS, TABLES, Query, Scope, Shape
from checks.execution.generate.selects import Selects
from checks.execution.generate.sources import beside, ranged

SET_OPERATIONS = ["union all"] * 4 + ["union", "intersect", "intersect all", "except", "except all"]


class Queries(Selects):
    def query(self, outer: Scope, shapes: list[Shape] | None = None) -> Query:
        with self.choose.branch("query"):
            nests, clause = self.can_nest(), self.clause
            self.nesting += 1
            query = self.choose.one_of(
                (8, lambda: self.select(outer, shapes)),
                (1.3 * nests, lambda: self.set_operation(outer, shapes)),
                (0.6 * (nests and shapes is None), lambda: self.by_name(outer)),
                (nests * (4 if self.nesting == 1 else 0.6), lambda: self.with_ctes(outer, shapes)),
            )
            self.nesting -= 1
            self.clause = clause
            return query

    def set_operation(self, outer: Scope, shapes: list[Shape] | None) -> Query:
        left = self.query(outer, shapes)
        shapes = [shape for _, shape in left.columns]
        right = left if Shape.OTHER in shapes else self.query(outer, shapes)
        operation = self.use(name := self.choose.pick(SET_OPERATIONS), name.upper())
        if "UNION" in operation and any(shape in FIELDS or shape is PAIRS for shape in shapes):
            self.use("struct unioned")
        order = ""
        if self.choose.chance(0.1):
            order = self.use("order by with limit", " ORDER BY ALL LIMIT 5")
        return Query(f"({left.sql}) {operation} ({right.sql}){order}", left.columns)

    def by_name(self, outer: Scope) -> Query:
        sides = [self.query(outer), self.query(outer)]
        operation = self.choose.pick(["union all by name", "union all by name", "union by name"])
        sql = self.use(operation, f"({sides[0].sql}) {operation.upper()} ({sides[1].sql})")
        return Query(sql, list(dict(sides[0].columns + sides[1].columns).items()))

    def with_ctes(self, outer: Scope, shapes: list[Shape] | None) -> Query:
        visible, definitions, recursive = dict(self.ctes), {}, ""
        for _ in range(self.choose.pick([1, 1, 2])):
            name = self.fresh("q")
            if self.choose.chance(0.2):
                recursive, body = "RECURSIVE ", self.recursive(name)
                names, columns = f"({', '.join(name for name, _ in body.columns)})", body.columns
            else:
                body = self.query(Scope())
                names, columns = self.renamed(body.stored())
            hint = self.choose.pick(["", "", "MATERIALIZED ", "NOT MATERIALIZED "])
            definitions[name] = f"{name}{names} AS {hint}({body.sql})"
            self.ctes[name] = columns
        # So that the body has room to read them twice.
        spent, self.reads = self.reads, type(self.reads)()
        query = self.select(outer, shapes)
        self.reads += spent
        self.ctes = visible
        for name in definitions:
            self.use(["unused cte", "cte", "reused cte"][min(self.reads[name], 2)])
        return Query(
            f"WITH {recursive}{', '.join(definitions.values())} {query.sql}", query.columns
        )

    def recursive(self, name: str) -> Query:
        """Its columns feed each other, so a source may take several rounds to reach one."""
        shapes = self.choose.pick([[INT, INT], [INT, PAIR], [INT, INT, INT]])
        columns = [(self.fresh("m"), shape) for shape in shapes]
        start, step, alias = self.query(Scope(), shapes), self.fresh("m"), self.fresh("t")
        source = ranged(f"{name} AS {alias}", alias, columns)
        if self.choose.chance(0.4):
            table = self.table()
            source = beside(source, f" JOIN {table.sql} ON {self.condition(source, table)}", table)
        scope = Scope(Scope.of(source, Scope()).refs, subqueries=False)
        values = ", ".join(self.value(shape, scope, 1) for shape in shapes)
        union = self.choose.pick(["UNION ALL", "UNION ALL", "UNION"])
        sql = (
            f"SELECT *, 0 FROM ({start.sql}) {union} "
            f"SELECT {values}, {step} + 1 FROM {source.sql} WHERE {step} < 2"
        )
        return Query(self.use("recursive cte", sql), [*columns, (step, INT)])


@dataclass(frozen=True)
class Generated:
    sql: str
    tables: frozenset[str]
    constructs: set[str]
    tree: Tree


def generate(origin: str | Tree) -> Generated:
    """The query for a seed, or for the choices of an earlier one."""
    writer = Queries(Choices(origin))
    sql = writer.query(Scope()).sql
    tables = frozenset(writer.reads.keys() & TABLES.keys())
    return Generated(sql, tables, writer.constructs, writer.choose.tree)

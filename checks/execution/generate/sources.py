"""Random FROM clauses."""

from dataclasses import replace

from checks.execution.generate.expressions import ELEMENT, INT, INTS, PAIRS, TEXT, Expressions
from checks.execution.generate.model import KEY, TABLES, Column, Query, Scope, Source


def ranged(sql: str, alias: str, columns: list[Column], key: list[str] | None = None) -> Source:
    return Source(sql, {alias: columns}, columns, key)


def beside(left: Source, sql: str, right: Source) -> Source:
    key = left.key + right.key if left.key and right.key else None
    return Source(f"{left.sql}{sql}", left.ranges | right.ranges, left.star + right.star, key)


def integers(columns: list[Column]) -> list[str]:
    """The names of the integer columns, less those that occur twice."""
    names = [name for name, _ in columns]
    return [name for name, shape in columns if shape is INT and names.count(name) == 1]


class Sources(Expressions):
    def source(self, outer: Scope) -> Source:
        with self.choose.branch("source"):
            source = self.choose.one_of(
                (30, lambda: self.factor(outer)), (1 * self.can_nest(), self.positional)
            )
            while self.can_nest() and len(source.ranges) < 3 and self.choose.chance(0.33):
                before, source = source.sql, self.join(source, outer)
                # A join after a comma would not see what comes before it.
                if source.sql.startswith(f"{before},"):
                    break
            return source

    def factor(self, outer: Scope) -> Source:
        with self.choose.branch("factor"):
            nests = self.can_nest()
            return self.choose.one_of(
                (6, self.table),
                (14 * bool(self.ctes), self.cte),
                (3.5 * nests, lambda: self.derived(outer)),
                (0.4 * nests, self.pivot),
                (0.4 * nests, self.unpivot),
                (0.15, self.constants),
            )

    def table(self) -> Source:
        name, alias = self.choose.pick(list(TABLES)), self.fresh("t")
        self.reads[name] += 1
        source = self.aliased(name, TABLES[name], alias)
        key = source.star[TABLES[name].index((KEY, INT))][0]
        return replace(source, key=[f"{alias}.{key}"])

    def cte(self) -> Source:
        name = self.choose.pick(list(reversed(self.ctes)))
        self.reads[name] += 1
        return self.aliased(name, self.ctes[name], self.fresh("t"))

    def derived(self, outer: Scope) -> Source:
        query = self.query(outer)
        return self.aliased(
            self.use("derived table", f"({query.sql})"), query.stored(), self.fresh("t")
        )

    def constants(self) -> Source:
        alias = self.fresh("t")
        sql = self.use("values", f"(VALUES (1, 2), (2, 0), (3, 3)) AS {alias}(k, g)")
        return ranged(sql, alias, [("k", INT), ("g", INT)])

    def renamed(self, columns: list[Column]) -> tuple[str, list[Column]]:
        """Sometimes, a list of new names for the first columns."""
        if not self.choose.chance(0.1):
            return "", columns
        names = [self.fresh("m") for _ in range(self.choose.pick(range(len(columns))) + 1)]
        first = [(name, shape) for name, (_, shape) in zip(names, columns, strict=False)]
        return self.use("alias column list", f"({', '.join(names)})"), first + columns[len(names) :]

    def aliased(self, sql: str, columns: list[Column], alias: str) -> Source:
        names, columns = self.renamed(columns)
        return ranged(f"{sql} AS {alias}{names}", alias, columns)

    def positional(self) -> Source:
        # Only a table's rows have an order.
        left, right = self.table(), self.table()
        return beside(left, self.use("positional join", f" POSITIONAL JOIN {right.sql}"), right)

    def join(self, left: Source, outer: Scope) -> Source:
        with self.choose.branch("join"):
            return self.choose.one_of(
                (8, lambda: self.matched(left, outer)),
                (1, lambda: self.crossed(left, outer)),
                (1.2, lambda: self.lateral(left, outer)),
                (2, lambda: self.unnested(left, outer)),
                (0.8 * bool(integers(left.star)), lambda: self.asof(left)),
            )

    def crossed(self, left: Source, outer: Scope) -> Source:
        right = self.factor(outer)
        construct, word = self.choose.pick([("cross join", " CROSS JOIN "), ("comma join", ", ")])
        return beside(left, self.use(construct, word + right.sql), right)

    def matched(self, left: Source, outer: Scope) -> Source:
        kind = self.choose.pick(["inner", "left", "right", "full", "semi", "anti"])
        # DuckDB cannot correlate most outer joins.
        right = self.factor(outer if kind == "inner" else Scope())
        join = self.use(f"{kind} join", f"{kind.upper()} JOIN {right.sql}")
        shared = [name for name in integers(left.star) if name in integers(right.star)]
        common = {name for name, _ in left.star} & {name for name, _ in right.star}
        merged: list[str] = []
        if shared and self.choose.chance(0.5):
            if common == set(shared) and self.choose.chance(0.4):
                merged, sql = shared, self.use("natural join", f" NATURAL {join}")
            else:
                merged = self.choose.some(shared, 2)
                sql = self.use("using", f" {join} USING ({', '.join(merged)})")
        else:
            sql = f" {join} ON {self.condition(left, right)}"
        if kind in ("semi", "anti"):
            return replace(left, sql=left.sql + sql)
        star = [column for column in right.star if column[0] not in merged]
        return beside(left, sql, replace(right, star=star))

    def condition(self, left: Source, right: Source) -> str:
        sides = [Scope.of(replace(side, star=[]), Scope()) for side in (left, right)]
        equal = " = ".join(self.value(INT, side, 0) for side in sides)
        if self.choose.chance(0.3):
            both = Scope.of(beside(left, "", right), Scope())
            return f"{equal} AND {self.predicate(both, 0)}"
        return equal

    def asof(self, left: Source) -> Source:
        right = self.table()
        assert right.key
        ours = self.value(INT, Scope.of(replace(left, star=[]), Scope()), 0)
        equal = f"{self.condition(left, right)} AND " if self.choose.chance(0.4) else ""
        kind = self.choose.pick(["", "LEFT "])
        # The nearest key is one row.
        sql = f" ASOF {kind}JOIN {right.sql} ON {equal}{ours} >= {right.key[0]}"
        return beside(left, self.use("asof join", sql), right)

    def lateral(self, left: Source, outer: Scope) -> Source:
        right = self.derived(Scope.of(left, outer))
        form = self.choose.pick([" CROSS JOIN LATERAL {}", ", {}", " LEFT JOIN LATERAL {} ON true"])
        return beside(left, self.use("lateral join", form.format(right.sql)), right)

    def unnested(self, left: Source, outer: Scope) -> Source:
        shape = self.choose.pick([INTS, PAIRS])
        items = self.value(shape, replace(Scope.of(left, outer), subqueries=False), 1)
        alias, name = self.fresh("t"), self.fresh("m")
        right = ranged(f"unnest({items}) AS {alias}({name})", alias, [(name, ELEMENT[shape])])
        form = self.choose.pick([" CROSS JOIN {}", ", {}", " LEFT JOIN {} ON true"])
        return beside(left, self.use("unnest in from", form.format(right.sql)), right)

    def to_reshape(self) -> tuple[str, list[Column]]:
        """A table or subquery with at least two integer columns."""
        if self.choose.chance(0.6):
            shapes = [INT] * self.choose.pick([2, 3, 4])
            query = self.query(Scope(), shapes)
            return f"({query.sql})", query.stored()
        name = self.choose.pick(list(TABLES))
        self.reads[name] += 1
        return name, TABLES[name]

    def wrapped(self, query: Query) -> Source:
        alias = self.fresh("t")
        return ranged(f"{query.sql} AS {alias}", alias, query.stored())

    def pivot(self) -> Source:
        sql, columns = self.to_reshape()
        names = integers(columns)
        on = self.choose.pick(names)
        value = self.choose.pick([name for name in names if name != on])
        call = f"{self.choose.pick(['max', 'count'])}({value})"
        kept, groups = [column for column in columns if column[0] not in (on, value)], ""
        if kept and self.choose.chance(0.5):
            kept = self.choose.some(kept, 2)
            groups = f" GROUP BY {', '.join(name for name, _ in kept)}"
        made = [self.fresh("p"), self.fresh("p")]
        values = f"{on} IN (1 AS {made[0]}, 2 AS {made[1]})"
        if self.choose.chance(0.5):
            sql = self.use("pivot statement", f"(PIVOT {sql} ON {values} USING {call}{groups})")
        else:
            sql = self.use("pivot", f"{sql} PIVOT ({call} FOR {values}{groups})")
        return self.wrapped(Query(sql, kept + [(name, INT) for name in made]))

    def unpivot(self) -> Source:
        sql, columns = self.to_reshape()
        taken = self.choose.some(integers(columns), 2)
        listed, name, value = ", ".join(taken), self.fresh("p"), self.fresh("p")
        if self.choose.chance(0.5):
            sql = f"(UNPIVOT {sql} ON {listed} INTO NAME {name} VALUE {value})"
            self.use("unpivot statement")
        else:
            nulls = self.choose.pick(["", "INCLUDE NULLS "])
            sql = self.use("unpivot", f"{sql} UNPIVOT {nulls}({value} FOR {name} IN ({listed}))")
        kept = [column for column in columns if column[0] not in taken]
        return self.wrapped(Query(sql, [*kept, (name, TEXT), (value, INT)]))

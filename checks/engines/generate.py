"""Random nested queries. They need not be valid: the engine sorts out those that are not."""

import random
import re
from dataclasses import dataclass, field

from checks.engines.dialects import Dialect, Forms
from checks.engines.tables import TABLES, kind

ALIASES = ("a", "b", "c", "k", "x", "y", "z")
HOLE = re.compile(r"\{(\w+)\}")


class DeadEndError(Exception):
    """A template asks for a kind of column that is not in scope."""


@dataclass(frozen=True)
class Query:
    sql: str
    columns: tuple[str, ...]


@dataclass
class Scope:
    tables: dict[str, tuple[str, ...]] = field(default_factory=dict)
    bare: list[str] = field(default_factory=list)
    """The names that are never qualified: keys of USING, elements and the select list's aliases."""
    outer: "Scope | None" = None

    def names(self) -> list[str]:
        return [name for columns in self.tables.values() for name in columns]


class Generator:
    def __init__(self, dialect: Dialect, seed: str) -> None:
        self.dialect, self.rng = dialect, random.Random(seed)
        self.tables: set[str] = set()
        self.ctes: dict[str, tuple[str, ...]] = {}
        self.forms: set[str] = set()
        self.aliases = 0

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def form(self, forms: Forms) -> str:
        form = self.rng.choice(forms)
        self.forms.add(form)
        return form

    def column(self, scope: Scope, of: str = "i") -> str:
        if scope.outer and self.chance(0.15):
            return self.column(scope.outer, of)
        if of == "i" and scope.bare and self.chance(0.25):
            return self.rng.choice(scope.bare)
        found = [(t, it) for t, names in scope.tables.items() for it in names if kind(it) == of]
        if not found:
            raise DeadEndError
        table, name = self.rng.choice(found)
        is_bare = self.chance(0.6 if scope.names().count(name) == 1 else 0.03)
        return name if is_bare or name in scope.bare[:1] else f"{table}.{name}"

    def fill(self, forms: Forms, scope: Scope, depth: int = 0) -> str:
        kinds = {"i", *map(kind, scope.names())}
        needs = {it: {"xs", "s"}.intersection(HOLE.findall(it.lower())) for it in forms}
        same: dict[str, str] = {}

        def value(hole: re.Match[str]) -> str:
            match name := hole[1]:
                case "i":
                    return self.integer(scope, depth - 1)
                case "c":
                    return self.condition(scope, depth - 1)
                case "name":
                    return same.setdefault(name, self.rng.choice(scope.names()))
            column = self.column(scope, name.lower().replace("n", "i"))
            return same.setdefault(name, column) if name.isupper() else column

        return HOLE.sub(value, self.form(tuple(it for it in forms if needs[it] <= kinds)))

    def integer(self, scope: Scope, depth: int) -> str:
        if depth <= 0 or self.chance(0.35):
            return self.column(scope) if self.chance(0.93) else "2"
        if self.chance(0.08):
            return f"({self.subquery(scope, 'max({i})')})"
        return self.fill(self.dialect.scalars, scope, depth)

    def condition(self, scope: Scope, depth: int) -> str:
        if depth < 0:
            return f"{self.column(scope)} > 0"
        if depth > 0 and self.chance(0.2):
            test = self.rng.choice(["EXISTS", "NOT EXISTS", f"{self.column(scope)} IN"])
            return f"{test} ({self.subquery(scope, '{n}')})"
        return self.fill(self.dialect.conditions, scope, depth)

    def subquery(self, outer: Scope, item: str) -> str:
        scope = Scope()
        source = self.table(scope, 0)
        test = f"{self.column(scope)} = {self.column(outer)}" if self.chance(0.6) else ""
        where = test or self.condition(scope, 0)
        return f"SELECT {self.fill((item,), scope)} FROM {source} WHERE {where}"

    def table(self, scope: Scope, depth: int) -> str:
        self.aliases += 1
        alias = f"r{self.aliases}"
        if depth > 0 and self.chance(0.55):
            query = self.query(depth - 1)
            scope.tables[alias] = query.columns
            return f"({query.sql}) AS {alias}"
        known = TABLES | self.ctes
        name = self.rng.choice([*known, *self.ctes, *self.ctes])
        self.tables |= {name} & TABLES.keys()
        alias = alias if name in scope.tables or self.chance(0.6) else name
        scope.tables[alias] = known[name]
        return name if alias == name else f"{name} AS {alias}"

    def from_clause(self, scope: Scope, depth: int) -> str:
        sql = self.table(scope, depth)
        for _ in range(self.rng.choice([0, 0, 0, 1, 1, 2])):
            right, join = Scope(), self.form(self.dialect.joins)
            sql += f" {join} {self.table(right, depth - 1)}"
            shared = [it for it in right.names() if it in scope.names() and kind(it) == "i"]
            if join.startswith("NATURAL"):
                scope.bare += shared
            elif shared and self.chance(0.4):
                scope.bare.insert(0, self.rng.choice(shared))
                sql += f" USING ({scope.bare[0]})"
            else:
                left, other = (self.rng.choice(list(it.tables.items())) for it in (scope, right))
                keys = [(t, [it for it in names if kind(it) == "i"]) for t, names in (left, other)]
                if not all(names for _, names in keys):
                    raise DeadEndError
                sql += " ON " + " = ".join(f"{t}.{self.rng.choice(names)}" for t, names in keys)
            if not re.search("SEMI|ANTI", join):
                scope.tables |= right.tables
        if self.chance(0.2):
            sql += " " + self.fill(self.dialect.laterals, scope)
            scope.bare += ["e", "e"]
        return sql

    def select(self, depth: int, names: tuple[str, ...] = ()) -> Query:
        """`names` are the columns that it must have."""
        scope, may_vary = Scope(), not names
        source = self.from_clause(scope, depth)
        names = names or tuple(self.rng.sample(ALIASES, self.rng.randint(1, 3)))
        keys = [self.column(scope) for _ in names[1:]] if self.chance(0.25) else None
        items, filters = [], []
        for at, name in enumerate(names):
            if keys is not None:
                value = keys[at] if keys[at:] else self.fill(self.dialect.aggregates, scope, 1)
            elif self.chance(0.15):
                value = self.fill(self.dialect.windows, scope)
            else:
                value = self.integer(scope, self.rng.choice([0, 1, 1, 2]))
            items.append(value if re.fullmatch(rf"(\w+\.)?{name}", value) else f"{value} AS {name}")
            scope.bare += [name] if self.chance(0.2) else []
        if may_vary and keys is None and self.chance(0.3):
            items, names = self.with_star(scope, items, names)
        if self.chance(0.35):
            filters.append(f"WHERE {self.condition(scope, 1)}")
        if keys:
            positions = ", ".join(str(at + 1) for at in range(len(keys)))
            spelled = ", ".join(names[:-1] if self.chance(0.2) else keys)
            grouping = self.form(self.dialect.groupings).format(keys=spelled, positions=positions)
            filters.append(f"GROUP BY {grouping}")
        if keys and self.chance(0.4):
            tested = self.rng.choice([self.fill(self.dialect.aggregates, scope), *names])
            filters.append(f"HAVING {tested} > 1")
        elif keys is None and self.dialect.has_qualify and self.chance(0.1):
            filters.append(f"QUALIFY {self.fill(self.dialect.windows, scope)} < 3")
        if all(kind(it) == "i" for it in names) and self.chance(0.15):
            first = self.rng.choice([names[0], f"-{names[0]}", self.column(scope)])
            positions = ", ".join(str(at + 1) for at in range(len(names)))
            filters.append(f"ORDER BY {first}, {positions} LIMIT 3")
        verb = "SELECT DISTINCT" if self.chance(0.1) else "SELECT"
        return Query(" ".join([verb, ", ".join(items), "FROM", source, *filters]), names)

    def with_star(
        self, scope: Scope, items: list[str], names: tuple[str, ...]
    ) -> tuple[list[str], tuple[str, ...]]:
        table, columns = self.rng.choice(list(scope.tables.items()))
        star = self.fill(self.dialect.stars, Scope({table: columns}))
        if star.startswith("COLUMNS"):
            columns = tuple(it for it in columns if it in ("a", "b"))
        elif "e" in scope.bare or len(scope.tables) > 1:
            star = f"{table}.{star}"
        columns = tuple(it for it in columns if not star.endswith(f"EXCEPT ({it})"))
        own = {name: item for name, item in zip(names, items, strict=True) if name not in columns}
        if replaced := re.search(r"REPLACE .* AS (\w+)\)", star):
            # ClickHouse 26 loses the alias of an item that is only the replaced name.
            own = {name: it for name, it in own.items() if it != f"{replaced[1]} AS {name}"}
        return [star, *own.values()], (*columns, *own)

    def query(self, depth: int) -> Query:
        if self.chance(0.15):
            names = tuple(self.rng.sample(ALIASES, 2))
            left, right = self.select(depth - 1, names), self.select(depth - 1, names[::-1])
            return Query(
                f"({left.sql}) {self.form(self.dialect.set_operators)} ({right.sql})", names
            )
        return self.select(depth)

    def statement(self) -> str:
        ctes = []
        for number in range(self.rng.choice([0, 0, 1, 2])):
            query = self.query(0)
            self.ctes[f"w{number}"] = query.columns
            ctes.append(f"w{number} AS ({query.sql})")
        if self.chance(0.2):
            self.ctes, self.tables = {}, set()
            return self.form(self.dialect.wrappers).format(q=self.select(1, ALIASES[:3]).sql)
        if self.chance(0.08):
            # Each column keeps its own name, and a join's star may repeat one.
            scope = Scope()
            sql = f"SELECT * FROM {self.from_clause(scope, 1)}"
        else:
            sql = self.query(1 if ctes else 2).sql
        # Some engines never look into a CTE that nothing reads.
        if any(
            not re.search(rf"\b{it}\b", sql + "".join(ctes[at + 1 :]))
            for at, it in enumerate(self.ctes)
        ):
            raise DeadEndError
        return f"WITH {', '.join(ctes)} {sql}" if ctes else sql

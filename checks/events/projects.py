"""Seeded projects of DuckDB SQL over a table of events, with JSON payloads and a map."""

import json
from dataclasses import dataclass
from random import Random

LABELS = ("signup", "upgrade", "cancel", "view")
KEYS = ("plan", "country", "device", "device.os", "device.model", "items.sku")
MAP_KEYS = ("source", "medium")
SOURCES = """
create table events (id int, name text, channel text, payload json, tags map(text, text));
create table users (id int, name text, tier text);
"""

Row = tuple[int, str | None, str | None, dict[str, object], dict[str, str]]


@dataclass(frozen=True)
class Table:
    """Each has an integer `id`. A query in brackets is a table too."""

    sql: str
    labels: tuple[str, ...]
    documents: tuple[str, ...] = ()
    maps: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return ("id", *self.labels, *self.documents, *self.maps)


EVENTS = Table("events", ("name", "channel"), ("payload",), ("tags",))
USERS = Table("users", ("name", "tier"))


def event_rows(random: Random) -> list[Row]:
    def label() -> str:
        return random.choice(LABELS)

    def payload() -> dict[str, object]:
        items = [{"sku": label(), "size": label()} for _ in range(random.randrange(3))]
        device = {"os": label(), "model": label()}
        whole = {"plan": label(), "country": label(), "device": device, "items": items}
        return {key: value for key, value in whole.items() if random.random() < 0.9}

    def sometimes() -> str | None:
        return label() if random.random() < 0.9 else None

    return [
        (random.randrange(14), sometimes(), sometimes(), payload(), {k: label() for k in MAP_KEYS})
        for _ in range(24)
    ]


def inserts(events: list[Row]) -> str:
    def text(value: str | None) -> str:
        return "null" if value is None else f"'{value}'"

    values = ", ".join(
        f"({id}, {text(name)}, {text(channel)}, '{json.dumps(payload)}', map {tags!r})"
        for id, name, channel, payload, tags in events
    )
    users = ", ".join(f"({id}, '{LABELS[id % 4]}', '{LABELS[id % 3]}')" for id in range(2, 16))
    return f"insert into users values {users};" + (
        values and f"insert into events values {values};"
    )


class Generator:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.tables = [EVENTS, USERS]
        self.names = 0

    def project(self) -> dict[str, str]:
        """Each model's query, parents first."""
        models = {}
        for number in range(self.random.randint(6, 10)):
            query = self.query(1)
            models[f"m{number}"] = query.sql
            self.tables.append(Table(f"m{number}", query.labels, query.documents, query.maps))
        return models

    def name(self, start: str) -> str:
        self.names += 1
        return f"{start}{self.names}"

    def literal(self) -> str:
        return f"'{self.random.choice(LABELS)}'"

    def table(self, depth: int) -> Table:
        if depth > 0 and self.random.random() < 0.25:
            inner = self.query(depth - 1)
            return Table(f"({inner.sql})", inner.labels, inner.documents, inner.maps)
        return self.random.choice([EVENTS, EVENTS, *self.tables])

    def label(self, table: Table, alias: str) -> str:
        return f"{alias}.{self.random.choice(table.labels)}"

    def document(self, table: Table, alias: str) -> str:
        own, other = (f"{alias}.{self.random.choice(table.documents)}" for _ in range(2))
        forms = [
            f"({own}->'device')",
            f"json_extract({own}, '$.device')",
            f"({own}->'items'->0)",
            f"coalesce({own}->'device', {other})",
            f"case when {self.label(table, alias)} = {self.literal()} then {own} end",
            f"cast(cast({own} as text) as json)",
            f"json_object('device', {own})",
            f"json_merge_patch({own}, {other})",
        ]
        return self.random.choice([own] * 10 + forms)

    def value(self, table: Table, alias: str) -> str:
        """A text, which may be read from a key."""
        label, choice = self.label(table, alias), self.random.choice
        if table.maps and self.random.random() < 0.15:
            own, key = f"{alias}.{choice(table.maps)}", choice(MAP_KEYS)
            return choice(
                [f"{own}['{key}']"] * 4
                + [f"map_extract({own}, '{key}')[1]", f"cardinality({own})::text"]
            )
        if not table.documents or self.random.random() < 0.4:
            return choice(
                [label] * 6
                + [f"coalesce({label}, 'view')", f"replace({label}, 'signup', 'upgrade')"]
            )
        own, key = self.document(table, alias), choice(["plan", "country", "os", "sku"])
        named = [
            f"({own}->>'{key}')",
            f"({own}->>'$.{key}')",
            f"json_extract_string({own}, '$.device.{choice(['os', 'model'])}')",
            f"json_extract_string({own}, '/{key}')",
            f"({own}->'device'->>'os')",
            f"({own}->>'$.items[0].{choice(['sku', 'size'])}')",
            f"({own}->>'$.items[*].sku')[1]",
            f"json_exists({own}, '$.{key}')::text",
            f"({own} is null)::text",
        ]
        whole = [
            f"length({own}::text)::text",
            f"({own}->>replace({label}, 'view', 'plan'))",
            f"json_keys({own})[1]",
            f"({own}->>'$.*')[1]",
            f"({own}->>'device')",
            f"json_extract_string({own}, ['plan', 'country'])[1]",
        ]
        return choice(named * 5 + whole)

    def condition(self, table: Table, alias: str, depth: int = 2) -> str:
        value = (
            self.label(table, alias) if self.random.random() < 0.75 else self.value(table, alias)
        )
        if depth > 0 and self.random.random() < 0.3:
            first, second = (self.condition(table, alias, depth - 1) for _ in range(2))
            return self.random.choice(
                [f"({first} and {second})", f"({first} or {second})", f"not ({first})"]
            )
        if depth > 1 and self.random.random() < 0.12:
            other, inner = self.table(0), self.name("t")
            rows = f"from {other.sql} as {inner} where {self.condition(other, inner, 1)}"
            return self.random.choice(
                [
                    f"{alias}.id in (select {inner}.id {rows})",
                    f"not exists (select 1 {rows} and {inner}.id = {alias}.id)",
                    f"{alias}.id < (select count(*) {rows})",
                ]
            )
        one, two = self.literal(), self.literal()
        rare = [
            f"{value} like 'up%'",
            f"{value} is null",
            f"{value} is distinct from {one}",
            f"{value} > {one}",
            f"{alias}.id % 2 = 0",
        ]
        usual = [
            f"{value} = {one}",
            f"{one} = {value}",
            f"{value} <> {one}",
            f"{value} in ({one}, {two})",
            f"{value} not in ({one}, {two})",
        ]
        return self.random.choice([f"{value} = {one}"] * 6 + usual * 2 + rare)

    def clause(self, word: str, table: Table, alias: str, chance: float = 0.6) -> str:
        return f" {word} {self.condition(table, alias)}" if self.random.random() < chance else ""

    def rows(self, table: Table, alias: str) -> str:
        return f"from {table.sql} as {alias}{self.clause('where', table, alias)}"

    def items(self, table: Table, alias: str, labels: int, documents: int) -> tuple[str, Table]:
        """A name is often one that a parent has for another column."""
        names = self.random.sample(["name", "channel", "tier", "kind"], labels)
        values = [
            f"{self.random.choice([self.value, self.label])(table, alias)} as {it}" for it in names
        ]
        holders = ("payload", "detail")[:documents]
        values += [
            f"{self.document(table, alias) if table.documents else 'null::json'} as {it}"
            for it in holders
        ]
        return ", ".join([f"{alias}.id", *values]), Table("", tuple(names), holders)

    def query(self, depth: int) -> Table:
        shapes = [self.projection] * 4 + [
            self.star,
            self.join,
            self.join,
            self.grouping,
            self.set_operation,
            self.ranking,
            self.unnesting,
        ]
        table, shape = self.table(depth), self.random.choice(shapes)
        if not table.sql.startswith("(") or self.random.random() < 0.5:
            return shape(table, self.name("t"))
        name = self.name("c")
        body = shape(Table(name, table.labels, table.documents, table.maps), self.name("t"))
        return Table(
            f"with {name} as {table.sql} {body.sql}", body.labels, body.documents, body.maps
        )

    def projection(self, table: Table, alias: str) -> Table:
        items, shape = self.items(
            table, alias, self.random.randint(1, 3), self.random.choice([0, 1, 1, 2])
        )
        distinct = "distinct " if self.random.random() < 0.15 else ""
        return Table(
            f"select {distinct}{items} {self.rows(table, alias)}",
            shape.labels,
            shape.documents,
        )

    def star(self, table: Table, alias: str) -> Table:
        sql = f"select * {self.rows(table, alias)}"
        return Table(sql, table.labels, table.documents, table.maps)

    def join(self, table: Table, alias: str) -> Table:
        other, second = self.table(0), self.name("t")
        kind = self.random.choice(
            ["inner", "inner", "left", "left", "right", "full", "semi", "anti"]
        )
        items, shape = self.items(table, alias, 2, self.random.randrange(2))
        on = f"on {alias}.id = {second}.id"
        on += self.clause("and", other, second, 0.4) + self.clause("and", table, alias, 0.2)
        sides = [(table, alias)] if kind in ("semi", "anti") else [(table, alias), (other, second)]
        if "select" in on or self.random.random() < 0.15:
            on = "using (id)"
        last = self.label(*sides[-1])
        where = self.clause("where", *self.random.choice(sides))
        tables = f"{table.sql} as {alias} {kind} join {other.sql} as {second} {on}"
        sql = f"select {items}, {last} as partner from {tables}{where}"
        return Table(sql, (*shape.labels, "partner"), shape.documents)

    def grouping(self, table: Table, alias: str) -> Table:
        key = self.label(table, alias)
        keys = self.random.choice([key, "2", "all", f"rollup ({key})"])
        test = self.random.choice(
            [
                f"{key} = {self.literal()}",
                f"{key} <> {self.literal()}",
                f"{key} is null",
                "count(*) > 1",
            ]
        )
        having = f" having {test}" if self.random.random() < 0.3 else ""
        items = f"count(*)::int as id, {key} as name, max({self.value(table, alias)}) as channel"
        return Table(
            f"select {items} {self.rows(table, alias)} group by {keys}{having}",
            ("name", "channel"),
        )

    def set_operation(self, table: Table, alias: str) -> Table:
        other, second, documents = self.table(0), self.name("t"), self.random.randrange(2)
        (first, shape), (last, _) = (
            self.items(table, alias, 2, documents),
            self.items(other, second, 2, documents),
        )
        operator = self.random.choice(["union all"] * 4 + ["union", "except", "intersect"])
        sides = [
            f"select {first} {self.rows(table, alias)}",
            f"select {last} {self.rows(other, second)}",
        ]
        return Table(f" {operator} ".join(sides), shape.labels, shape.documents)

    def ranking(self, table: Table, alias: str) -> Table:
        """Each row's result depends on others. No tie can change it."""
        label, rows = (
            self.label(table, alias),
            self.rows(table, alias),
        )
        other = self.random.choice([self.label(table, alias), self.value(table, alias)])
        items = f"{label} as name, {other} as channel"
        test = f"rank() over (order by {alias}.id) < 6 and {self.condition(table, alias, 0)}"
        sql = self.random.choice(
            [
                f"select count(*) over ()::int as id, {items} {rows}",
                f"select {alias}.id, {items} {rows} qualify {test}",
                f"select {alias}.id, {items} {rows} order by 1, 2, 3 limit 4",
                f"select distinct on (1) {alias}.id, {items} {rows} order by 1, 2, 3",
            ]
        )
        return Table(sql, ("name", "channel"))

    def unnesting(self, table: Table, alias: str) -> Table:
        if not table.documents:
            return self.star(table, alias)
        own, inner = f"{alias}.{self.random.choice(table.documents)}", self.name("t")
        elements = self.random.choice(
            [
                f"json_each({own}, '$.items') as {inner}",
                f"json_each({own}) as {inner}",
                f"unnest(cast({own}->'$.items[*]' as json[])) as {inner}(value)",
            ]
        )
        key, where = self.random.choice(["sku", "size", "os"]), self.clause("where", table, alias)
        items = f"{alias}.id, {self.label(table, alias)} as name, {inner}.value->>'{key}' as x"
        return Table(
            f"select {items} from {table.sql} as {alias}, {elements}{where}", ("name", "x")
        )

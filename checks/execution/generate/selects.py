"""Random SELECT blocks."""

import re
from dataclasses import dataclass, field, replace

from checks.execution.generate.expressions import INT, INTS, LIST_OF, NEST, PAIR, PAIRS, TEXT
from checks.execution.generate.model import (
    FIELDS,
    Column,
    Query,
    Ref,
    Scope,
    Shape,
    Source,
    spellings,
)
from checks.execution.generate.sources import Sources, integers

SHAPES = [INT] * 8 + [PAIR] * 3 + [TEXT, NEST, INTS, PAIRS]


@dataclass
class Block:
    source: Source
    scope: Scope
    """What WHERE sees of the tables."""
    items: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    row_aliases: list[str] = field(default_factory=list)
    """The aliases that need no aggregate or window."""
    group_keys: list[str] = field(default_factory=list)
    unnests: bool = False

    @property
    def has_star(self) -> bool:
        return any(re.search(r"\*(?!\))|COLUMNS|^unnest", item) for item in self.items)


class Selects(Sources):
    def select(self, outer: Scope, shapes: list[Shape] | None) -> Query:
        source = self.source(outer)
        block = Block(source, Scope.of(source, outer))
        grouping, scope = "", block.scope
        is_grouped = self.choose.chance(0.25)
        if is_grouped:
            grouping, scope, shapes = self.group(block, shapes)
        window = ""
        if self.choose.chance(0.12) and grouping != " GROUP BY ALL":
            name = self.fresh("win")
            window = f" WINDOW {name} AS ({self.window_spec(scope, [])})"
            scope = replace(scope, window_name=name)
        scope = replace(scope, windows=grouping != " GROUP BY ALL")
        if shapes is None:
            for _ in range(self.choose.pick([1, 2, 3, 3])):
                self.free_item(block, scope, is_grouped)
        for shape in shapes or []:
            self.item(block, scope, shape)

        late = replace(scope, aliases=block.aliases)
        rest = self.filter("where", 0.3, replace(block.scope, aliases=block.row_aliases))
        rest += grouping
        rest += self.filter("having", 0.4 * is_grouped, late.plain())
        rest += window + self.qualify(late)
        distinct, order = self.distinct_and_order(block, late)
        items = f"SELECT {distinct}{', '.join(block.items)}"
        if self.choose.chance(0.1):
            items = "" if items == "SELECT *" else f" {items}"
            return Query(
                self.use("from first", f"FROM {source.sql}{items}{rest}{order}"), block.columns
            )
        return Query(f"{items} FROM {source.sql}{rest}{order}", block.columns)

    def filter(self, clause: str, share: float, scope: Scope) -> str:
        if not self.choose.chance(share):
            return ""
        self.clause = clause
        return self.use(clause, f" {clause.upper()} {self.predicate(scope)}")

    def qualify(self, scope: Scope) -> str:
        if not self.choose.chance(0.1 * scope.windows):
            return ""
        self.clause = "qualify"
        with self.choose.branch("qualify"):
            test = f"{self.window(INT, scope)} <= {self.value(INT, scope, 0)} + 1"
        return self.use("qualify", f" QUALIFY {test}")

    def add(self, block: Block, sql: str, shape: Shape, *, is_per_row: bool) -> str:
        """Adds an output under a new name, or under that of an integer column."""
        taken = {name for name, _ in block.columns}
        # DuckDB matches the select list to GROUP BY by spelling. Without the column, an alias named
        # like a key could be used before it is defined, which works nowhere else.
        taken.update(block.group_keys)
        shadowed = [name for name in integers(block.source.star) if name not in taken]
        if shape is INT and shadowed and self.choose.chance(0.25):
            name = self.use("shadowing alias", self.choose.pick(shadowed))
        else:
            name = self.fresh("o")
        block.items.append(f"{sql} AS {name}")
        block.columns.append((name, shape))
        # DuckDB refuses to repeat a subquery through its alias.
        if shape is INT and not re.search(r"\b(FROM \(|FROM \w+ AS|SELECT|OVER|unnest)\b", sql):
            block.aliases.append(name)
            if is_per_row:
                block.row_aliases.append(name)
        return name

    def item(self, block: Block, scope: Scope, shape: Shape) -> None:
        self.clause = "select"
        scope = replace(scope, aliases=list(block.aliases))
        if shape in LIST_OF and not scope.ungrouped and self.choose.chance(0.05):
            items = self.value(LIST_OF[shape], scope.plain(), 1)
            sql, block.unnests = self.use("unnest in select", f"unnest({items})"), True
        elif scope.window_name and self.choose.chance(0.5):
            sql = self.window(shape, scope)
        else:
            sql = self.value(shape, scope)
        if re.fullmatch(r"[a-z][\w.]*", sql) and self.choose.chance(0.6):
            block.items.append(sql)
            block.columns.append((sql.rpartition(".")[2], shape))
        else:
            self.add(block, sql, shape, is_per_row=not scope.ungrouped)

    def free_item(self, block: Block, scope: Scope, is_grouped: bool) -> None:
        structs = [ref for ref in block.scope.refs if ref.shape in FIELDS and "." not in ref.sql]
        per_row = not is_grouped
        with self.choose.branch("item"):
            self.choose.one_of(
                (10, lambda: self.item(block, scope, self.choose.pick(SHAPES))),
                (2.2 * per_row, lambda: self.star(block)),
                (0.6 * (per_row and bool(structs)), lambda: self.struct_star(block, structs)),
                (
                    0.6 * (per_row and bool(integers(block.source.star))),
                    lambda: self.columns(block),
                ),
                (0.3 * per_row, lambda: self.row(block)),
                (0.5 * (self.nesting == 1), lambda: self.unnamed(block, scope)),
            )

    def row(self, block: Block) -> None:
        alias = self.use("whole row", self.choose.pick(list(block.source.ranges)))
        self.add(block, alias, Shape.OTHER, is_per_row=True)

    def unnamed(self, block: Block, scope: Scope) -> None:
        """DuckDB names it by printing it."""
        forms = ["<INT> + <INT>", "abs(<INT>)", "coalesce(<INT>, 0)", "<INT> IS NULL", "-<INT>"]
        sql = self.fill(self.choose.pick(forms), scope, 0)
        block.items.append(self.use("unnamed output", sql))
        block.columns.append((self.fresh("unnamed"), Shape.OTHER))

    def star(self, block: Block) -> None:
        if self.choose.chance(0.4):
            alias = self.choose.pick(list(block.source.ranges))
            sql, columns = self.use("qualified star", f"{alias}.*"), block.source.ranges[alias]
        else:
            sql, columns = self.use("star", "*"), block.source.star
        names = [name for name, _ in columns]
        once = [name for name in names if names.count(name) == 1]
        if once and len(names) > 2 and self.choose.chance(0.4):
            gone = self.choose.some(once, 2)
            sql += self.use("exclude", f" EXCLUDE ({', '.join(gone)})")
            columns = [column for column in columns if column[0] not in gone]
        free = integers(columns)
        if free and self.choose.chance(0.3):
            name = self.choose.pick(free)
            free.remove(name)
            sql += self.use("replace", f" REPLACE ({self.value(INT, block.scope, 1)} AS {name})")
        if free and self.choose.chance(0.25):
            old, new = self.choose.pick(free), self.fresh("o")
            sql += self.use("rename", f" RENAME ({old} AS {new})")
            columns = [(new if name == old else name, shape) for name, shape in columns]
        block.items.append(sql)
        block.columns += columns

    def struct_star(self, block: Block, structs: list[Ref]) -> None:
        struct = self.choose.pick(structs)
        block.items.append(
            self.use("struct star", self.choose.pick(["{}.*", "unnest({})"]).format(struct.sql))
        )
        block.columns += FIELDS[struct.shape]

    def columns(self, block: Block) -> None:
        wanted = self.choose.some(integers(block.source.star), 3)
        names = [name for name, _ in block.source.star if name in wanted]
        pattern = f"COLUMNS('^({'|'.join(names)})$')"
        listed = f"COLUMNS([{', '.join(map(repr, names))}])"
        sql, names = self.choose.pick(
            [
                (pattern, names),
                (listed, names),
                (f'{pattern} + 1 AS "\\1_up"', [f"{name}_up" for name in names]),
                (f"greatest(*{pattern}) AS most", ["most"]),
            ]
        )
        block.items.append(self.use("columns()", sql))
        block.columns += [(name, INT) for name in names]

    def group(
        self, block: Block, shapes: list[Shape] | None
    ) -> tuple[str, Scope, list[Shape] | None]:
        """Selects some keys. Gives the clause, the scope after it and the shapes still wanted."""
        options = list(dict.fromkeys(spellings(block.scope.refs, INT)))
        keys = self.choose.some(options, 2) if options and not self.choose.chance(0.15) else []
        block.group_keys = keys
        selected: list[str] = []
        for key in keys:
            if (shapes is None or shapes[:1] == [INT]) and not self.choose.chance(0.25):
                selected.append(self.add(block, key, INT, is_per_row=True))
                shapes = shapes and shapes[1:]
            else:
                break
        # An aggregate of outer columns alone would belong to the outer query.
        scope = Scope([Ref(key, INT) for key in keys], ungrouped=replace(block.scope, outer=[]))
        if not keys:
            return " GROUP BY ()", scope, shapes
        listed, all_selected = ", ".join(keys), len(selected) == len(keys)
        ordinals = ", ".join(str(number + 1) for number in range(len(keys)))
        forms = [
            (3, "group by", listed),
            (2 * all_selected, "group by ordinal", ordinals),
            (2 * all_selected, "alias in group by", ", ".join(selected)),
            (2 * all_selected, "group by all", "ALL"),
            (0.7, "grouping sets", f"GROUPING SETS (({listed}), ({keys[0]}), ())"),
            (0.5, "rollup", f"ROLLUP ({listed})"),
            (0.5, "cube", f"CUBE ({listed})"),
        ]
        _, construct, sql = forms[self.choose.draw([weight for weight, _, _ in forms])]
        return self.use(construct, f" GROUP BY {sql}"), scope, shapes

    def distinct_and_order(self, block: Block, scope: Scope) -> tuple[str, str]:
        self.clause = "order by"
        scope = scope.plain()
        # Rows that tie on a key are one row; those that tie on every output look the same.
        ordinals = [str(number + 1) for number in range(len(block.columns))]
        row_key = None if block.unnests else scope.key
        tie_break = ", ".join(row_key or ordinals)

        def first_key() -> str:
            # DuckDB lets an ordinal past the select list count an earlier sort key, by accident.
            # Removing a column from under a star would run into that.
            if block.has_star and not row_key:
                return self.choose.pick(ordinals)
            return self.sort_key(scope)

        def limited() -> tuple[str, str]:
            limit = self.choose.pick(["LIMIT 4", "LIMIT 3 OFFSET 1"])
            order = f" ORDER BY {first_key()}, {tie_break} {limit}"
            return "", self.use("order by with limit", order)

        def distinct_on() -> tuple[str, str]:
            key = first_key().removesuffix(" DESC")
            order = f" ORDER BY {key}, {first_key()}, {tie_break}"
            return self.use("distinct on", f"DISTINCT ON ({key}) "), order

        with self.choose.branch("order"):
            return self.choose.one_of(
                (14, lambda: ("", "")),
                (1, lambda: (self.use("distinct", "DISTINCT "), "")),
                (1.2, lambda: ("", self.use("order by", f" ORDER BY {self.sort_key(scope)}"))),
                (1.5, limited),
                (0.8, distinct_on),
            )

    def single_value(self, outer: Scope, shape: Shape) -> str:
        clause = self.clause
        self.nesting += 1
        source = self.choose.one_of(
            (4, lambda: self.source(outer)), (1, lambda: self.elements(outer))
        )
        scope = Scope.of(source, outer)
        where = self.filter("where", 0.7, scope)
        if self.choose.chance(0.3):
            value = self.value(shape, scope, 1)
            order = f" ORDER BY {self.sort_key(scope)}, {', '.join(scope.key or ['1'])} LIMIT 1"
        else:
            value, order = self.aggregate(shape, Scope(ungrouped=replace(scope, outer=[])), 1), ""
        self.nesting -= 1
        self.clause = clause
        return f"SELECT {value} FROM {source.sql}{where}{order}"

    def elements(self, outer: Scope) -> Source:
        """A list of the outer query, as the only table of a subquery."""
        shape = self.choose.pick([INT, PAIR])
        items = self.value(LIST_OF[shape], Scope(outer.refs, outer.outer, subqueries=False), 1)
        alias, name = self.fresh("t"), self.fresh("m")
        sql = self.use("unnest in from", f"unnest({items}) AS {alias}({name})")
        return Source(sql, {alias: [(name, shape)]}, [(name, shape)])

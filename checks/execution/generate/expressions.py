"""Random expressions of a given shape.

No result may depend on the order of rows, so whatever picks among rows sorts them without ties.
"""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import replace

from checks.execution.generate.choices import Choices
from checks.execution.generate.model import FIELDS, Column, Query, Ref, Scope, Shape, spellings

INT, TEXT, PAIR, NEST, INTS, PAIRS = (
    Shape.INT,
    Shape.TEXT,
    Shape.PAIR,
    Shape.NEST,
    Shape.INTS,
    Shape.PAIRS,
)
ELEMENT = {INTS: INT, PAIRS: PAIR}
LIST_OF = {INT: INTS, PAIR: PAIRS}

# A query stops nesting when its depth and its tables add up to this, which bounds its time.
MOST_SIZE = 4


class Expressions(ABC):
    def __init__(self, choices: Choices) -> None:
        self.choose = choices
        self.constructs: set[str] = set()
        self.reads: Counter[str] = Counter()
        """How often each table and CTE is read."""
        self.ctes: dict[str, list[Column]] = {}
        self.names: Counter[str] = Counter()
        self.nesting = 0
        self.clause = "select"

    @abstractmethod
    def query(self, outer: Scope, shapes: list[Shape] | None = None) -> Query: ...

    @abstractmethod
    def single_value(self, outer: Scope, shape: Shape) -> str:
        """A query with one column and at most one row."""

    def use(self, construct: str, sql: str = "") -> str:
        self.constructs.add(construct)
        return sql

    def fresh(self, prefix: str) -> str:
        self.names[prefix] += 1
        return f"{prefix}{self.names[prefix]}"

    def can_nest(self) -> bool:
        return self.nesting < 3 and self.reads.total() + self.nesting < MOST_SIZE

    def value(self, shape: Shape, scope: Scope, depth: int = 2) -> str:
        with self.choose.branch(shape.name):
            if depth <= 0:
                return self.leaf(shape, scope)
            depth -= 1
            return self.choose.one_of(
                (6, lambda: self.leaf(shape, scope)),
                (4, lambda: self.computed(shape, scope, depth)),
                (0.8, lambda: self.conditional(shape, scope, depth)),
                (6 * bool(scope.ungrouped), lambda: self.aggregate(shape, scope, depth)),
                (1.2 * scope.windows, lambda: self.window(shape, scope)),
                (
                    0.6 * (scope.subqueries and self.can_nest()),
                    lambda: self.use("scalar subquery", f"({self.single_value(scope, shape)})"),
                ),
            )

    def leaf(self, shape: Shape, scope: Scope) -> str:
        local, outer = spellings(scope.refs, shape), spellings(scope.outer, shape)
        aliases = scope.aliases if shape is INT else []
        return self.choose.one_of(
            (10 * bool(local), lambda: self.choose.pick(local)),
            (3 * bool(outer), lambda: self.use("correlated subquery", self.choose.pick(outer))),
            (4 * bool(aliases), lambda: self.alias(aliases)),
            (0.3, lambda: self.built(shape, scope, 0)),
        )

    def alias(self, aliases: list[str]) -> str:
        return self.use(f"alias in {self.clause}", self.choose.pick(aliases))

    def built(self, shape: Shape, scope: Scope, depth: int) -> str:
        if shape in FIELDS:
            self.use("struct built")
            members = [(name, self.value(of, scope, depth)) for name, of in FIELDS[shape]]
            if self.choose.chance(0.3):
                return f"struct_pack({', '.join(f'{name} := {sql}' for name, sql in members)})"
            return "{" + ", ".join(f"'{name}': {sql}" for name, sql in members) + "}"
        if shape in ELEMENT:
            count = self.choose.pick([1, 2])
            return f"[{', '.join(self.value(ELEMENT[shape], scope, depth) for _ in range(count))}]"
        return self.choose.pick(["1", "2", "3"] if shape is INT else ["'p'", "'q'"])

    def fill(self, template: str, scope: Scope, depth: int) -> str:
        """Puts a value in place of each `<SHAPE>`."""
        text, *slots = template.split("<")
        for slot in slots:
            name, rest = slot.split(">", 1)
            text += self.value(Shape[name], scope, depth) + rest
        return text

    def computed(self, shape: Shape, scope: Scope, depth: int) -> str:
        def among(*templates: str) -> str:
            return self.fill(self.choose.pick(templates), scope, depth)

        if shape is INT:
            return self.choose.one_of(
                (3, lambda: among("(<INT> + <INT>)", "(<INT> - <INT>)", "abs(<INT>)")),
                (1, lambda: among("greatest(<INT>, <INT>)", "nullif(<INT>, <INT>)")),
                (0.5, lambda: among("length(<TEXT>)", "CAST(<INT> AS BIGINT)")),
                (
                    1.5,
                    lambda: among("len(<INTS>)", "(<INTS>)[1]", "len(<PAIRS>)", "(<INTS>)[<INT>]"),
                ),
                (3, lambda: self.narrowed(scope, depth)),
                (0.8 * bool(scope.rows), lambda: self.whole_row(scope)),
            )
        if shape is TEXT:
            return among("CAST(<INT> AS VARCHAR)", "(<TEXT> || <TEXT>)", "CAST(<PAIR> AS VARCHAR)")
        if shape is PAIR:
            return self.choose.one_of(
                (3, lambda: self.built(shape, scope, depth)),
                (1.5, lambda: self.struct_cast(scope, depth)),
                (1.5, lambda: among("(<NEST>).p", "(<PAIRS>)[1]", "(<PAIRS>)[<INT>]")),
                (0.5, lambda: among("struct_insert({'x': <INT>}, y := <INT>)")),
                (0.5, lambda: among("struct_update(<PAIR>, y := <INT>)")),
            )
        if shape is NEST:
            return self.built(shape, scope, depth)
        slot = f"<{shape.name}>"
        return self.choose.one_of(
            (1, lambda: self.built(shape, scope, depth)),
            (4, lambda: self.mapped(shape, scope, depth)),
            (
                1,
                lambda: among(
                    f"list_concat({slot}, {slot})", f"list_sort({slot})", f"({slot})[:2]"
                ),
            ),
        )

    def narrowed(self, scope: Scope, depth: int) -> str:
        forms = ["(<PAIR>).x", "(<PAIR>).y", "(<PAIR>)['y']", "struct_extract(<PAIR>, 'x')"]
        template = self.choose.pick([*forms, "(<NEST>).z", "(<NEST>).p.y", "(<PAIRS>)[1].x"])
        return self.use("struct narrowed", self.fill(template, scope, depth + 1))

    def struct_cast(self, scope: Scope, depth: int) -> str:
        # A named struct is cast by name, and an unnamed one by position.
        inner = self.choose.pick(["<PAIR>", "{'y': <INT>, 'x': <INT>}", "row(<INT>, <INT>)"])
        return self.use("struct cast", f"CAST({self.fill(inner, scope, depth)} AS {PAIR.value})")

    def whole_row(self, scope: Scope) -> str:
        alias = self.choose.pick(list(scope.rows))
        fields = [f"({alias}).{name}" for name, shape in scope.rows[alias] if shape is INT]
        return self.use("whole row", self.choose.pick([f"(hash({alias}) % 5)::INTEGER", *fields]))

    def mapped(self, shape: Shape, scope: Scope, depth: int) -> str:
        given = self.choose.pick([shape, INTS, PAIRS])
        items = self.value(given, scope, depth)
        # `a` and `k` hide columns.
        name = self.choose.pick(["e", "a", "k"]) if given is INTS else "item"
        inner = scope.in_lambda(Ref(name, ELEMENT[given]))
        if given is shape and self.choose.chance(0.3):
            test = self.predicate(inner, 0)
            return self.use("lambda", f"list_filter({items}, lambda {name}: {test})")
        body = self.value(ELEMENT[shape], inner, 1)
        if self.choose.chance(0.5):
            test = f" IF {self.predicate(inner, 0)}" if self.choose.chance(0.5) else ""
            return self.use("comprehension", f"[{body} FOR {name} IN {items}{test}]")
        return self.use("lambda", f"list_transform({items}, lambda {name}: {body})")

    def conditional(self, shape: Shape, scope: Scope, depth: int) -> str:
        first, second = (self.value(shape, scope, depth) for _ in range(2))

        def case(head: str) -> str:
            return self.use("case", f"CASE {head} THEN {first} ELSE {second} END")

        return self.choose.one_of(
            (1, lambda: f"coalesce({first}, {second})"),
            (2, lambda: case(f"WHEN {self.predicate(scope, depth)}")),
            (1, lambda: case(self.fill("<INT> WHEN <INT>", scope, 0))),
            (1, lambda: f"if({self.predicate(scope, depth)}, {first}, {second})"),
        )

    def aggregate(self, shape: Shape, scope: Scope, depth: int) -> str:
        inner = scope.ungrouped
        assert inner is not None
        argument = self.value(ELEMENT.get(shape, shape), inner, depth)
        if shape in ELEMENT or self.choose.chance(0.2):
            function = "list" if shape in ELEMENT else self.choose.pick(["first", "last"])
            # Rows that tie have the same value.
            order = ", ".join([self.sort_key(inner), *(inner.key or [f"[{argument}]"])])
            call = self.use("aggregate order by", f"{function}({argument} ORDER BY {order})")
        else:
            forms = ["max({})", "min({})"]
            if shape is INT:
                forms += [
                    "sum({})::BIGINT",
                    "count({})",
                    "count(DISTINCT {})",
                    "count(*) + max({})",
                ]
            call = self.choose.pick(forms).format(argument)
        if call.endswith(")") and self.choose.chance(0.25):
            call += self.use("aggregate filter", f" FILTER (WHERE {self.predicate(inner, 0)})")
        return f"({call})" if call.startswith("count(*)") else call

    def sort_key(self, scope: Scope) -> str:
        key = self.value(INT, replace(scope, subqueries=False), 1)
        # A bare number would be an ordinal.
        return (f"({key} + 0)" if key.isdigit() else key) + self.choose.pick(["", " DESC"])

    def window_spec(self, scope: Scope, tie_break: list[str]) -> str:
        scope = scope.plain()
        clauses = [f"PARTITION BY {self.value(INT, scope, 0)}"] if self.choose.chance(0.7) else []
        if tie_break or self.choose.chance(0.6):
            clauses.append(f"ORDER BY {', '.join([self.sort_key(scope), *tie_break])}")
        return " ".join(clauses)

    def window(self, shape: Shape, scope: Scope) -> str:
        self.use("window")
        # These give the same for rows that tie.
        forms, tie_break = [f"max(<{shape.name}>)", f"min(<{shape.name}>)"], []
        if shape is INT:
            forms += ["rank()", "dense_rank()", "count(<INT>)", "count(*)"]
        if scope.window_name and self.choose.chance(0.7):
            over = self.use("named window", scope.window_name)
        else:
            if scope.key and self.choose.chance(0.5):
                forms = [f"lag(<{shape.name}>)", f"first_value(<{shape.name}>)"]
                forms += ["row_number()", "lead(<INT>, 1, <INT>)"] if shape is INT else []
                tie_break = scope.key
            over = f"({self.window_spec(scope, tie_break)})"
        return f"{self.fill(self.choose.pick(forms), scope.plain(), 1)} OVER {over}"

    def predicate(self, scope: Scope, depth: int = 1) -> str:
        """Most hold for most rows, so that nested filters leave some."""

        def compared() -> str:
            left, right = self.value(INT, scope, depth), self.value(INT, scope, 0)
            operator = self.choose.pick(["<=", ">=", "<>", "IS DISTINCT FROM"])
            return f"({left} {operator} {'2' if left == right else right})"

        def tested() -> str:
            forms = ["(<INT> IS NOT NULL)", "(<INT> IN (0, 1, <INT>))", "(<INT> BETWEEN 1 AND 4)"]
            forms += ["(<TEXT> != 'rr')", "(<PAIR> IS NOT NULL)", "(<PAIR> != <PAIR>)"]
            return self.fill(self.choose.pick([*forms, "list_contains(<INTS>, <INT>)"]), scope, 0)

        def combined() -> str:
            left, right = (self.predicate(scope, depth - 1) for _ in range(2))
            return f"({left} {self.choose.pick(['OR', 'AND', 'OR NOT'])} {right})"

        with self.choose.branch("predicate"):
            nests = depth > 0 and scope.subqueries and self.can_nest()
            return self.choose.one_of(
                (5, compared),
                (2, tested),
                (1 * (depth > 0), combined),
                (2.5 * nests, lambda: self.subquery_test(scope)),
            )

    def subquery_test(self, scope: Scope) -> str:
        if self.choose.chance(0.4):
            return self.use("exists", f"EXISTS ({self.query(scope).sql})")
        construct, operator = self.choose.pick(
            [("in subquery", "IN"), ("in subquery", "NOT IN"), ("quantified subquery", ">= ANY")]
        )
        tested = self.value(INT, scope, 0)
        return self.use(construct, f"({tested} {operator} ({self.query(scope, [INT]).sql}))")

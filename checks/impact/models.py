"""A small warehouse, in which a change has effects that only name binding can tell."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Model:
    name: str
    parents: tuple[str, ...]
    sql: str


# Columns and rows. No two columns hold the same values, so that a mix-up shows in the data.
SOURCES = {
    "north": ("id int, amount int, note text", "(1, 10, 'a'), (2, 20, 'b'), (2, 25, 'b')"),
    "south": ("key int, total int, memo text", "(3, 30, 'c'), (4, 40, 'd')"),
    "shops": ("id int, city text, size int", "(1, 'x', 20), (2, 'y', 7), (5, 'z', 10)"),
    "staff": ("id int, city text, grade int", "(1, 'x', 3), (2, 'x', 4), (9, 'z', 5)"),
}

MODELS = (
    # Positional unions over stars.
    Model("north_copy", ("north",), "select * from north"),
    Model("both_sides", ("north", "south"), "select * from north union all select * from south"),
    Model(
        "same_twice",
        ("north", "north_copy"),
        "select * from north union all select * from north_copy",
    ),
    Model("star_and_list", ("north",), "select 0 as a, 0 as b, 'n' as c union select * from north"),
    Model(
        "in_cte",
        ("north", "south"),
        "with u as (select * from south except select * from north) select key from u",
    ),
    Model("north_turned", ("north",), "select id, amount, note from north"),
    Model("under_union", ("both_sides",), "select sum(amount) as amount from both_sides"),
    Model("by_position", ("south",), "select p, q from south as s (p, q)"),
    Model("by_number", ("shops",), "select * from shops order by 2 desc limit 1"),
    # Both sides lose the column, and at different places.
    Model(
        "shifted",
        ("shops",),
        "select s.*, 0 as n, 'p' as t, 0 as m from shops as s "
        "union all select 0, 'q', 0, s.* from shops as s",
    ),
    # USING and NATURAL.
    Model("using_key", ("north", "shops"), "select amount, size from north join shops using (id)"),
    Model("using_star", ("north", "shops"), "select * from north full join shops using (id)"),
    Model("naturally", ("shops", "staff"), "select size, grade from shops natural join staff"),
    Model("natural_star", ("shops", "staff"), "select * from shops natural left join staff"),
    Model("under_natural", ("naturally",), "select count(*) as pairs from naturally"),
    # A name that becomes ambiguous, or is given twice.
    Model("bare_names", ("south", "shops"), "select total, size from south cross join shops"),
    Model("two_stars", ("south", "staff"), "select * from south cross join staff"),
    Model(
        "twice_in_cte",
        ("south", "staff"),
        "with j as (select * from south cross join staff) select total from j",
    ),
    # A name that rebinds, to an outer scope or from one.
    Model(
        "correlated",
        ("shops", "staff"),
        "select size from shops where exists (select 1 from staff where city = 'y')",
    ),
    Model(
        "scalar",
        ("shops", "staff"),
        "select size, (select id from staff where grade = 5) as top from shops",
    ),
    Model(
        "captured",
        ("shops", "south"),
        "select city from shops where exists (select 1 from south where size = 20)",
    ),
    Model("to_alias", ("staff",), "select grade / 2 as id, 1 as one from staff group by id, grade"),
    # Whole rows, and code that has no effect.
    Model("as_json", ("south",), "select to_jsonb(s) as document from south as s"),
    Model(
        "distinct_rows", ("north",), "select count(*) as n from (select distinct * from north) d"
    ),
    Model("dead_code", ("staff",), "with unused as (select grade from staff) select 1 as one"),
)

# Each is a name that some query has, so that taking it can collide or capture.
NEW_NAMES = ("fresh", "size", "total", "id")

# For each kind of case, a change and a model on which PostgreSQL must show that effect.
WITNESSES = {
    "a union of stars that no longer lines up": ("north.note", None, "both_sides", "breaks"),
    "a union whose sides change alike": ("north.note", None, "same_twice", "reshaped"),
    "a union whose sides shift against each other": ("shops.size", None, "shifted", "breaks"),
    "a USING key": ("shops.id", "fresh", "using_key", "breaks"),
    "a NATURAL key": ("staff.city", None, "naturally", "data"),
    "a NATURAL key that is gained": ("staff.grade", "size", "natural_star", "reshaped"),
    "a name that becomes ambiguous": ("shops.city", "total", "bare_names", "breaks"),
    "a name that rebinds outwards": ("staff.city", None, "correlated", "data"),
    "a value that rebinds outwards": ("staff.id", "fresh", "scalar", "data"),
    "a name that is captured": ("south.key", "size", "captured", "data"),
}

"""The constructs that a run must generate."""

CONSTRUCTS = (
    *("inner join", "left join", "right join", "full join", "cross join", "comma join"),
    *("semi join", "anti join", "asof join", "positional join", "lateral join"),
    *("using", "natural join", "derived table", "alias column list", "from first", "values"),
    *("cte", "reused cte", "unused cte", "recursive cte"),
    *("union", "union all", "intersect", "intersect all", "except", "except all"),
    *("union by name", "union all by name"),
    *("scalar subquery", "correlated subquery", "exists", "in subquery", "quantified subquery"),
    *("star", "qualified star", "struct star", "exclude", "replace", "rename", "columns()"),
    *("shadowing alias", "alias in select", "alias in where", "alias in group by"),
    *("alias in having", "alias in qualify", "alias in order by", "unnamed output"),
    *("where", "group by", "group by ordinal", "group by all", "grouping sets", "rollup", "cube"),
    *("having", "qualify", "window", "named window", "aggregate filter", "aggregate order by"),
    *("distinct", "distinct on", "order by", "order by with limit", "case"),
    *("struct built", "struct cast", "struct unioned", "struct narrowed", "whole row"),
    *("unnest in from", "unnest in select", "lambda", "comprehension"),
    *("pivot", "pivot statement", "unpivot", "unpivot statement"),
)

let
    Schema = Text.Combine(List.Transform({"s"}, each Text.Lower(_)), "."),
    Source = Snowflake.Databases("h", "w"){[Name = "db", Kind = "Database"]}[Data],
    Rows = Value.NativeQuery(Source, "select a, b#(lf)from " & Schema & ".orders where a > " & Text.From(Start), null, [EnableFolding = true])
in
    Table.RenameColumns(Table.Pivot(Rows, {"x"}, "a", "b", List.Sum), {{"x", "a"}}, MissingField.Ignore)

let
    // Rows of last year
    Twice = (x as number, optional y as nullable text) as number => x * 2,
    Kept = Table.SelectRows(Orders, each [a] > -1.5 and not ([b] is null)),
    #"Added one" = Table.AddColumn(Kept, "c", each if [a] = 1 then Twice([b]) else try [amount]? otherwise 0, type number),
    Joined = Table.NestedJoin(#"Added one", {"a"}, Orders[[a], [loan_id]], {"a"}, "n", JoinKind.LeftOuter),
    Wide = Table.ExpandTableColumn(Joined, "n", {"loan_id"}, {"b"}),
    Sums = Table.Group(Wide & Orders, {"a"}, {{"b", each List.Sum([b]), type table [x = text]}})
in
    Table.UnpivotOtherColumns(Sums, {"a"}, "k", "[b]") meta [Note = "a ""b"" #(lf)"]

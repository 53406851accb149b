use serde_json::json;

use super::*;

const REPORT: &str = "dashboard.power_bi.sales";
const TABLE: &str = "view.power_bi.orders";
const SHARED: &str = r#"expression Server = Sql.Database("secret.example.com", Database)

expression Database = "db" meta [IsParameterQuery = true]

expression Raw = Server{[Schema = "shop", Item = "orders"]}[Data]

expression People = Server{[Schema = "shop", Item = "users"]}[Data]
"#;

fn field(kind: &str, source: Value, name: &str) -> Value {
    json!({kind: {"Expression": {"SourceRef": source}, "Property": name}})
}

/// The report shows the measure `M`, which sums the column `X`.
fn project(query: &str, more: &str) -> Vec<(&'static str, String)> {
    let table = format!(
        "table Orders\n\tmeasure M = SUM([X])\n\n\tcolumn X\n\t\tsourceColumn: x\n{more}\n\tpartition P = m\n\t\tsource = {}\n",
        query.replace('\n', " ")
    );
    let visual = json!({"visual": {"visualType": "card", "query": field("Measure", json!({"Entity": "Orders"}), "M")}});
    vec![
        ("S.SemanticModel/definition/expressions.tmdl", SHARED.into()),
        ("S.SemanticModel/definition/tables/Orders.tmdl", table),
        (
            "Sales.Report/definition.pbir",
            json!({"datasetReference": {"byPath": {"path": "../S.SemanticModel"}}}).to_string(),
        ),
        ("Sales.Report/definition/pages/p/page.json", json!({"displayName": "Page"}).to_string()),
        ("Sales.Report/definition/pages/p/visuals/v/visual.json", visual.to_string()),
    ]
}

#[test]
fn each_step_leads_to_its_columns_and_fails_without_those_that_it_names() {
    for (query, feeds, needs) in [
        (
            r#"Table.RenameColumns(Table.RemoveColumns(Raw, "note"), {{"amount", "x"}})"#,
            "amount",
            "amount note",
        ),
        (
            r#"Table.RenameColumns(Table.RemoveColumns(Raw, "note", MissingField.Ignore), {"amount", "x"})"#,
            "amount",
            "amount",
        ),
        (
            r#"let f = (v) => v * 2, t = Table.SelectRows(Raw, each [status] = "a") in Table.AddColumn(t, "x", each f([amount]))"#,
            "amount",
            "amount status",
        ),
        (
            r#"Table.Group(Table.TransformColumnTypes(Raw, {{"day", type date}}), {"status"}, {{"x", each List.Sum([amount])}})"#,
            "amount",
            "amount status day",
        ),
        (
            r#"Table.ExpandTableColumn(Table.NestedJoin(Raw, {"user_id"}, People, {"id"}, "u"), "u", {"name"}, {"x"})"#,
            "users.name",
            "user_id users.id users.name",
        ),
        (
            r#"Table.Combine({Table.RenameColumns(Raw, {"note", "x"}), Table.RenameColumns(People, {"name", "x"})})"#,
            "note users.name",
            "note users.name",
        ),
        (
            r#"Table.UnpivotOtherColumns(Raw[[id], [amount], [day]], {"id"}, "k", "x")"#,
            "amount day",
            "id amount day",
        ),
        (
            r##"Value.NativeQuery(Server, "select amount as x#(lf)from shop." & (if Database = "db" then "orders" else "no") & " where id > " & Text.From(Start))"##,
            "amount",
            "id amount",
        ),
    ] {
        let workspace = ingested(&project(query, ""));
        assert_eq!(
            (&*feeding(&workspace, REPORT), &*with_effect(&workspace, "breaks", TABLE)),
            (feeds, needs),
            "{query}"
        );
        assert_eq!(reasons(&workspace, "unknown"), [""; 0], "{query}");
    }
}

#[test]
fn an_import_breaks_without_a_column_that_feeds_no_report() {
    let workspace = ingested(&project(
        r#"Table.RenameColumns(Raw, {"amount", "x"})"#,
        "\tcolumn Note\n\t\tsourceColumn: note",
    ));
    assert_eq!(feeding(&workspace, REPORT), "amount");
    assert_eq!(with_effect(&workspace, "breaks", REPORT), "amount");
    assert!(
        workspace
            .succeed("impact -m shop.orders -c note")
            .out
            .contains("the import fails to refresh")
    );
    assert_not_stored(&workspace, "secret.example");
}

#[test]
fn after_a_step_that_is_not_known_nothing_is_unused() {
    for query in [
        "Table.Transpose(Raw)",
        "Table.SelectColumns(Raw, Table.ColumnNames(Raw))",
        "Custom.Clean(Raw)",
        "Raw +* 1",
    ] {
        let workspace = ingested(&project(query, ""));
        assert_eq!(unreferenced(&workspace), "users.country users.id users.name", "{query}");
        assert_eq!(
            with_effect(&workspace, "unknown", REPORT),
            "id user_id amount status day note",
            "{query}"
        );
    }
}

#[test]
fn the_older_formats_have_relationships_roles_and_aliases() {
    let table = |name: &str, item: &str, columns: &[&str]| {
        let source = json!({"type": "m", "expression": ["Sql.Database(\"h\", \"db\")", format!("{{[Schema=\"shop\", Item=\"{item}\"]}}[Data]")]});
        let columns =
            Value::from_iter(columns.iter().map(|it| json!({"name": it, "sourceColumn": it})));
        json!({"name": name, "columns": columns, "partitions": [{"mode": "directQuery", "source": source}]})
    };
    let model = json!({"model": {
        "tables": [table("Orders", "orders", &["user_id", "amount", "status", "note"]), table("Users", "users", &["id", "name"])],
        "relationships": [{"fromTable": "Orders", "fromColumn": "user_id", "toTable": "Users", "toColumn": "id"}],
        "roles": [{"tablePermissions": [{"name": "Orders", "filterExpression": "[status] = \"paid\""}]}],
    }});
    let query = json!({"From": [{"Name": "o", "Entity": "Orders"}], "Select": [field("Column", json!({"Source": "o"}), "amount")]});
    let visual = json!({"config": json!({"singleVisual": {"prototypeQuery": query}}).to_string()});
    let reference = json!({"datasetReference": {"byConnection": {"connectionString": "Data Source=h;Initial Catalog=Shop"}}});
    let workspace = ingested(&[
        ("Shop.Dataset/model.bim", model.to_string()),
        ("Sales.Report/definition.pbir", reference.to_string()),
        (
            "Sales.Report/report.json",
            json!({"sections": [{"visualContainers": [visual]}]}).to_string(),
        ),
    ]);
    assert_eq!(feeding(&workspace, REPORT), "amount");
    let edges = strings(&workspace.node(TABLE)["auxiliary"], "column");
    assert_eq!(edges, ["user_id", "status", "id"]);
}

#[test]
fn what_only_looks_like_a_missing_column_is_not_broken() {
    for query in [
        r#"Table.AddColumn(Raw, "x", each [amount] + [gone]?)"#,
        r#"Table.ExpandRecordColumn(Raw, "shop.users", {"name"}, {"x"})"#,
        r#"Value.NativeQuery(PostgreSQL.Database("h", "db"), "select amount x from shop.orders where status = @s", [s = "a"])"#,
    ] {
        let workspace = ingested(&project(query, ""));
        assert_eq!(workspace.json("broken")["broken"], json!([]), "{query}");
        let expected = if query.contains("Expand") { "users.name" } else { "amount" };
        assert!(with_effect(&workspace, "breaks", REPORT).contains(expected), "{query}");
    }
}

#[test]
fn a_failed_refresh_blocks_the_report() {
    let query = r#"Table.RenameColumns(Table.RemoveColumns(Raw, "note"), {{"amount", "x"}})"#;
    assert_eq!(with_effect(&ingested(&project(query, "")), "blocked", REPORT), "note");
}

#[test]
fn a_column_needs_those_that_it_is_grouped_by_or_that_drop_its_rows() {
    let query =
        r#"Table.RenameColumns(Table.RemoveRowsWithErrors(Raw, {"status"}), {"amount", "x"})"#;
    let more = "\t\trelatedColumnDetails\n\t\t\tgroupByColumn: day\n\t\t\tgroupByColumn: note\n\n\tcolumn day\n\n\tcolumn note\n";
    let workspace = ingested(&project(query, more));
    assert_eq!(feeding(&workspace, REPORT), "amount day note");
    assert_eq!(with_effect(&workspace, "breaks", REPORT), "amount status day note");
}

use super::*;

const DASHBOARD: &str = "dashboard.superset.sales";
const DATABASE: &str =
    "database_name: Shop\nsqlalchemy_uri: postgresql://ann:hunter2@secret.example.com/db\nuuid: b";
const BOARD: &str =
    "dashboard_title: Sales\nuuid: d\nposition: {C: {type: CHART, meta: {uuid: c, chartId: 1}}}\n";

fn export(dataset: &str, kind: &str, params: &str, board: &str) -> [(&'static str, String); 4] {
    let columns =
        "[{column_name: amount}, {column_name: status}, {column_name: day}, {column_name: note},
      {column_name: is_own, expression: user_id = 1}]";
    let metrics = "[{metric_name: total, expression: sum(amount)}]";
    [
        ("databases/b.yaml", DATABASE.into()),
        (
            "datasets/t.yaml",
            format!(
                "table_name: orders\nschema: shop\nuuid: t\ndatabase_uuid: b\ncolumns: {columns}\nmetrics: {metrics}\n{dataset}"
            ),
        ),
        (
            "charts/c.yaml",
            format!(
                "slice_name: Chart\nuuid: c\ndataset_uuid: t\nviz_type: {kind}\nparams: {params}"
            ),
        ),
        ("dashboards/d.yaml", format!("{BOARD}{board}")),
    ]
}

#[test]
fn a_dashboard_needs_what_its_charts_use_and_not_what_its_dataset_lists() {
    let params = "{groupby: [is_own], metrics: [total], all_columns: [note], query_mode: aggregate, adhoc_filters: [
      {expressionType: SQL, sqlExpression: id > 0}, {subject: day, operator: TEMPORAL_RANGE, comparator: No filter}]}";
    let files = export("", "table", params, "");
    for workspace in [ingested(&files), ingested(&[("export.zip", zipped(&files))])] {
        assert_eq!(feeding(&workspace, DASHBOARD), "id user_id amount");
        assert_eq!(with_effect(&workspace, "breaks", DASHBOARD), "id user_id amount");
        assert_eq!(with_effect(&workspace, "reshaped", "view.superset.orders"), "status day note");
        assert_eq!(unreferenced(&workspace), "day note status users.country users.id users.name");
        ["hunter2", "secret.example"].iter().for_each(|it| assert_not_stored(&workspace, it));
    }
}

#[test]
fn a_native_filter_reaches_the_charts_in_its_scope() {
    let params = "{metric: total, adhoc_filters: [{subject: day, operator: TEMPORAL_RANGE, comparator: No filter}]}";
    for (excluded, wanted) in [("[]", "amount status day"), ("[1]", "amount")] {
        let scope = format!("scope: {{rootPath: [ROOT_ID], excluded: {excluded}}}");
        let filters = format!(
            "metadata: {{native_filter_configuration: [{{targets: [{{column: {{name: status}}}}], {scope}}}, {{filterType: filter_time, {scope}}}]}}"
        );
        assert_eq!(feeding(&ingested(&export("", "pie", params, &filters)), DASHBOARD), wanted);
    }
}

#[test]
fn a_virtual_dataset_fails_whole_in_any_branch_of_its_jinja() {
    let sql = "sql: select amount, status, day, note, user_id from orders {% if filter_values('x') %} where id in {{ filter_values('x') | where_in }} {% endif %}";
    let workspace = ingested(&export(sql, "pie", "{metric: total}", ""));
    assert_eq!(feeding(&workspace, DASHBOARD), "amount");
    assert_eq!(with_effect(&workspace, "breaks", DASHBOARD), "id user_id amount status day note");
}

#[test]
fn a_chart_of_an_unknown_type_may_use_any_column() {
    let workspace = ingested(&export("", "my_plugin", "{}", ""));
    assert_eq!(unreferenced(&workspace), "users.country users.id users.name");
    assert_eq!(with_effect(&workspace, "unknown", DASHBOARD), "id user_id amount status day note");
}

#[test]
fn a_missing_column_breaks_only_what_uses_it_and_is_named() {
    let workspace = ingested(&export("", "pie", "{metric: total, groupby: [status]}", ""));
    workspace
        .write("sql/tables.sql", TABLES.replace("status text, day date", "state text"))
        .succeed("ingest sql");
    let found = reasons(&workspace, "broken");
    assert!(
        found.len() == 2 && found.iter().all(|it| it.contains("has no column `status`")),
        "{found:?}"
    );
}

#[test]
fn names_in_the_settings_bind_another_schema() {
    let files = export("", "pie", "{metric: total}", "")
        .map(|(name, text)| (name, text.replace("schema: shop", "schema: reporting")));
    let workspace = ingested(&files);
    assert_eq!(with_effect(&workspace, "unknown", DASHBOARD), "id user_id amount status day note");
    workspace.write("lineage.toml", "[superset.names]\nreporting = \"shop\"").succeed("ingest bi");
    assert_eq!(feeding(&workspace, DASHBOARD), "amount");
}

#[test]
fn a_rename_lists_each_place_to_change() {
    let workspace = Workspace::with_demo();
    let manual =
        workspace.json("rename -m merchant_spend -c card_count --to cards")["manual"].to_string();
    for place in
        ["superset/charts/Spend_per_card.yaml", "superset/datasets/bank/merchant_spend.yaml"]
    {
        assert!(manual.contains(place), "{manual}");
    }
}

#[test]
fn a_filter_needs_its_time_column_its_sorting_metric_and_its_default() {
    let on = |column: &str| format!("targets: [{{datasetUuid: t, column: {{name: {column}}}}}]");
    let needed = |dataset: &str, key: &str, filter: String| {
        let board = format!("metadata: {{{key}_{filter}}}");
        let left = unreferenced(&ingested(&export(dataset, "pie", "{groupby: [status]}", &board)));
        Vec::from_iter(["amount", "day", "note"].into_iter().filter(|it| !left.contains(it)))
            .join(" ")
    };
    let filter = |more: String| needed("", "native_filter", format!("configuration: [{{{more}}}]"));
    // The dataset's metric has `amount` in any case.
    assert_eq!(filter(format!("{}, granularity_sqla: day", on("status"))), "amount");
    assert_eq!(
        filter(format!("{}, granularity_sqla: day, time_range: Last week", on("status"))),
        "amount day"
    );
    let default =
        "targets: [{datasetUuid: t}], defaultDataMask: {extraFormData: {granularity_sqla: day}}";
    assert_eq!(filter(default.into()), "amount day");
    assert_eq!(
        needed("", "chart_customization", format!("config: [{{{}}}]", on("note"))),
        "amount note"
    );
    assert_eq!(needed("currency_code_column: note", "no", "filters: []".into()), "amount note");
    let sorted = format!(
        "metadata: {{native_filter_configuration: [{{{}, controlValues: {{sortMetric: total}}}}]}}",
        on("status")
    );
    let workspace = ingested(&export("", "pie", "{groupby: [status]}", &sorted));
    assert_eq!(with_effect(&workspace, "breaks", DASHBOARD), "amount status");
}

#[test]
fn sql_that_selects_from_a_dataset_by_its_number_may_read_any_that_has_the_column() {
    let other = "table_name: other\nuuid: o\ndatabase_uuid: b\ncolumns: [{column_name: n}]\nsql: select note as n from {{ dataset(7) }}";
    let files =
        [&export("", "pie", "{metric: total}", "")[..], &[("datasets/o.yaml", other.into())]]
            .concat();
    assert_eq!(unreferenced(&ingested(&files)), "day id status users.country users.id users.name");
}

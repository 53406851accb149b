use super::*;

const DASHBOARD: &str = "dashboard.tableau.sales";
const ORDERS: &str =
    "<relation connection='c' type='table' name='orders' table='[shop].[orders]'/>";

fn source(relation: &str, more: &str) -> String {
    let record = |alias: &str, column: &str, field: &str| {
        format!(
            "<metadata-record class='column'><remote-name>{column}</remote-name><local-name>[{field}]</local-name><parent-name>[{alias}]</parent-name></metadata-record>"
        )
    };
    let mut records =
        ["amount", "status", "day", "note"].map(|it| record("orders", it, it)).concat();
    records.extend(relation.contains("users").then(|| record("users", "name", "name (users)")));
    format!(
        "<datasource name='ds' caption='Orders'><connection class='federated'><named-connections>
         <named-connection name='c' caption='secret.example.com'><connection class='postgres' dbname='db' server='secret.example.com' username='ann'/></named-connection>
         </named-connections>{relation}<metadata-records>{records}</metadata-records></connection>
         <column name='[Calculation_1]' caption='Net'><calculation class='tableau' formula='SUM([amount]) // [note]'/></column>
         <group name='[Paid]'><groupfilter function='member' level='[status]' member='&quot;paid&quot;'/></group>{more}</datasource>"
    )
}

fn workbook(source: &str, rows: &str) -> String {
    format!(
        "<workbook><datasources>{source}</datasources><worksheets><worksheet name='Sheet'><table><view>
         <datasource-dependencies datasource='ds'><column-instance column='[Calculation_1]' derivation='User' name='[usr:Calculation_1:qk]'/></datasource-dependencies>
         <filter column='[ds].[Paid]'/></view><style><format field='[ds].[day]'/></style><rows>[ds].[usr:Calculation_1:qk] {rows}</rows></table></worksheet></worksheets>
         <dashboards><dashboard name='Sales'><zones><zone name='Sheet'/><zone name='Sheet' type-v2='filter'/></zones></dashboard></dashboards></workbook>"
    )
}

#[test]
fn a_sheet_needs_its_calculations_sets_and_joins() {
    let join = format!(
        "<_.fcp.F.false...relation type='table' name='x' table='[x]'/><_.fcp.F.true...relation type='join'><clause><expression op='='>
         <expression op='[orders].[user_id]'/><expression op='[users].[id]'/></expression></clause>{ORDERS}{}</_.fcp.F.true...relation>",
        ORDERS.replace("orders", "users")
    );
    let text = workbook(&source(&join, ""), "[ds].[none:name (users):nk]");
    for workspace in
        [ingested(&[("w.twb", &text)]), ingested(&[("w.twbx", zipped(&[("any.twb", &text)]))])]
    {
        assert_eq!(feeding(&workspace, DASHBOARD), "amount status users.name");
        assert_eq!(
            with_effect(&workspace, "breaks", DASHBOARD),
            "user_id amount status users.id users.name"
        );
        assert_eq!(unreferenced(&workspace), "day id note users.country");
        assert_not_stored(&workspace, "secret.example");
    }
}

#[test]
fn an_extract_fails_to_refresh_without_any_column_that_is_not_hidden() {
    let more = "<column name='[day]' hidden='true'/><extract enabled='true'><connection class='hyper'/></extract>";
    let workspace = ingested(&[("w.twb", workbook(&source(ORDERS, more), ""))]);
    assert_eq!(with_effect(&workspace, "breaks", "view.tableau.orders"), "amount status note");
    assert_eq!(with_effect(&workspace, "breaks", DASHBOARD), "amount status");
    assert!(
        workspace
            .succeed("impact -m shop.orders -c note")
            .out
            .contains("the extract fails to refresh")
    );
}

#[test]
fn custom_sql_and_published_sources_are_followed() {
    let sql = "<relation connection='c' type='text' name='orders'><![CDATA[select amount * 2 as amount, status, day, note from shop.orders where id <<>> <[Parameters].[P]>]]></relation>";
    let published = source(sql, "<repository-location id='ShopOrders'/>");
    let proxy = "<datasource name='ds' caption='Proxy'><repository-location id='ShopOrders'/><connection class='sqlproxy'/></datasource>";
    let workspace = ingested(&[("w.twb", workbook(proxy, ""))]);
    assert!(reasons(&workspace, "unknown")[0].contains("was not ingested"));
    workspace.write("sources/any.tds", published).succeed("ingest sources");
    assert_eq!(feeding(&workspace, DASHBOARD), "amount status");
    assert_eq!(with_effect(&workspace, "breaks", DASHBOARD), "id amount status day note");
}

#[test]
fn a_table_in_another_schema_leaves_its_namesake_unknown() {
    let other = ORDERS.replace("[shop]", "[reporting]");
    let workspace = ingested(&[("w.twb", workbook(&source(&other, ""), ""))]);
    assert_eq!(unreferenced(&workspace), "users.country users.id users.name");
    assert!(workspace.json("check").to_string().contains("[tableau.names]"));
}

#[test]
fn parameters_and_default_sorts_leave_their_fields_in_doubt() {
    let sort =
        "<default-sorts><computed-sort column='[status]' using='[sum:note:qk]'/></default-sorts>";
    let parameter =
        "<datasource name='Parameters'><column name='[P]' source-field='[ds].[day]'/></datasource>";
    let workspace = ingested(&[("w.twb", workbook(&(source(ORDERS, sort) + parameter), ""))]);
    assert_eq!(unreferenced(&workspace), "id user_id users.country users.id users.name");
}

#[test]
fn what_a_viewer_may_reach_is_never_unreferenced() {
    let plain = workbook(&source(ORDERS, ""), "");
    assert!(unreferenced(&ingested(&[("w.twb", &plain)])).contains("note"));
    let at_end = |more: &str| plain.replace("</workbook>", &format!("{more}</workbook>"));
    for text in [
        workbook(&source(ORDERS, "<drill-paths><drill-path><field>[note]</field></drill-path></drill-paths>"), ""),
        at_end("<datagraph><graph><single-value-field-node fieldname='[ds].[note]'/></graph></datagraph>"),
        at_end("<datasource-relationships><datasource-relationship><column-mapping><map key='[ds].[none:note:nk]'/></column-mapping></datasource-relationship></datasource-relationships>"),
        plain.replace("dbname='db'", "dbname='db' one-time-sql='create temp table x as select note from shop.orders; select 1 as n'"),
    ] {
        assert!(!unreferenced(&ingested(&[("w.twb", &text)])).contains("note"), "{text}");
    }
}

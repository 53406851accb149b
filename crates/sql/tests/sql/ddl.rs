//! The columns that DDL leaves a table with.

use lineage_core::Dialect::{self, *};

fn columns(table: &str, ddl: &str, dialect: Dialect) -> Vec<String> {
    let (summary, _) = crate::lineage_of(&format!("select * from {table}"), ddl, dialect);
    summary.columns.iter().map(|column| column.name.to_lowercase()).collect()
}

#[test]
fn a_policy_or_a_partition_is_no_column() {
    for (dialect, change) in [
        (Snowflake, "add row access policy p on (a)"),
        (Snowflake, "add search optimization on equality(a), substring(a)"),
        (Databricks, "add if not exists partition (a = 1)"),
    ] {
        let ddl = format!("create table t (a int); alter table t {change}");
        assert_eq!(columns("t", &ddl, dialect), ["a"], "{change}");
    }
}

#[test]
fn one_verb_may_change_several_columns() {
    let ddl = "create table t (a int, b int);
        alter table t add column c int, d int;
        alter table t drop column a, b";
    assert_eq!(columns("t", ddl, Snowflake), ["c", "d"]);
}

#[test]
fn columns_that_a_query_gave_are_altered_and_inherited() {
    let ddl = "create table t as select 1 as a;
        create table child (c int) inherits (t);
        alter table t add b int";
    assert_eq!(columns("t", ddl, Postgres), ["a", "b"]);
    assert_eq!(columns("child", ddl, Postgres)[..2], ["a", "c"]);
}

#[test]
fn a_table_may_be_altered_by_a_shorter_name() {
    let ddl = "create table s.t (a int); alter table t add b int";
    assert_eq!(columns("s.t", ddl, Postgres), ["a", "b"]);
}

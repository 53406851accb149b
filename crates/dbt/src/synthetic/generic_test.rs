//! What a generic test reads, told from its arguments when dbt has not compiled it.
//!
//! A test is a macro and may read anything, so only well-known ones are told, and only when every
//! argument is understood.

use lineage_core::{Code, NodeKind};
use lineage_template::{has_jinja, quoted_strings};
use serde_json::Value;

use super::Tables;
use super::syntax::{call, pasted, where_all};
use crate::json::{TestMetadata, scalar, scalars};
use crate::nodes::{Node, Nodes};

const BUILT_IN: [&str; 4] = ["not_null", "unique", "accepted_values", "relationships"];

const DBT_UTILS: [&str; 12] = [
    "accepted_range",
    "at_least_one",
    "cardinality_equality",
    "expression_is_true",
    "not_accepted_values",
    "not_constant",
    "not_empty_string",
    "not_null_proportion",
    "recency",
    "relationships_where",
    "sequential_values",
    "unique_combination_of_columns",
];

/// What an argument is to the test's SQL.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TestArgument {
    /// Columns or expressions of the tested table.
    Tested,
    /// Columns or expressions of the table in `to`.
    Referenced,
    /// Something that reads no column.
    Setting,
}

pub(crate) fn generic_test<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Option<Code> {
    let test = node.raw.test_metadata.as_ref().filter(|test| is_well_known(node, test))?;
    let (tested, referenced) = tables_of(node, test, nodes)?;
    let (tested_sql, referenced_sql) = sql_arguments(node, test)?;
    let mut conditions = vec![call(&test.name, &tested_sql)];
    conditions.extend(scalar(&node.raw.config.row_filter).map(|sql| format!("({})", pasted(&sql))));

    let mut tables = Tables::default();
    let mut sql = format!("select 1 from {}{}", tables.name(tested), where_all(&conditions));
    if let Some(referenced) = referenced {
        let condition = where_all(&[call(&test.name, &referenced_sql)]);
        sql += &format!("\nunion all\nselect 1 from {}{condition}", tables.name(referenced));
    }
    (!tested_sql.is_empty() && !has_jinja(&sql)).then(|| tables.into_code(sql))
}

pub(crate) fn is_well_known(node: &Node, test: &TestMetadata) -> bool {
    let name = test.name.as_str();
    match test.namespace.as_deref() {
        _ if node.is_overridden => false,
        None | Some("dbt") => BUILT_IN.contains(&name),
        Some("dbt_utils") => DBT_UTILS.contains(&name),
        Some("dbt_expectations") => {
            name.starts_with("expect_column_") || name == "expect_compound_columns_to_be_unique"
        }
        Some(_) => false,
    }
}

/// What the well-known tests mean by an argument. `given` has the text of the test's others.
pub fn test_argument(
    argument: &str,
    given: impl Fn(&str) -> Option<String>,
) -> Option<TestArgument> {
    let is_off = |switch| given(switch).is_some_and(|it| it.eq_ignore_ascii_case("false"));
    Some(match argument {
        "field" if given("to").is_some() => TestArgument::Referenced,
        "to_condition" => TestArgument::Referenced,
        "column_name"
        | "field"
        | "combination_of_columns"
        | "column_list"
        | "column_A"
        | "column_B"
        | "expression"
        | "condition"
        | "row_condition"
        | "from_condition"
        | "group_by"
        | "group_by_columns"
        | "min_value"
        | "max_value"
        | "sort_column" => TestArgument::Tested,
        // Unquoted, a value may be a column.
        "values" | "value_set" if is_off("quote") || is_off("quote_values") => TestArgument::Tested,
        // These would quote names that we paste bare.
        "quote_columns" if !is_off("quote_columns") => return None,
        "model"
        | "to"
        | "values"
        | "value_set"
        | "value"
        | "quote"
        | "quote_values"
        | "quote_columns"
        | "inclusive"
        | "strictly"
        | "or_equal"
        | "at_least"
        | "at_most"
        | "datepart"
        | "interval"
        | "ignore_time_component"
        | "ignore_row_if"
        | "trim_whitespace"
        | "regex"
        | "regex_list"
        | "like_pattern"
        | "like_pattern_list"
        | "match_on"
        | "is_raw"
        | "flags"
        | "column_type"
        | "column_type_list" => TestArgument::Setting,
        _ => return None,
    })
}

/// The SQL that the test applies to the tested table, and to the referenced one.
fn sql_arguments(node: &Node, test: &TestMetadata) -> Option<(Vec<String>, Vec<String>)> {
    let argument = |name| test.kwargs.get(name).and_then(scalar);
    let column = argument("column_name").or_else(|| node.raw.column_name.clone());
    if let (Some(column), Some(rest)) = (&column, argument("expression")) {
        // On a column, `expression_is_true` takes the rest of a comparison, such as `>= 0`.
        let mut tested = vec![format!("{column} {rest}")];
        tested.extend(argument("condition"));
        let is_expected =
            |name: &String| ["model", "column_name", "expression", "condition"].contains(&&**name);
        return test.kwargs.keys().all(is_expected).then_some((tested, Vec::new()));
    }
    let (mut tested, mut referenced) = (Vec::from_iter(column), Vec::new());
    for (name, value) in test.kwargs.iter().filter(|(name, _)| *name != "column_name") {
        match test_argument(name, |other| test.kwargs.get(other).map(Value::to_string))? {
            TestArgument::Tested => tested.extend(scalars(value)),
            TestArgument::Referenced => referenced.extend(scalars(value)),
            TestArgument::Setting => {}
        }
    }
    Some((tested, referenced))
}

/// The tested node and the one in `to`, if those account for all the test's parents.
fn tables_of<'n, 'a>(
    node: &Node<'a>,
    test: &TestMetadata,
    nodes: &'n Nodes<'a>,
) -> Option<(&'n Node<'a>, Option<&'n Node<'a>>)> {
    let parents: Vec<&Node> = node.parents.iter().map(|id| nodes.get(id)).collect::<Option<_>>()?;
    let argument = |name| test.kwargs.get(name).and_then(Value::as_str);
    let is_tested = |parent: &Node| match &node.raw.attached_node {
        Some(id) => parent.id == id,
        None => argument("model").is_some_and(|reference| refers_to(reference, parent)),
    };
    match (&parents[..], argument("to")) {
        (&[only], None) => Some((only, None)),
        (&[only], Some(to)) if refers_to(to, only) => Some((only, Some(only))),
        (&[first, second], Some(_)) => match (is_tested(first), is_tested(second)) {
            (true, false) => Some((first, Some(second))),
            (false, true) => Some((second, Some(first))),
            _ => None,
        },
        _ => None,
    }
}

/// Whether a call of `ref` or `source` may mean this node.
fn refers_to(reference: &str, node: &Node) -> bool {
    let names: Vec<&str> = quoted_strings(reference).collect();
    if node.kind == NodeKind::Source {
        let source = node.raw.source_name.as_deref().unwrap_or_default();
        reference.contains("source(") && names == [source, &node.raw.name]
    } else {
        reference.contains("ref(") && names.contains(&node.raw.name.as_str())
    }
}

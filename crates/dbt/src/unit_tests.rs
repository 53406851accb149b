//! The columns that unit tests have rows for.

use std::collections::BTreeSet;

use lineage_core::{Definition, KeepReason, Mention, NodeKind, UnitTestRows};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::info::original_file;
use crate::mentions::all_texts;
use crate::nodes::{Node, Nodes};

#[derive(Default)]
pub(crate) struct UnitTests<'a> {
    by_table: FxHashMap<&'a str, Vec<UnitTestRows>>,
    by_test: FxHashMap<&'a str, Vec<Mention>>,
}

impl<'a> UnitTests<'a> {
    pub fn new(nodes: &Nodes<'a>) -> Self {
        let mut tests = Self::default();
        for test in nodes.all().iter().filter(|it| is_unit_test(it)) {
            nodes.parents(test).for_each(|model| tests.add(test, model, nodes));
        }
        tests
    }

    fn add(&mut self, test: &Node<'a>, model: &Node<'a>, nodes: &Nodes<'a>) {
        let given = test.raw.given.as_array().into_iter().flatten().filter_map(|fixture| {
            let input = fixture["input"].as_str()?;
            let parent = || nodes.parents(model).find(|it| it.raw.is_referred_to_by(input));
            let table = if input.trim() == "this" { model } else { parent()? };
            // Rows that are given as SQL may have more columns than the table.
            (fixture["format"] != "sql").then_some((table.id, fixture))
        });
        // These stand in for what a macro or a var gives, which may be columns.
        let overrides = test.raw.others.iter().filter(|(key, _)| key == Mention::OVERRIDES);
        let values = overrides.flat_map(|(_, it)| it.as_object()).flat_map(|it| it.values());
        let values = values.flat_map(Value::as_object).flat_map(|it| it.values());
        let has_overrides = values.clone().next().is_some();
        let overrides = Vec::from_iter(values.flat_map(all_texts)).join(", ");
        for (table, fixture) in given.chain([(model.id, &*test.raw.expect)]) {
            let columns = fixture_columns(fixture);
            let name = test.id.splitn(4, '.').last().unwrap_or(test.id);
            let text = columns.join(", ");
            let mention = Mention::new(KeepReason::Setting, name, text, vec![table.into()]);
            self.by_test.entry(test.id).or_default().push(mention);
            let file = original_file(test.raw).unwrap_or_default();
            let may_have_other_columns = fixture["format"] == "sql" || has_overrides;
            let rows = UnitTestRows { test: name.into(), file, columns, may_have_other_columns };
            self.by_table.entry(table).or_default().push(rows);
        }
        if !overrides.is_empty() {
            let tables = nodes.parents(model).chain([model]).map(|it| it.id.into()).collect();
            let mention = Mention::new(KeepReason::Setting, Mention::OVERRIDES, overrides, tables);
            self.by_test.entry(test.id).or_default().push(mention);
        }
    }

    pub fn add_to(&self, definition: &mut Definition, node: &Node) {
        definition.build.unit_tests = self.by_table.get(node.id).cloned().unwrap_or_default();
        definition.mentions.extend(self.by_test.get(node.id).into_iter().flatten().cloned());
    }
}

pub(crate) fn is_unit_test(node: &Node) -> bool {
    node.kind == NodeKind::Test && node.id.starts_with("unit_test.")
}

/// dbt Core has turned CSV into rows by now, but Fusion leaves it as text.
fn fixture_columns(fixture: &Value) -> Vec<String> {
    let names: BTreeSet<&str> = match &fixture["rows"] {
        Value::String(csv) if fixture["format"] == "csv" => {
            let heading = csv.trim().lines().next().unwrap_or_default();
            heading.split(',').map(|it| it.trim_matches([' ', '"'])).collect()
        }
        Value::String(sql) => {
            let words: Vec<&str> = sql.split([' ', '\t', '\n', '\r', ',']).collect();
            let aliases = words.windows(2).filter(|it| it[0].eq_ignore_ascii_case("as"));
            aliases.map(|it| it[1].trim_matches(['"', '`'])).collect()
        }
        rows => {
            let rows = rows.as_array().into_iter().flatten().filter_map(Value::as_object);
            rows.flat_map(|row| row.keys().map(String::as_str)).collect()
        }
    };
    names.into_iter().map(Into::into).collect()
}

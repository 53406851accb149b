//! Data tests, unit tests and semantic models, which may be in any file.

use lineage_core::{ManualReason, NodeId, NodeKind, Span};
use lineage_dbt::{TestArgument, test_argument};
use lineage_edit::yaml::Node;
use lineage_edit::{has_word, occurrences};
use lineage_sql::Name;

use super::editor::Editor;

/// Keys of a test that are neither arguments nor SQL.
const ABOUT_THE_TEST: &str =
    "name test_name description severity tags meta arguments config alias schema";

impl Editor<'_, '_> {
    /// `own` is the tested node, if any of its columns is renamed.
    pub fn test(&mut self, test: &Node, own: Option<NodeId>) {
        let body = match test.merged_entries()[..] {
            [(_, body)] if test.get("test_name").is_none() => body,
            _ => test,
        };
        let levels = [Some(body), body.get("arguments"), body.get("config")];
        let entries: Vec<_> = levels.into_iter().flatten().flat_map(Node::merged_entries).collect();
        let given = |key: &str| {
            entries.iter().find(|(own, _)| own.text() == key).map(|(_, it)| it.text().to_owned())
        };
        let other = entries.iter().find_map(|(_, value)| self.referred(value.text()));
        let old = self.job.old.clone();
        for (key, value) in
            entries.iter().filter(|(key, _)| ABOUT_THE_TEST.split(' ').all(|it| it != key.text()))
        {
            let kind = match key.text() {
                "where" => Some(TestArgument::Tested),
                key => test_argument(key, given),
            };
            let referenced = given("to").and_then(|it| self.referred(&it));
            match (kind, own, referenced) {
                (Some(TestArgument::Tested), Some(node), _) => self.sql(value, node),
                (Some(TestArgument::Referenced), _, Some(node)) => {
                    let is_of_all_versions = std::mem::take(&mut self.is_of_all_versions);
                    self.sql(value, node);
                    self.is_of_all_versions = is_of_all_versions;
                }
                (Some(_), ..) => {}
                (None, ..) => {
                    let mut scalars = value.scalars().into_iter();
                    let named = scalars.find(|(_, it)| has_word(it.text(), old.as_str()));
                    if let Some(((_, scalar), node)) = named.zip(own.or(other)) {
                        let reason = format!(
                            "the test's argument `{}` mentions `{old}`; check whether the test's \
                             macro uses it as this column",
                            key.text()
                        );
                        self.leave(scalar, node, ManualReason::Macro, reason);
                    }
                }
            }
        }
    }

    pub fn unit_test(&mut self, test: &Node) {
        let model = self.own(NodeKind::Model, None, test.text_at("model")).first().copied();
        for given in test.list_at("given") {
            let input = given.text_at("input");
            let node = if input.trim() == "this" { model } else { self.referred(input) };
            node.into_iter().for_each(|node| self.fixture(given, node));
        }
        test.get("expect")
            .zip(model)
            .into_iter()
            .for_each(|(expected, node)| self.fixture(expected, node));
    }

    fn fixture(&mut self, fixture: &Node, node: NodeId) {
        let (old, new) = (self.job.old.clone(), self.job.new.typed.clone());
        let is_top_level = self.job.renamed[&node].iter().all(|it| it.len() == 1);
        if let Some(file) = fixture.get("fixture") {
            let reason = format!("the fixture file `{}` may include `{old}`", file.text());
            self.leave(file, node, ManualReason::NoSafeEdit, reason);
        }
        let Some(rows) = fixture.get("rows") else { return };
        let header = rows.text().trim_start().lines().next().unwrap_or_default();
        if is_top_level && rows.is_collection() {
            let cells = rows.list_items().iter().flat_map(Node::merged_entries);
            for (key, _) in cells.filter(|(key, _)| Name::new(key.text()) == old) {
                self.replace(key, Span::new(0, key.text().len()), new.clone(), node);
            }
        } else if is_top_level && fixture.text_at("format") == "csv" {
            let is_cell = header.split(',').any(|it| Name::new(it.trim().trim_matches('"')) == old);
            if let Some(&cell) = occurrences(rows.text(), old.as_str()).first().filter(|_| is_cell)
            {
                self.replace(rows, cell, new, node);
            }
        } else if let Some((_, scalar)) = rows
            .scalars()
            .into_iter()
            .find(|(key, it)| has_word(it.text(), old.as_str()) || *key == Some(old.as_str()))
        {
            let reason = format!("these fixture rows of a unit test mention `{old}`");
            self.leave(scalar, node, ManualReason::NoSafeEdit, reason);
        }
    }

    /// Its elements keep their names, which metrics and their users know.
    pub fn semantic_model(&mut self, model: &Node) {
        let Some(node) = self.referred(model.text_at("model")) else { return };
        for element in
            ["entities", "dimensions", "measures"].into_iter().flat_map(|it| model.list_at(it))
        {
            match (element.get("expr"), element.get("name")) {
                (Some(expression), _) => self.sql(expression, node),
                (None, Some(name))
                    if self.job.renamed[&node].contains(&vec![Name::new(name.text())]) =>
                {
                    self.add_key(element, name, "expr", &self.new_as_sql(), node)
                }
                _ => {}
            }
        }
    }
}

//! The settings that name a model's own columns, and the `config(…)` call that may give them.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use lineage_core::{KeepReason, ManualReason, Mention, NodeKind, Span, Tables};
use lineage_edit::{has_word, is_in_word, shifted};

use super::expression;
use super::job::Job;
use super::manual::Reading;
use crate::ChangeError;

const OF_COLUMNS: [(KeepReason, &str); 5] = [
    (KeepReason::UniqueKey, "unique_key"),
    (KeepReason::PartitionKey, "partition_by partitioned_by event_time"),
    (KeepReason::ClusterKey, "cluster_by clustered_by liquid_clustered_by zorder sort dist"),
    (KeepReason::SnapshotKey, "updated_at check_cols"),
    (
        KeepReason::Setting,
        "indexes incremental_predicates predicates merge_update_columns merge_exclude_columns constraints \
         loaded_at_field freshness time_spine",
    ),
];
/// Within one of those that is a dictionary.
const PARTS: [&str; 6] =
    ["field", "columns", "column_name", "expression", "filter", "standard_granularity_column"];
/// Whatever these say, it is no column.
const OTHERS: &str = "name description materialized alias schema database identifier tags meta group \
    docs strategy incremental_strategy on_schema_change target_schema target_database labels grants \
    access columns tests data_tests versions relation config";

/// What a setting's text is.
pub(super) enum Setting {
    Columns(KeepReason),
    /// SQL that may read any table, or a setting that is not known.
    Unclear,
    Other,
}

impl Setting {
    /// `part` is the key of the innermost dictionary that the text is in.
    pub fn of(key: &str, part: Option<&str>, text: &str, old: &str) -> Self {
        let is_in = |keys: &str| keys.split(' ').any(|it| it == key.trim_start_matches('+'));
        match OF_COLUMNS.iter().find(|(_, keys)| is_in(keys)) {
            Some(&(reason, _)) if part.is_none_or(|it| PARTS.contains(&it)) => {
                Self::Columns(reason)
            }
            Some(_) => Self::Other,
            None if !is_in(OTHERS) && has_word(text, old) => Self::Unclear,
            None => Self::Other,
        }
    }
}

/// A string's keyword, its key in a dictionary, and where it is.
type Argument<'a> = (&'a str, Option<&'a str>, Span);

/// The strings of a call that are values, and the keywords whose values are worked out.
fn arguments(call: &str) -> (Vec<Argument<'_>>, Vec<&str>) {
    let mut computed = Vec::new();
    let (mut found, mut keyword, mut parts, mut at) = (Vec::new(), "", Vec::new(), 0);
    while let Some(letter) = call[at..].chars().next() {
        let rest = &call[at..];
        let mut length = letter.len_utf8();
        match letter {
            '\'' | '"' => {
                let inside = lineage_template::quoted_strings(rest).next().map_or(0, str::len);
                if inside + 2 > rest.len() {
                    break;
                }
                length = inside + 2;
                let span = Span::new(at + 1, at + 1 + inside);
                match parts.last_mut().filter(|_| rest[length..].trim_start().starts_with(':')) {
                    Some(part) => *part = span.of(call),
                    None => found.push((keyword, parts.last().copied(), span)),
                }
            }
            '{' => parts.push(""),
            '}' => drop(parts.pop()),
            '~' | '+' | '%' | '|' => computed.push(keyword),
            _ if is_in_word(letter) => {
                length = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len());
                let after = rest[length..].trim_start();
                if after.starts_with('=') && !after.starts_with("==") {
                    keyword = &rest[..length];
                } else if !letter.is_ascii_digit()
                    && !["config", "true", "false", "none"]
                        .contains(&&*rest[..length].to_lowercase())
                {
                    computed.push(keyword);
                }
            }
            _ => {}
        }
        at += length;
    }
    (found, computed)
}

impl Job<'_> {
    pub fn edit_config(&mut self, Reading { node, path, origin, .. }: &Reading) {
        let Some((node, paths)) = node.and_then(|it| Some((it, self.renamed.get(&it)?))) else {
            return;
        };
        let (old, dialect) = (self.old.as_str(), self.workspace.dialect(node));
        for call in
            origin.pieces().iter().filter(|it| it.is_plain_call() && it.first_word() == "config")
        {
            let (strings, computed) = arguments(call.text);
            for (key, part, span) in strings {
                let is_computed = computed.contains(&key);
                // A call may also be given one dictionary.
                let (key, part) =
                    if key.is_empty() { (part.unwrap_or_default(), None) } else { (key, part) };
                let (text, span) = (span.of(call.text), shifted(span, call.span.start));
                let (reason, edits) = match Setting::of(key, part, text, old) {
                    Setting::Columns(reason) if is_computed && has_word(text, old) => {
                        (reason, None)
                    }
                    Setting::Columns(reason) => {
                        (reason, expression::edits(text, paths, &self.new, dialect))
                    }
                    Setting::Unclear => (KeepReason::Setting, None),
                    Setting::Other => continue,
                };
                if edits.as_ref().is_some_and(Vec::is_empty) {
                    continue;
                }
                self.settings_seen.insert((node, reason));
                let Some((edits, path)) = edits.zip(path.as_ref()) else {
                    let reason = format!("`{key}` names `{old}`");
                    self.manual.add(node, ManualReason::Setting, origin.at(span), reason);
                    continue;
                };
                for (within, new) in edits {
                    let within = shifted(within, span.start);
                    self.patch.edit(path, &origin.file, &origin.text, within, new);
                }
            }
        }
    }

    /// The constraints, hooks, operations and unknown settings that no edit has seen to.
    pub fn leave_mentions(&mut self) -> Result<(), ChangeError> {
        let (lineage, columns) = (self.lineage(), BTreeSet::from_iter(self.columns()));
        let kept_columns = lineage.kept_columns().filter_map(|it| Some((it, it.column?)));
        for (kept, column) in kept_columns.filter(|(_, it)| columns.contains(it)) {
            let (node, table) = (kept.node, lineage.column(column).node);
            self.workspace.load([node])?;
            let mentions = self.workspace.definition(node).into_iter().flat_map(|it| &it.mentions);
            let mut mentions = mentions.filter(|it| {
                it.reason == kept.reason
                    && it.may_name(self.old.as_str())
                    && (it.has_computed_table || it.tables.contains(&lineage.node(table).info.id))
            });
            let (Some(mention), file) = (mentions.next(), self.file_of(node)) else { continue };
            let is_macro = lineage.node(node).info.kind == NodeKind::Operation;
            let is_seen = match kept.reason {
                _ if is_macro => file.as_ref().is_some_and(|it| self.is_seen_to(it)),
                // A column's own constraints are written under its name, and go with it.
                KeepReason::Constraint if node == table => true,
                KeepReason::Constraint => self.settings_seen.contains(&(table, kept.reason)),
                KeepReason::Setting if node == table => {
                    self.settings_seen.contains(&(node, kept.reason))
                }
                _ => {
                    node == table || !self.settings_seen.insert((node, KeepReason::UncompiledJinja))
                }
            };
            if !is_seen {
                let (old, table) = (&self.old, self.title(table));
                let (kind, place) = match &*mention.place {
                    Mention::OTHER_VARS => (ManualReason::UncompiledBranch, mention.place.clone()),
                    Mention::GRAPH => (
                        ManualReason::UncompiledBranch,
                        "Jinja that finds its tables in `graph`; run `dbt compile`".into(),
                    ),
                    place if is_macro => (ManualReason::Macro, format!("`{place}`")),
                    place => (ManualReason::Setting, format!("`{place}`")),
                };
                let reason = format!("`{old}` of {table} is named in {place}");
                self.manual.add(node, kind, file, reason);
            }
        }
        Ok(())
    }

    /// A test's stored failures may have the column, and what reads those is not edited.
    pub fn leave_stored_failures(&mut self) {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let tables = LazyCell::new(|| Tables::new(lineage));
        let children = BTreeSet::from_iter(
            self.renamed.keys().flat_map(|&it| graph.children(it)).map(|it| it.child),
        );
        for test in children.into_iter().filter(|&it| lineage.is_test(it)) {
            let info = &lineage.node(test).info;
            let named = info.aliases.iter().flat_map(|it| tables.find(it));
            let readers = graph
                .children(test)
                .map(|it| it.child)
                .chain(named.flat_map(|it| graph.children(it)).map(|it| it.child));
            for reader in readers {
                let reason = format!(
                    "it reads the stored failures of `{}`, which may have `{}`",
                    info.label, self.old
                );
                self.manual.add(reader, ManualReason::Setting, self.file_of(reader), reason);
            }
        }
    }

    /// A setting may come from a variable, or be given to a whole folder.
    pub fn leave_settings_not_found(&mut self) {
        let lineage = self.lineage();
        for &node in self.renamed.keys().filter(|&&it| !lineage.node(it).info.is_of_warehouse()) {
            let kept_columns =
                self.workspace.definition(node).into_iter().flat_map(|it| &it.keep_settings);
            let kept_columns = kept_columns.filter(|it| {
                it.reason != KeepReason::KeepList && has_word(&it.names, self.old.as_str())
            });
            for kept in kept_columns.filter(|it| !self.settings_seen.contains(&(node, it.reason))) {
                let setting = kept.reason.into_str().replace('_', " ");
                let reason = format!(
                    "its {setting} `{}` is not set in its own SQL or YAML file; look in \
                     dbt_project.yml",
                    lineage_core::text::one_line(&kept.names, 60)
                );
                self.manual.add(node, ManualReason::Setting, self.file_of(node), reason);
            }
        }
    }
}

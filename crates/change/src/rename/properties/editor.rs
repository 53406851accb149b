//! Tells which nodes a YAML file means, and changes its scalars and nothing around them.

use std::path::Path;

use lineage_core::{Dialect, ManualReason, NodeId, NodeKind, Span};
use lineage_edit::yaml::{File, Node};
use lineage_edit::{Location, occurrences};

use crate::rename::expression;
use crate::rename::job::Job;

/// Without quotes, dbt's YAML reader takes these for something other than text.
const NOT_TEXT: [&str; 7] = ["yes", "no", "on", "off", "true", "false", "null"];

fn as_plain_scalar(text: String) -> String {
    let is_safe = Dialect::is_word(&text) && !NOT_TEXT.contains(&&*text.to_lowercase());
    if is_safe { text } else { format!("\"{text}\"") }
}

pub(super) struct Editor<'a, 'j> {
    pub job: &'a mut Job<'j>,
    pub path: &'a Path,
    pub file: &'a Location,
    pub text: &'a str,
    pub document: &'a File,
    pub dialect: Dialect,
    /// What is being looked at also holds for other versions of the model.
    pub is_of_all_versions: bool,
}

impl Editor<'_, '_> {
    /// The renamed nodes of this name: one, or several versions of a model.
    fn renamed(&self, kinds: &[NodeKind], source: Option<&str>, name: &str) -> Vec<NodeId> {
        let is_it = |&node: &NodeId| {
            let info = &self.job.lineage().node(node).info;
            kinds.contains(&info.kind)
                && info.name == name
                && source.is_none_or(|it| info.fqn.iter().rev().nth(1).is_some_and(|own| own == it))
        };
        self.job.renamed.keys().copied().filter(is_it).collect()
    }

    pub fn own(&self, kind: NodeKind, source: Option<&str>, name: &str) -> Vec<NodeId> {
        let mut nodes = self.renamed(&[kind], source, name);
        nodes.retain(|&it| self.job.lineage().node(it).info.package == self.file.project);
        nodes
    }

    /// The renamed node that a call of `ref` or `source` means.
    pub fn referred(&self, call: &str) -> Option<NodeId> {
        let names: Vec<&str> = lineage_template::quoted_strings(call).collect();
        let found = match names[..] {
            [source, name] if call.contains("source(") => {
                self.renamed(&[NodeKind::Source], Some(source), name)
            }
            [name] | [_, name] if call.contains("ref(") => {
                self.renamed(&[NodeKind::Model, NodeKind::Seed, NodeKind::Snapshot], None, name)
            }
            _ => Vec::new(),
        };
        // Which version it means, only the compiled tests can tell.
        found.into_iter().find(|&it| self.version(it).is_none())
    }

    pub fn version(&self, node: NodeId) -> Option<&str> {
        let info = &self.job.lineage().node(node).info;
        info.id
            .split_once(&format!(".{}.v", info.name))
            .map(|(_, version)| version)
            .filter(|_| info.kind == NodeKind::Model)
    }

    pub fn leave(&mut self, scalar: &Node, node: NodeId, kind: ManualReason, reason: String) {
        let word = occurrences(scalar.text(), self.job.old.as_str()).first().copied();
        let span = word.and_then(|it| scalar.span_of(it, self.text));
        let span = span.unwrap_or(Span { end: scalar.span.start, ..scalar.span });
        self.job.manual.add(node, kind, self.file.clone().at(self.text, span), reason);
    }

    /// Leaves a scalar to a person if its text also serves something else, and says whether it did.
    fn leave_if_shared(&mut self, scalar: &Node, node: NodeId) -> bool {
        let others = match () {
            _ if self.is_of_all_versions => "the model's other versions share it",
            _ if self.document.is_shared(scalar) => "a YAML alias reuses this text",
            _ => return false,
        };
        let reason =
            format!("`{}` has to become `{}` here, but {others}", self.job.old, self.job.new.typed);
        self.leave(scalar, node, ManualReason::SharedText, reason);
        true
    }

    /// `part` is within the scalar's value. False if it is left to a person.
    pub fn replace(&mut self, scalar: &Node, part: Span, new: String, node: NodeId) -> bool {
        if self.leave_if_shared(scalar, node) {
            return false;
        }
        let Some(span) = scalar.span_of(part, self.text) else {
            let reason = format!("`{}` has to become `{new}` here", part.of(scalar.text()));
            self.leave(scalar, node, ManualReason::NoSafeEdit, reason);
            return false;
        };
        let is_all = scalar.is_plain() && part.of(scalar.text()) == scalar.text();
        let new = if is_all { as_plain_scalar(new) } else { new };
        self.job.patch.edit(self.path, self.file, self.text, span, new);
        true
    }

    /// Each scalar of `value` is SQL over this node's columns.
    pub fn sql(&mut self, value: &Node, node: NodeId) {
        for (_, scalar) in value.scalars() {
            let Job { renamed, old, new, .. } = &*self.job;
            let Some(edits) = expression::edits(scalar.text(), &renamed[&node], new, self.dialect)
            else {
                let reason = format!("`{old}` here may have to become `{}`", new.sql(self.dialect));
                self.leave(scalar, node, ManualReason::NoSafeEdit, reason);
                continue;
            };
            edits.into_iter().for_each(|(part, new)| _ = self.replace(scalar, part, new, node));
        }
    }

    /// Adds a key to a mapping, after its one-line `name`.
    pub fn add_key(&mut self, mapping: &Node, name: &Node, key: &str, value: &str, node: NodeId) {
        if self.leave_if_shared(name, node) {
            return;
        }
        let [start, name] = [mapping, name].map(|it| it.span.start as usize);
        let line_start = |at: usize| self.text[..at].rfind('\n').map_or(0, |it| it + 1);
        let (at, text) = if self.text[start..].starts_with('{') {
            (start + 1, format!("{key}: {value}, "))
        } else {
            let indent = " ".repeat(self.text[line_start(start)..start].chars().count());
            let end = self.text[name..].find(['\r', '\n']).map_or(self.text.len(), |it| name + it);
            (end, format!("\n{indent}{key}: {value}"))
        };
        self.job.patch.edit(self.path, self.file, self.text, Span::new(at, at), text);
    }

    /// The new name as a scalar that holds SQL.
    pub fn new_as_sql(&self) -> String {
        match self.job.new.needs_quotes {
            true => format!("'{}'", self.job.new.sql(self.dialect)),
            false => as_plain_scalar(self.job.new.typed.clone()),
        }
    }
}

//! Places beside a node's query that hold the column's name, and that no patch edits.

use std::collections::BTreeSet;

use lineage_core::ManualReason::{Macro, Setting};
use lineage_core::{BranchKind, Code, Definition, NodeId};
use lineage_edit::has_word;
use lineage_template::{Kind, Language, pieces, segments};

use super::job::Job;
use crate::ChangeError;

impl Job<'_> {
    /// `nodes` are those with a renamed column, and their children.
    pub fn leave_what_is_beside_queries(
        &mut self,
        nodes: &BTreeSet<NodeId>,
    ) -> Result<(), ChangeError> {
        let old = self.old.as_str();
        for &node in nodes {
            let Some(definition) = self.workspace.definition(node) else { continue };
            let is_named_in = |kind| {
                definition
                    .code()
                    .is_some_and(|it| it.branches_of(kind).any(|it| has_word(&it.sql, old)))
            };
            let mut found = Vec::new();

            let settings = definition.mentions.iter().filter(|it| it.is_test_setting());
            let settings = settings.filter(|it| it.may_name(old));
            found.extend(
                settings.map(|it| (Setting, format!("`{old}` is named in its `{}`", it.place))),
            );

            let is_written = definition.keep_settings.iter().any(|it| has_word(&it.names, old))
                || definition.build.macros.iter().any(|it| it.runs_beside && it.may_name(old));
            if !is_written && is_named_in(BranchKind::Hook) {
                found.push((Setting, format!("a hook gets `{old}` from a var or a setting")));
            }

            // A generic test's arguments are edited, and its macro is not.
            let is_hard_coded =
                definition.build.test_arguments.as_ref().is_some_and(|it| !has_word(it, old));
            if is_hard_coded && is_named_in(BranchKind::SideQuery) {
                found.push((Macro, format!("a query that its macro runs names `{old}`")));
            }

            if self.reads_result_by_name(node, definition)? {
                found.push((
                    Macro,
                    format!("its Jinja may take `{old}` by name from a query's result"),
                ));
            }
            for (kind, reason) in found {
                self.manual.add(node, kind, self.file_of(node), reason);
            }
        }
        Ok(())
    }

    /// The macros are loaded only for a node that runs a query.
    fn reads_result_by_name(
        &self,
        node: NodeId,
        definition: &Definition,
    ) -> Result<bool, ChangeError> {
        let runs_query = |it: &&Code| it.branches_of(BranchKind::SideQuery).next().is_some();
        let Some(code) = definition.code().filter(runs_query) else { return Ok(false) };
        let templates = self.workspace.templates(node)?;
        let called = code.rendering.iter().flat_map(|it| &it.macros);
        let called = called.filter_map(|&it| templates?.macros.get(it as usize));
        let own = called.filter(|it| it.package == definition.info.package).map(|it| &*it.text);
        Ok(own.chain(code.source.as_deref()).any(|it| looks_up(it, self.old.as_str())))
    }
}

/// Whether some tag has `row.name`, `row['name']`, `row.get('name')` or `attribute='name'`.
fn looks_up(template: &str, name: &str) -> bool {
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    let is_lookup = |(code, string): (&str, Option<&str>)| {
        let mut attributes =
            code.split('.').skip(1).filter_map(|it| it.split(|it| !is_in_word(it)).next());
        let code = code.trim_end();
        let holder = code.strip_suffix('[');
        let takes_key = holder
            .is_some_and(|it| it.ends_with(|it| is_in_word(it) || "])".contains(it)))
            || [".get(", "attribute=", "attr("].iter().any(|it| code.ends_with(it));
        attributes.any(|it| it.eq_ignore_ascii_case(name))
            || (takes_key && string.is_some_and(|it| it.eq_ignore_ascii_case(name)))
    };
    let mut tags = pieces(template, Language::Jinja).into_iter().filter(|it| it.kind != Kind::Text);
    tags.any(|it| segments(it.text).any(is_lookup))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_lookup_is_told_from_an_argument_and_from_sql() {
        for code in ["row.x", "r.rows[0]['x']", "r.columns[\"X\"]", "r | map(attribute='x')"] {
            assert!(super::looks_up(&format!("{{{{ {code} }}}}"), "x"), "{code}");
        }
        for text in
            ["t.x {{ values(ref('t'), 'x') }}", "{{ f(['x']) }}", "{{ run('t.x') }} {{ a.xy }}"]
        {
            assert!(!super::looks_up(text, "x"), "{text}");
        }
    }
}

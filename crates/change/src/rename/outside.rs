//! What a rename needs of the warehouse, and of those who query it.

use lineage_analysis::readers::{self, Exposed};
use lineage_analysis::{LogQuery, Logs};
use lineage_core::{Effect, ManualReason, NodeId, NodeKind, Tables};
use lineage_graph::Place;

use super::job::Job;
use crate::shape::dotted;
use crate::{ChangeError, columns};

impl Job<'_> {
    /// A table that no run makes afresh has to be altered.
    pub fn mind_table(&mut self, node: NodeId) {
        let (lineage, dialect) = (self.lineage(), self.workspace.dialect(node));
        let info = &lineage.node(node).info;
        let Some(table) = &info.relation else { return };
        let statement = |path: &Vec<_>| match &path[..] {
            [column] => {
                let [old, new] = [column, &self.new.stored(dialect)]
                    .map(|it: &lineage_sql::Name| dialect.quote(it.as_str()));
                format!("alter table {} rename column {old} to {new};", table.quoted(dialect))
            }
            _ => format!("rename the field `{}` in {table}", dotted(path)),
        };
        let statements = self.renamed[&node].iter().map(statement).collect::<Vec<_>>().join(" ");
        let is_built = |it: &NodeId| {
            !matches!(lineage.node(*it).info.kind, NodeKind::Source | NodeKind::Table)
        };
        let title = self.title(node);
        if !is_built(&node) {
            let has_builder = self.workspace.graph().parents(node).next().is_some()
                || Tables::new(lineage).sharers(node).iter().any(is_built);
            if !has_builder {
                let reason = format!(
                    "no project builds {title}, so update its loader and alter the table \
                     yourself: {statements}"
                );
                self.manual.add(node, ManualReason::Warehouse, None, reason);
            }
        } else if info.kind == NodeKind::Snapshot {
            self.notes.push(format!(
                "The snapshot {title} stores its history under the old name. Before its next run, \
                 execute: {statements}"
            ));
        } else if info.materialized.as_deref() == Some("incremental") {
            self.notes.push(format!(
                "{title} is incremental. Build it with --full-refresh, or execute this before its \
                 next run: {statements}"
            ));
        }
    }

    /// A BI tool writes its queries from its files, so edits there take care of its own.
    pub fn list_readers(
        &mut self,
        logs: &Logs,
        query: &LogQuery,
        edited_tools: &[&str],
    ) -> Result<(), ChangeError> {
        let lineage = self.lineage();
        let exposed: Exposed =
            self.columns().map(|it| (Place::of_column(lineage, it), Effect::Breaks)).collect();
        let readers = readers::readers(self.workspace.graph(), logs, query, (&exposed, &[]))?;
        let users = readers.iter().flat_map(|it| &it.users);
        for user in
            users.filter(|it| !edited_tools.iter().any(|own| it.tool.eq_ignore_ascii_case(own)))
        {
            let places = user.places.iter().filter(|(_, effect)| **effect == user.effect);
            let names: Vec<String> =
                places.clone().map(|(&it, _)| columns::title(lineage, it)).collect();
            let how = match user.effect {
                Effect::Breaks => "names",
                Effect::Reshaped => "selects all columns, and so will see the new name of",
                _ => "may read",
            };
            let who = if user.user.is_empty() { "someone" } else { &user.user };
            let mut reason =
                format!("{who} {how} {}, last on {}", names.join(", "), user.last.day());
            reason.extend((!user.tool.is_empty()).then(|| format!(", with {}", user.tool)));
            reason.extend((!user.documents.is_empty()).then(|| {
                format!(" ({})", Vec::from_iter(user.documents.iter().cloned()).join(", "))
            }));
            let node = { places }.next().map(|(it, _)| it.node);
            self.manual.add(node, ManualReason::Reader, None, reason);
        }
        let renamed = self.renamed.keys().copied();
        let unknown = readers::unknown_readers(self.workspace.graph(), readers.as_ref(), renamed);
        if !unknown.is_empty() {
            let names =
                Vec::from_iter(unknown.iter().map(|&it| columns::title(lineage, Place::whole(it))));
            let why = match readers {
                None => "the store has no audit logs",
                Some(_) => "the logs may not show them all, and `lineage impact` says why",
            };
            self.notes.push(format!(
                "Queries of {} from outside these projects are unknown: {why}.",
                names.join(", ")
            ));
        }
        for (model, place, _, job) in readers.iter().flat_map(|it| &it.builds) {
            let reason = columns::read_in_build(lineage, *place, job);
            self.manual.add(*model, ManualReason::Reader, None, reason);
        }
        Ok(())
    }
}

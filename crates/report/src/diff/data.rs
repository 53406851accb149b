//! A diff for programs.

use std::collections::BTreeMap;
use std::io::{self, Write};

use lineage_change::diff::{Break, NodeChange, Rebuilt};
use lineage_core::NodeKind;
use serde_json::{Value, json};

use super::Report;
use crate::location::WireLocation;

fn change(change: &NodeChange) -> Value {
    let renamed = change.renamed.iter().map(|(from, to)| json!({"from": from, "to": to}));
    let types =
        change.retyped.iter().map(|it| json!({"column": it.column, "from": it.from, "to": it.to}));
    json!({
        "id": change.info.id,
        "kind": change.info.kind,
        "name": change.info.label,
        "category": change.category.as_str(),
        "from": change.from,
        "added": change.added,
        "removed": change.removed,
        "renamed": Vec::from_iter(renamed),
        "retyped": Vec::from_iter(change.retyped.iter().map(|it| &it.column)),
        "types": Vec::from_iter(types),
        "redefined": change.redefined,
        "changes_rows": change.changes_rows,
        "reasons": change.reasons,
    })
}

fn rebuilt(it: &Rebuilt) -> Value {
    json!({"id": it.id, "reason": it.reason, "columns": it.columns, "changes_rows": it.changes_rows})
}

fn broken(it: &Break) -> Value {
    let location = WireLocation::new(it.location.as_ref(), &|it| it.file.clone());
    json!({"id": it.id, "kind": it.kind, "reason": it.reason, "location": location})
}

fn joined(selectors: &BTreeMap<String, Vec<String>>) -> BTreeMap<&String, String> {
    selectors.iter().map(|(project, terms)| (project, terms.join(" "))).collect()
}

impl Report<'_> {
    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (diff, audience) = (self.diff, self.audience());
        let (sources, models): (Vec<_>, Vec<_>) = diff
            .changes
            .iter()
            .partition(|it| matches!(it.info.kind, NodeKind::Source | NodeKind::Table));
        let mut rebuild = Vec::from_iter(diff.rebuild.iter().map(|it| &it.id));
        rebuild.sort();
        let answer = json!({
            "verdict": self.verdict(),
            "models": Vec::from_iter(models.into_iter().map(change)),
            "sources": Vec::from_iter(sources.into_iter().map(change)),
            "rebuild": rebuild,
            "rebuild_reasons": Vec::from_iter(diff.rebuild.iter().map(rebuilt)),
            "selector": joined(&diff.selectors).into_values().next().unwrap_or_default(),
            "selectors": joined(&diff.selectors),
            "state_modified": diff.state_modified,
            "history": Vec::from_iter(diff.history.iter().map(rebuilt)),
            "restate": joined(&diff.restate).into_values().next().unwrap_or_default(),
            "breaks": Vec::from_iter(diff.breaks.iter().map(broken)),
            "users": audience.map(|it| it.wire()).unwrap_or_default(),
            "readers_known": diff.readers.is_some() && diff.unwatched.is_empty(),
            "notes": self.notes(),
        });
        crate::json::write(out, &answer)
    }
}

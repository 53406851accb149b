//! What differs in meaning between two versions of a project, and what has to be rebuilt.
//!
//! `compare` goes down the graph and fingerprints each node's SQL on both sides, with `identity`
//! saying which tables and columns are the same. `columns` pairs the columns, `templates`
//! compares the branches of Jinja, `settings` and `marks` what is not SQL, and `semantics` the metrics. `structs`
//! and `details` say more exactly what changed. `rebuild` follows the changed data down, and
//! `consumers`, `settled`, `failures` and `jinja_faults` find what breaks and who is affected.

mod columns;
mod compare;
mod consumers;
mod details;
mod failures;
mod identity;
mod jinja_faults;
mod marks;
mod rebuild;
mod semantics;
mod settings;
mod settled;
mod structs;
mod templates;
mod types;
mod version;

use crate::{ChangeError, ProjectVersion};
pub(crate) use compare::compare;
pub use types::{
    Break, Category, Diff, FilterChange, Gate, NodeChange, Reached, Rebuilt, Request, Retyped,
    Rewrite, Stored,
};

pub fn diff(both: &[ProjectVersion; 2], request: &Request) -> Result<Diff, ChangeError> {
    let [before, after] = both;
    let (old, new) = (&before.workspace, &after.workspace);
    let mut diff = Diff { changes: compare::compare_for_review(old, after), ..Diff::default() };
    let forward_only = request.forward_only.map(|it| new.graph().select(it, &[])).transpose()?;
    rebuild::mark_forward_only(new, &mut diff.changes, &forward_only.unwrap_or_default());
    rebuild::plan(old, new, &mut diff);
    diff.changes.extend(semantics::compare(old, new, &diff.changes));
    diff.changes.extend(marks::of_run_hooks(old, new));
    diff.notes.extend(marks::naming_note(old, new, &diff.changes));
    consumers::add_breaks(old, after, request.stored.as_ref(), &mut diff)?;
    settled::add_contracts(old, after, &mut diff);
    settled::add_unit_tests(new, &mut diff);
    settled::add_edited_fixtures(old, after, &mut diff);
    failures::add(old, new, &mut diff)?;
    consumers::add_reached(old, request.stored.as_ref(), &mut diff)?;
    consumers::add_readers(before, request.stored.as_ref(), &mut diff)?;
    if let [first, others @ ..] = &after.borrowed_sql()[..] {
        let more = match others.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        diff.notes.push(format!(
            "dbt did not compile `{first}`{more} in AFTER, and lineage could not render the Jinja \
             as dbt does. The SQL is taken from BEFORE, so this diff may miss a change. Run \
             `dbt compile` to be sure."
        ));
    }
    if ProjectVersion::may_hide_edited_vars(both) {
        diff.notes.push(
            "Both sides were rendered with the vars of one dbt_project.yml, so this \
            diff misses any edited var. Put a copy of each side's dbt_project.yml beside its \
            manifest."
                .into(),
        );
    }
    diff.changes.sort_by(|a, b| (a.category, &a.info.id).cmp(&(b.category, &b.info.id)));
    Ok(diff)
}

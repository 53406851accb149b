//! The edits that rename a column in people's own files.
//!
//! `models` goes down the graph, and has `query` plan the edits to each node's compiled SQL and
//! prove them by resolving it again. `manual` maps them to files. Where we render a template,
//! `template` edits that and proves it by rendering again, and `shared` sees to macros and vars.
//! `config`, `properties` and
//! `bi` do the same for what is not SQL, `beside` lists the hooks and settings that they miss, and
//! `outside` what no file here holds.

mod beside;
mod bi;
mod config;
mod expression;
mod job;
mod manual;
mod models;
mod outside;
mod partners;
mod project_files;
mod properties;
mod query;
mod shared;
mod template;
mod template_rewrites;
mod template_text;
mod unrendered;
mod unseen;
mod varying;

use lineage_analysis::usage::Selection;
use lineage_analysis::{LogQuery, Logs};
use lineage_edit::FileChange;
use lineage_engine::Workspace;
use lineage_graph::Place;
use lineage_sql::Name;

use crate::new_name::NewName;
use crate::{ChangeError, Checkout, columns};
use job::Job;
pub use manual::Manual;

pub struct Request<'a> {
    pub selection: &'a Selection,
    pub to: &'a str,
    /// Columns that only pass it on take the new name too.
    pub propagates: bool,
    pub logs: &'a Logs<'a>,
    pub query: &'a LogQuery,
    pub checkout: &'a Checkout,
}

#[derive(Debug)]
pub struct Rename {
    pub subject: Place,
    pub to: String,
    /// Every column that takes the name, the subject among them.
    pub renamed: Vec<Place>,
    /// In order of path.
    pub files: Vec<FileChange>,
    pub manual: Vec<Manual>,
    /// Each is a whole sentence.
    pub notes: Vec<String>,
}

/// It writes nothing.
pub fn rename(workspace: &Workspace, request: &Request) -> Result<Rename, ChangeError> {
    let lineage = workspace.lineage();
    let subjects = columns::selected(workspace.graph(), request.selection)?;
    let Some((subject, column)) = subjects.first().and_then(|it| Some((*it, it.column?))) else {
        return Err(ChangeError::NoColumn { verb: "rename" });
    };
    let mut origins = columns::with_sharers(workspace.graph(), &[subject]);
    if subjects.iter().any(|it| !origins.contains(it)) {
        let found = subjects.iter().map(|&it| columns::title(lineage, it)).collect();
        return Err(ChangeError::SeveralColumns { found });
    }
    let (mut frozen, mut paired) = (Vec::new(), Vec::new());
    // A macro or a var that proves to serve something else too is left alone the next time.
    let mut job = loop {
        let (renamed, what_if, patch, manual, settings_seen, in_yaml, notes) = Default::default();
        let subjects = origins.iter().map(|it| it.node);
        let mut job = Job {
            workspace,
            checkout: request.checkout,
            old: Name::new(&lineage.column(column).name),
            new: NewName::parse(request.to, lineage, column, workspace.dialect(subject.node))?,
            propagates: request.propagates,
            renamed,
            reach: subjects.clone().chain(workspace.graph().descendants(subjects)).collect(),
            what_if,
            patch,
            manual,
            settings_seen,
            in_yaml,
            templates: template::TemplateEdits::new(frozen.clone()),
            notes,
        };
        job.edit_models(&origins)?;
        let mut partners = job.partners();
        partners.retain(|(_, all)| all.iter().all(|it| !origins.contains(it)));
        if request.propagates && !partners.is_empty() {
            origins.extend(
                partners.iter().flat_map(|(_, all)| columns::with_sharers(workspace.graph(), all)),
            );
            paired.extend(partners);
            continue;
        }
        for (model, partners) in paired.iter().chain(&partners) {
            job.note_partners(*model, partners);
        }
        match job.edit_shared_texts()? {
            refused if refused.is_empty() => break job,
            refused => frozen.extend(refused),
        }
    };
    job.edit_project_files()?;
    let edited_tools = job.edit_bi_files()?;
    job.list_readers(request.logs, request.query, &edited_tools)?;
    let renamed = job.columns().map(|it| Place::of_column(lineage, it)).collect();
    let (files, manual) = (job.patch.finish(), job.manual.finish());
    Ok(Rename { subject, to: job.new.typed, renamed, files, manual, notes: job.notes })
}

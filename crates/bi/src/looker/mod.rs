//! Looker: LookML, dashboards, Looks and query history.
//!
//! `read` turns files into projects of documents. `lookml` does with those what Looker does: it
//! follows includes, applies refinements and extends, and expands constants and Liquid. `content`
//! adds the dashboards, and `lower` makes the shared model of it all. `pull` fetches from the API,
//! and `rename` helps to edit the files.

mod content;
mod lookml;
mod lower;
mod paths;
mod placeholders;
pub mod pull;
mod read;
mod remove;
mod rename;
mod resolved;

use lineage_core::files::Unreadable;
use lineage_core::{BiTool, Project, Span};
use lineage_edit::{FileState, Origin};

use crate::model::Model;
use crate::settings::Settings;
use crate::snippet::Snippet;
use crate::tool::{Candidate, Editor, Files, ReadError, Tool};
use crate::warehouse::Context;
pub use lookml::syntax::parse;

pub struct Looker;

impl Tool for Looker {
    fn id(&self) -> BiTool {
        BiTool::Looker
    }

    fn inputs(&self) -> &'static [&'static str] {
        &["LookML", "JSON from Looker's API"]
    }

    fn recognises(&self, file: &Candidate) -> Result<bool, Unreadable> {
        read::recognises(file)
    }

    fn read(&self, files: Files, settings: &Settings) -> Result<Vec<Project>, ReadError> {
        read::read(files, settings)
    }

    fn lower<'a>(&self, context: &Context<'a>) -> Model<'a> {
        let own = context.projects.iter().enumerate().filter(|(_, it)| self.owns(it.kind));
        let (files, contents) = lookml::files::ParsedFiles::new(own);
        let mut resolved = lookml::resolve(files, &content::combine::field_names(&contents));
        content::combine::add_dashboards(contents, &mut resolved);
        lower::lower(resolved, context)
    }
}

impl Editor for Looker {
    fn origin(&self, snippet: &Snippet, text: String, region: Span, state: FileState) -> Origin {
        rename::origin(snippet, text, region, state)
    }

    fn edit(&self, file: &str, span: Span, column: &str) -> (Span, String) {
        rename::with_own_sql(file, span, column).unwrap_or((span, column.into()))
    }

    fn shows_lines_of(&self, file: &str) -> bool {
        file.ends_with(".lkml") && !file.contains(".dashboard.")
    }

    fn without_fields(
        &self,
        file: (&str, &str),
        text: &str,
        fields: &[crate::UnusedField],
    ) -> (Vec<Span>, Vec<usize>) {
        remove::without_fields(file, text, fields)
    }

    fn loose_sql(&self, file: &str) -> Vec<Span> {
        rename::triggers(file)
    }
}

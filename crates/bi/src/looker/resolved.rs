//! What LookML comes to, once includes, refinements, extends and templates are dealt with.

use std::collections::BTreeMap;
use std::sync::Arc;

use lineage_core::{Diagnostic, DiagnosticCode, Role, Span, text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::content::history::History;
use super::content::stored::Dashboard;
use super::paths::is_dashboard;
use super::placeholders::references;
use crate::link_error::Line;
use crate::settings::Connection;

#[derive(Debug, Default)]
pub struct Resolved<'a> {
    pub files: Vec<File<'a>>,
    pub models: Vec<Model>,
    /// A view is here once for each way in which models resolve it.
    pub views: Vec<View>,
    pub explores: Vec<Explore>,
    /// Dashboards and Looks, each with its file.
    pub dashboards: Vec<(usize, Dashboard)>,
    pub history: History,
}

impl<'a> Resolved<'a> {
    pub fn file(&self, at: Location) -> &File<'a> {
        &self.files[at.file as usize]
    }

    pub fn line(&self, at: Location) -> Line {
        let before = self.file(at).line_starts.partition_point(|&start| start <= at.span.start);
        Line { file: at.file as usize, number: before.max(1) as u32 }
    }

    pub fn line_of_word(&self, at: Location, word: &str) -> Line {
        self.line(self.locate(at, word))
    }

    pub fn models_of(&self, view: &View) -> impl Iterator<Item = &Model> {
        view.models.iter().map(|&it| &self.models[it])
    }

    /// Where `word` is first written whole in the text at `at`, or else the start of that text.
    pub fn locate(&self, at: Location, word: &str) -> Location {
        let text = at.span.of(self.file(at).text).to_ascii_lowercase();
        let word = word.lines().next().unwrap_or_default().to_ascii_lowercase();
        let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
        let is_whole = |&(start, _): &(usize, _)| {
            !text[..start].ends_with(is_in_word)
                && !text[start + word.len()..].starts_with(is_in_word)
        };
        let found = text.match_indices(&word).find(is_whole).filter(|_| !word.is_empty());
        let start = at.span.start as usize;
        let span = found.map(|(offset, _)| Span::new(start + offset, start + offset + word.len()));
        Location { span: span.unwrap_or(at.span), ..at }
    }
}

#[derive(Debug, Default)]
pub struct File<'a> {
    /// A position among the projects that were given.
    pub project: usize,
    /// The LookML project that it belongs to, which may be an imported one.
    pub package: String,
    pub path: &'a str,
    /// Empty for dashboards, which are stored without their text.
    pub text: &'a str,
    /// It is JSON from Looker's API.
    pub is_export: bool,
    /// It could not be parsed, so that nothing in it is known.
    pub is_unread: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// The models that include it.
    pub models: Vec<usize>,
    /// Its project's constants, if it is a dashboard's file.
    pub constants: FxHashMap<String, String>,
    pub line_starts: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// A position in [`Resolved::files`].
    pub file: u32,
    pub span: Span,
}

impl File<'_> {
    /// What the dashboard in it is most likely called, if it is a LookML dashboard's file.
    pub fn dashboard_name(&self) -> Option<&str> {
        self.path.rsplit('/').next()?.split('.').next().filter(|_| is_dashboard(self.path))
    }

    pub fn diagnostic(&self, code: DiagnosticCode, message: String, span: Span) -> Diagnostic {
        let (file, excerpt) = (Some(self.path.into()), Some(text::excerpt(self.text, span)));
        Diagnostic { code, message, file, excerpt }
    }
}

#[derive(Debug, Default)]
pub struct Model {
    /// Empty for the stand-in that holds the views which no model includes.
    pub name: String,
    pub project: usize,
    pub connection: Connection,
    /// What the warehouse calls the databases and schemas that it names.
    pub names: BTreeMap<String, String>,
    /// Positions in [`Resolved::views`].
    pub views: FxHashMap<String, usize>,
    /// Includes that lead nowhere. Anything could be in them.
    pub missing_includes: Vec<String>,
    /// The files that it includes and that could not be parsed.
    pub unread_files: Vec<usize>,
    /// The query of each datagroup.
    pub triggers: FxHashMap<String, Sql>,
}

/// A name, and where it is written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Named {
    pub name: String,
    pub at: Location,
}

/// SQL that still has its `${…}`.
#[derive(Clone, Debug, Default)]
pub struct Sql {
    /// Between them, they take every Liquid branch.
    pub variants: Vec<String>,
    /// What its Liquid names, which may be fields.
    pub liquid_names: Vec<String>,
    /// A variable has each of its values within a branch, whose condition may rule some out.
    pub is_speculative: bool,
    pub at: Location,
}

impl Sql {
    /// The variants that are not blank.
    pub fn branches(&self) -> impl Iterator<Item = &String> {
        self.variants.iter().filter(|it| !it.trim().is_empty())
    }
}

#[derive(Clone, Debug, Default)]
pub struct View {
    pub name: String,
    pub at: Location,
    /// The models that resolve it this way.
    pub models: Vec<usize>,
    pub source: Source,
    /// `explore.join`, if that join gives it a table of its own.
    pub only_in: Option<String>,
    /// Its own name, and those of the views that it extends.
    pub ancestry: Vec<String>,
    /// The columns by which its derived table is partitioned, sorted or indexed.
    pub keys: Vec<String>,
    /// What rebuilds its derived table: a query, or a datagroup.
    pub trigger: Option<Sql>,
    pub datagroup: Option<String>,
    /// An UNNEST that stands in `sql_table_name`. It becomes the clause of each join of the view.
    pub unnest: Option<Sql>,
    pub fields: Vec<Field>,
    pub sets: Vec<(String, Vec<Named>)>,
    pub extends_error: Option<ExtendsError>,
    /// Another view extends it, so it may never be meant to have a table.
    pub is_extended: bool,
    /// By each name and alias in lower case, a position in `fields` and one in its columns.
    pub by_name: FxHashMap<String, (usize, usize)>,
}

impl View {
    /// A position in `fields`, and the column that the name stands for.
    pub fn field(&self, name: &str) -> Option<(usize, &str)> {
        let &(field, column) = self.by_name.get(&name.to_lowercase())?;
        Some((field, &self.fields[field].columns[column]))
    }

    pub fn set(&self, name: &str) -> Option<&[Named]> {
        self.sets.iter().find(|(own, _)| own == name).map(|(_, items)| &items[..])
    }

    /// False if it has only parameters, and fields that are made of other fields.
    pub fn reads_its_table(&self) -> bool {
        let reads =
            |text: &String| references(text).any(|it| it == "TABLE") || !text.contains("${");
        let counts = |field: &Field| field.is_measure && field.expressions.is_empty();
        self.fields.is_empty()
            || self.fields.iter().any(|it| {
                counts(it) || it.expressions.iter().flat_map(|(_, sql)| &sql.variants).any(reads)
            })
    }
}

/// Why a view or an explore is not whole.
#[derive(Clone, Debug)]
pub enum ExtendsError {
    /// It extends one that is not there.
    MissingParent(Named),
    Circular(Named),
}

#[derive(Clone, Debug, Default)]
pub enum Source {
    /// A table of the view's own name, unless an explore joins it by unnesting.
    #[default]
    Implicit,
    Table(Sql),
    Derived(Sql),
    Native(NativeTable),
}

impl Source {
    pub fn sql(&self) -> Option<&Sql> {
        if let Self::Table(sql) | Self::Derived(sql) = self { Some(sql) } else { None }
    }
}

/// A derived table that is a query of an explore.
#[derive(Clone, Debug, Default)]
pub struct NativeTable {
    pub explore: Named,
    /// Each with the explore's field that it is.
    pub columns: Vec<(String, Named)>,
    pub derived_columns: Vec<(String, Sql)>,
    /// Filters and sorts.
    pub conditions: Vec<Named>,
}

#[derive(Clone, Debug, Default)]
pub struct Field {
    pub name: String,
    pub at: Location,
    /// What it is called in queries: its name, or one for each timeframe of a group.
    pub columns: Vec<String>,
    /// Other names, each with the one that it stands for.
    pub aliases: Vec<(String, String)>,
    pub is_measure: bool,
    pub is_primary_key: bool,
    pub description: Option<String>,
    /// Looker's, such as `number` or `sum`.
    pub data_type: Option<String>,
    pub tags: Vec<String>,
    /// A link or a label is only mentioned, since the field's own query runs without it.
    pub expressions: Vec<(Role, Sql)>,
    pub references: Vec<Reference>,
}

/// A field or a set that a parameter names outside any SQL.
#[derive(Clone, Debug)]
pub struct Reference {
    pub key: &'static str,
    pub role: Role,
    pub field: Named,
}

#[derive(Clone, Debug, Default)]
pub struct Explore {
    pub name: String,
    pub at: Location,
    pub model: usize,
    pub description: Option<String>,
    /// The first is its base view, whose conditions are the explore's own filters.
    pub joins: Vec<Join>,
    /// The one that ends its cache.
    pub datagroup: Option<String>,
    /// What may be fields' names in the parameters that have no meaning here, such as `query`.
    pub mentions: Vec<Named>,
    /// Its `fields` parameter.
    pub fields: Option<Vec<String>>,
    pub extends_error: Option<ExtendsError>,
    pub is_extended: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Join {
    pub alias: String,
    pub view: Named,
    pub conditions: Vec<Sql>,
    /// A whole JOIN clause, such as an UNNEST.
    pub clause: Option<Sql>,
    /// Fields that decide rows: a foreign key, or a filter that is always on.
    pub references: Vec<Named>,
    pub has_foreign_key: bool,
    /// It replaces the view's own.
    pub table: Option<Sql>,
    pub fields: Option<Vec<String>>,
    /// A position in [`Resolved::views`], if the model has the view.
    pub found: Option<usize>,
    /// The columns of its view that queries of the explore may not use.
    pub left_out: Arc<FxHashSet<String>>,
}

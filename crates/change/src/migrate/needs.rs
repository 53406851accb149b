//! How a table that exists differs from what its model wants.

use lineage_core::{ArcStr, DdlOptions, DeclaredColumn, Dialect, NodeId, NodeKind, TableName};
use lineage_engine::Workspace;
use lineage_sql::{Name, case_matters};

use super::column::{Column, Typed};
use super::request::{Policy, Request};
use super::rules::MigrationRules;
use crate::columns::column_at;
use crate::type_names::{holds, may_be_same};

pub(super) struct Existing<'a> {
    pub id: &'a str,
    pub name: &'a TableName,
    pub columns: &'a [DeclaredColumn],
    /// A catalog does not say, so these are from the contract that the table was built under.
    pub not_null: &'a [String],
    /// The columns that the model has renamed since, in the order in which that can be done.
    pub renamed: &'a [(String, String)],
    pub redefined: &'a [String],
    pub options: &'a DdlOptions,
    /// Views that the warehouse ties to it.
    pub has_bound_views: bool,
}

/// The table's columns in order, and then the new ones. The notes are whole sentences.
pub(super) fn columns(
    workspace: &Workspace,
    rules: &MigrationRules,
    node: NodeId,
    existing: &Existing,
    request: &Request,
    notes: &mut Vec<String>,
) -> Vec<Column> {
    let as_it_is = |it: &DeclaredColumn| {
        let is_not_null = is_among(existing.not_null, &it.name);
        let old =
            Some(Typed { name: it.name.to_string(), ty: text_of(&it.data_type), is_not_null });
        Column { new: old.clone(), old, comment: text_of(&it.description), ..Column::default() }
    };
    let mut needs = Needs {
        workspace,
        node,
        existing,
        rules,
        dialect: workspace.dialect(node),
        is_strict: request.policy == Policy::Strict,
        is_append_only: request.is_append_only,
        columns: existing.columns.iter().map(as_it_is).collect(),
        is_wanted: vec![false; existing.columns.len()],
    };
    let lineage = workspace.lineage();
    let (label, mut untyped) = (&lineage.node(node).info.label, Vec::new());
    let wanted = lineage.members(node, None).into_iter().map(|it| lineage.column(it));
    for wanted in wanted.filter(|it| !it.inferred) {
        let (name, ty) = (&wanted.name, wanted.data_type.as_deref());
        if let Some(at) = needs.holder_of(name) {
            untyped.extend(ty.is_none().then(|| name.to_string()));
            needs.fit(at, name, ty);
            continue;
        }
        needs.columns.push(Column { new: Some(needs.fresh(name, ty)), ..Column::default() });
        notes.extend(needs.wants_not_null(name).then(|| {
            format!(
                "`{label}.{name}` is added without NOT NULL, since existing rows have \
                 no value for it."
            )
        }));
    }
    let listed = |names: &[String]| format!("`{}`", names.join("`, `"));
    if !existing.redefined.is_empty() {
        let names = listed(existing.redefined);
        notes.push(format!("`{label}` redefines {names}. Existing rows keep their old values."));
    }
    if !untyped.is_empty() && needs.is_strict {
        let names = listed(&untyped);
        notes.push(format!(
            "The types that `{label}` gives {names} are unknown, so the table keeps its current \
             types."
        ));
    }
    needs.settle_leftovers();
    needs.columns
}

fn is_among(names: &[String], name: &str) -> bool {
    names.iter().any(|it| it.eq_ignore_ascii_case(name))
}

fn version(name: &str, number: usize) -> String {
    format!("{name}_{}{number}", if name.chars().any(char::is_lowercase) { 'v' } else { 'V' })
}

struct Needs<'a> {
    workspace: &'a Workspace,
    node: NodeId,
    existing: &'a Existing<'a>,
    rules: &'a MigrationRules,
    dialect: Dialect,
    is_strict: bool,
    is_append_only: bool,
    columns: Vec<Column>,
    /// For each column that exists.
    is_wanted: Vec<bool>,
}

impl Needs<'_> {
    fn is_same(&self, first: &str, second: &str) -> bool {
        Name::new(first).matches(&Name::new(second), case_matters(self.dialect))
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.existing.columns.iter().position(|it| self.is_same(&it.name, name))
    }

    fn find_before_rename(&self, name: &str) -> Option<usize> {
        let (from, _) = self.existing.renamed.iter().find(|(_, to)| to == name)?;
        self.find(from)
    }

    /// The existing column that has the values of this wanted one.
    fn holder_of(&self, name: &str) -> Option<usize> {
        let renamed = self.existing.renamed;
        let is_free =
            |to: &str| self.find(to).is_none() || renamed.iter().any(|it| self.is_same(&it.0, to));
        let has_left = renamed.iter().any(|(from, to)| self.is_same(from, name) && is_free(to));
        self.find(name).filter(|_| !has_left).or_else(|| self.find_before_rename(name))
    }

    fn is_the_models(&self, name: &str) -> bool {
        column_at(self.workspace.graph(), self.node, &[Name::new(name)]).is_some()
    }

    fn wants_not_null(&self, name: &str) -> bool {
        self.workspace.definition(self.node).is_some_and(|it| is_among(&it.build.not_null, name))
    }

    fn fresh(&self, name: &str, ty: Option<&str>) -> Typed {
        Typed {
            name: name.into(),
            ty: ty.and_then(|it| self.rules.types.writable(it, self.dialect)),
            is_not_null: false,
        }
    }

    /// Append-only: a column's newest version, and the names of those before it.
    fn versions(&self, mut at: usize, name: &str) -> (usize, Vec<String>) {
        let name_at = |at: usize| self.existing.columns[at].name.to_string();
        let mut forebears =
            Vec::from_iter(self.find_before_rename(name).filter(|&it| it != at).map(name_at));
        let numbered = |number| {
            self.find(&version(name, number)).filter(|&it| !self.is_the_models(&name_at(it)))
        };
        for later in (2..).map_while(numbered) {
            forebears.push(name_at(std::mem::replace(&mut at, later)));
        }
        (at, forebears)
    }

    /// Makes the existing column `at` the wanted one.
    fn fit(&mut self, at: usize, name: &str, ty: Option<&str>) {
        let (at, mut forebears) =
            if self.is_append_only { self.versions(at, name) } else { (at, Vec::new()) };
        self.is_wanted[at] = true;
        let (old, dialect) = (&self.existing.columns[at], self.dialect);
        let is_renamed = forebears.is_empty() && !self.is_same(&old.name, name);
        let is_retyped = old.data_type.as_deref().zip(ty).is_some_and(|(from, to)| {
            !may_be_same(from, to, dialect) && (self.is_strict || !holds(from, to, dialect))
        });
        if self.is_append_only && (is_retyped || is_renamed) {
            let is_free = |it: &String| self.find(it).is_none() && !self.is_the_models(it);
            let free = (2..).map(|it| version(name, it)).find(is_free).filter(|_| !is_renamed);
            let ty = if is_retyped { ty } else { old.data_type.as_deref() };
            let new = Some(self.fresh(free.as_deref().unwrap_or(name), ty));
            forebears.push(old.name.to_string());
            let shown_as = Some(name.into());
            self.columns.push(Column { new, forebears, shown_as, ..Column::default() });
            return;
        }
        let was_not_null = is_among(self.existing.not_null, &old.name);
        let new = Some(Typed {
            name: if is_renamed { name.into() } else { old.name.to_string() },
            ty: if is_retyped { self.fresh(name, ty).ty } else { text_of(&old.data_type) },
            is_not_null: self.wants_not_null(name) && (self.is_strict || was_not_null),
        });
        let shown_as = (!forebears.is_empty()).then(|| name.into());
        self.columns[at] = Column { new, forebears, shown_as, ..self.columns[at].clone() };
    }

    fn settle_leftovers(&mut self) {
        // dbt adds its own columns to a snapshot, and a star of unknown width may give any.
        let own = self.workspace.lineage().node(self.node);
        let may_drop = self.is_strict && !self.is_append_only && own.columns_complete;
        let is_dbts = |it: &Typed| {
            own.info.kind == NodeKind::Snapshot && it.name.to_lowercase().starts_with("dbt_")
        };
        for (column, &is_wanted) in self.columns.iter_mut().zip(&self.is_wanted) {
            if let Some(old) = column.old.clone().filter(|it| !is_wanted && !is_dbts(it)) {
                // New rows will have no value for one that stays.
                column.new = (!may_drop).then_some(Typed { is_not_null: false, ..old });
            }
        }
    }
}

fn text_of(shared: &Option<ArcStr>) -> Option<String> {
    shared.as_deref().map(Into::into)
}

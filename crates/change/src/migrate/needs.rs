//! How a table that exists differs from what its model wants.

use lineage_core::{DeclaredColumn, Dialect, NodeId, NodeKind, TableName};
use lineage_sql::{Name, Scalar, Type, case_matters};

use super::{Policy, Request};
use crate::Compiler;
use crate::types::{holds, may_be_same};

pub(super) struct Existing<'a> {
    pub name: &'a TableName,
    pub columns: &'a [DeclaredColumn],
    /// A catalog does not say, so these are from the contract that the table was built under.
    pub not_null: &'a [String],
    /// The columns that the model has renamed since, in the order in which that can be done.
    pub renamed: &'a [(String, String)],
    pub redefined: &'a [String],
}

/// A column as it is, as it is to be, or both.
#[derive(Clone, Debug, Default)]
pub(super) struct Column {
    pub old: Option<Typed>,
    /// Absent if it is to go.
    pub new: Option<Typed>,
    /// Append-only: the columns that hold its earlier values, the oldest first.
    pub forebears: Vec<String>,
    /// Append-only: what the model calls it.
    pub shown_as: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Typed {
    pub name: String,
    /// Absent if it is not known well enough to be written.
    pub ty: Option<String>,
    pub is_not_null: bool,
}

impl Column {
    pub fn is_changed(&self) -> bool {
        self.old != self.new
    }

    pub fn retyping(&self) -> Option<(&str, Option<&str>)> {
        let (old, new) =
            self.old.as_ref().zip(self.new.as_ref()).filter(|(old, new)| old.ty != new.ty)?;
        Some((old.ty.as_deref()?, new.ty.as_deref()))
    }

    /// The column of which some data may go.
    pub fn loss(&self, dialect: Dialect) -> Option<&String> {
        let is_lossy = |(from, to): (&str, Option<&str>)| {
            let spells_it_out = |to| {
                Scalar::parse(to, dialect) == Some(Scalar::Text(None))
                    && Scalar::parse(from, dialect).is_some()
            };
            !to.is_some_and(|to| holds(to, from, dialect) || spells_it_out(to))
        };
        self.old
            .as_ref()
            .filter(|_| self.new.is_none() || self.retyping().is_some_and(is_lossy))
            .map(|it| &it.name)
    }
}

/// A type as DDL. Where only its length is not known, the greatest will do.
fn writable(ty: &str, dialect: Dialect) -> Option<String> {
    fn is_exact(ty: &Type, dialect: Dialect) -> bool {
        match ty {
            Type::Unknown => false,
            Type::Scalar(_) => Scalar::of(ty, dialect).is_none_or(|it| !it.is_vague(dialect)),
            Type::Array(element) => is_exact(element, dialect),
            Type::Map(key, value) => is_exact(key, dialect) && is_exact(value, dialect),
            Type::Struct(fields) => fields
                .iter()
                .all(|it| Dialect::is_plain_name(it.name.as_str()) && is_exact(&it.ty, dialect)),
        }
    }
    match (Scalar::parse(ty, dialect), dialect) {
        (Some(Scalar::Text(None)), Dialect::Redshift) => Some("varchar(65535)".into()),
        (Some(Scalar::Text(None)), _) => Some(ty.into()),
        // A type comes from someone's YAML, and goes into SQL as it is.
        _ => (is_exact(&Type::parse(ty), dialect) && !ty.contains([';', '\'', '\n', '-', '/']))
            .then(|| ty.into()),
    }
}

/// The table's columns in order, and then the new ones. The notes are whole sentences.
pub(super) fn of(
    compiler: &Compiler,
    node: NodeId,
    existing: &Existing,
    request: &Request,
    notes: &mut Vec<String>,
) -> Vec<Column> {
    let (lineage, dialect) = (compiler.graph.lineage(), compiler.dialect(node));
    let own = lineage.node(node);
    let is = |a: &str, b: &str| Name::new(a).matches(&Name::new(b), case_matters(dialect));
    let is_among =
        |names: &[String], name: &str| names.iter().any(|it| it.eq_ignore_ascii_case(name));
    let as_it_is = |it: &DeclaredColumn| {
        let old = Some(Typed {
            name: it.name.clone(),
            ty: it.data_type.clone(),
            is_not_null: is_among(existing.not_null, &it.name),
        });
        Column { new: old.clone(), old, ..Column::default() }
    };
    let mut columns: Vec<Column> = existing.columns.iter().map(as_it_is).collect();
    let find = |name: &str| existing.columns.iter().position(|it| is(&it.name, name));
    let (is_strict, mut is_wanted) = (request.policy == Policy::Strict, vec![false; columns.len()]);
    let not_null = compiler.definition(node).map_or(&[][..], |it| &it.build.not_null);
    let mut untyped = Vec::new();
    for wanted in lineage
        .members(node, None)
        .into_iter()
        .map(|it| lineage.column(it))
        .filter(|it| !it.inferred)
    {
        let (name, ty) = (&wanted.name, wanted.data_type.as_deref());
        let renamed =
            || existing.renamed.iter().find(|(_, to)| to == name).and_then(|(from, _)| find(from));
        let fresh = |name: String| Typed {
            name,
            ty: ty.and_then(|it| writable(it, dialect)),
            is_not_null: false,
        };
        let wants_not_null = is_among(not_null, name);
        let has_left = existing.renamed.iter().any(|(from, to)| {
            is(from, name)
                && (find(to).is_none() || existing.renamed.iter().any(|it| is(&it.0, to)))
        });
        let Some(mut at) = find(name).filter(|_| !has_left).or_else(renamed) else {
            notes.extend(wants_not_null.then(|| {
                format!(
                    "`{}.{name}` is added without NOT NULL, since the rows that are there have no \
             value for it.",
                    own.info.label
                )
            }));
            columns.push(Column { new: Some(fresh(name.clone())), ..Column::default() });
            continue;
        };
        let (version, mut forebears) = (
            |number: usize| {
                format!(
                    "{name}_{}{number}",
                    if name.chars().any(char::is_lowercase) { 'v' } else { 'V' }
                )
            },
            Vec::new(),
        );
        let earlier_name =
            existing.renamed.iter().find(|(_, to)| to == name).and_then(|(from, _)| find(from));
        if request.is_append_only {
            let is_own =
                |it: &usize| column_is_not_the_models(compiler, node, &existing.columns[*it].name);
            forebears.extend(
                earlier_name.filter(|&it| it != at).map(|it| existing.columns[it].name.clone()),
            );
            for later in (2..).map_while(|it| find(&version(it)).filter(is_own)) {
                forebears.push(existing.columns[std::mem::replace(&mut at, later)].name.clone());
            }
        }
        is_wanted[at] = true;
        let (old, is_renamed) =
            (&existing.columns[at], forebears.is_empty() && !is(&existing.columns[at].name, name));
        untyped.extend(ty.is_none().then(|| format!("`{name}`")));
        let types = old.data_type.as_deref().zip(ty);
        let is_retyped = types.is_some_and(|(from, to)| {
            !may_be_same(from, to, dialect) && (is_strict || !holds(from, to, dialect))
        });
        if request.is_append_only && (is_retyped || is_renamed) {
            let free = (2..)
                .map(version)
                .find(|it| find(it).is_none() && column_is_not_the_models(compiler, node, it));
            let mut added = fresh(free.filter(|_| !is_renamed).unwrap_or(name.clone()));
            added.ty = if is_retyped {
                added.ty
            } else {
                old.data_type.as_deref().and_then(|it| writable(it, dialect))
            };
            forebears.push(old.name.clone());
            columns.push(Column {
                old: None,
                new: Some(added),
                forebears,
                shown_as: Some(name.clone()),
            });
            continue;
        }
        let column = &mut columns[at];
        (column.shown_as, column.forebears) =
            ((!forebears.is_empty()).then(|| name.clone()), forebears);
        column.new = column.old.as_ref().map(|it| Typed {
            name: if is_renamed { name.clone() } else { it.name.clone() },
            ty: if is_retyped { fresh(String::new()).ty } else { it.ty.clone() },
            is_not_null: wants_not_null && (is_strict || it.is_not_null),
        });
    }
    let redefined = Vec::from_iter(
        existing
            .redefined
            .iter()
            .filter(|name| existing.renamed.iter().all(|it| it.0 != **name))
            .map(|it| format!("`{it}`")),
    )
    .join(", ");
    if !redefined.is_empty() {
        notes.push(format!(
            "`{}` redefines {redefined}. The rows that are there keep their old values.",
            own.info.label
        ));
    }
    if !untyped.is_empty() && is_strict {
        notes.push(format!(
            "The types that `{}` wants for {} are unknown, and are left as they are.",
            own.info.label,
            untyped.join(", ")
        ));
    }
    // dbt adds its own columns to a snapshot, and a star of unknown width may give any.
    let may_drop = is_strict && !request.is_append_only && own.columns_complete;
    let is_dbts = |it: &DeclaredColumn| {
        own.info.kind == NodeKind::Snapshot && it.name.to_lowercase().starts_with("dbt_")
    };
    for at in (0..is_wanted.len()).filter(|&at| !is_wanted[at] && !is_dbts(&existing.columns[at])) {
        // New rows will have no value for one that stays.
        columns[at].new = columns[at]
            .old
            .clone()
            .filter(|_| !may_drop)
            .map(|it| Typed { is_not_null: false, ..it });
    }
    columns
}

fn column_is_not_the_models(compiler: &Compiler, node: NodeId, name: &str) -> bool {
    crate::subject::column_at(compiler.graph.lineage(), node, &[Name::new(name)]).is_none()
}

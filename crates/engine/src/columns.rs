//! From a resolution to a node's columns. Its SQL decides them, and the catalog supplies their types.

use std::borrow::Cow;

use lineage_core::{
    ArcStr, DeclaredColumn, Diagnostic, DiagnosticCode, Logic, NodeKind, Role, Status, Subtype,
};
use lineage_sql::{
    Certainty, ColumnTree, Field, Name, Output, OutputColumn, Resolution, ResolvedNode,
    SqlDiagnostic, Type, Use, stored_name,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::registry::Registered;

const MOST_NAMES_IN_DRIFT: usize = 4;

/// A node that has only the columns which its catalog or its docs give it.
pub(crate) fn declared(entry: &Registered) -> ResolvedNode {
    let definition = &entry.definition;
    let status = if definition.logic == Logic::None { Status::Resolved } else { Status::Opaque };
    let mut resolved =
        ResolvedNode { status, diagnostics: definition.diagnostics.clone(), ..Default::default() };
    let has_table = {
        use NodeKind::*;
        !matches!(definition.info.kind, Test | Exposure | Operation | Other | Function)
    };
    if has_table {
        let listed = listed_columns(entry);
        resolved.tree.reserve(listed.len());
        for column in listed.iter() {
            add_declared(&mut resolved, column);
        }
    }
    let is_listed = definition.catalog.is_some() || !definition.build.header.is_empty();
    resolved.publish_schema(is_listed || !has_table);
    resolved
}

/// `known` are the node's diagnostics so far, and `place` puts one of the resolver's in a file.
pub(crate) fn from_resolution(
    entry: &Registered,
    known: &[Diagnostic],
    place: impl Fn(SqlDiagnostic) -> Diagnostic,
    Resolution { tables, output, mut diagnostics }: Resolution,
) -> ResolvedNode {
    let definition = &entry.definition;
    let mut resolved = match output {
        None => ResolvedNode { diagnostics: known.to_vec(), ..declared(entry) },
        Some(output) => {
            // A star that only passes columns on is no gap in a test, or once they are listed.
            let is_listed = definition.catalog.is_some() || definition.info.kind == NodeKind::Test;
            let unlisted =
                diagnostics.iter().filter(|found| found.code == DiagnosticCode::UnknownSchema);
            if is_listed && unlisted.count() == 1 && only_passes_on(&output) {
                diagnostics.retain(|found| found.code != DiagnosticCode::UnknownSchema);
            }
            let codes = diagnostics
                .iter()
                .map(|found| found.code)
                .chain(known.iter().map(|found| found.code));
            let is_partial = { codes }.any(DiagnosticCode::is_gap);
            let status = if is_partial { Status::Partial } else { Status::Resolved };
            let mut resolved =
                ResolvedNode { status, diagnostics: known.to_vec(), ..Default::default() };
            take_output(&mut resolved, entry, output);
            resolved
        }
    };
    resolved.diagnostics.splice(0..0, diagnostics.into_iter().map(place));
    resolved.tables = tables;
    resolved
}

fn take_output(node: &mut ResolvedNode, entry: &Registered, output: Output) {
    let Output {
        target: _,
        defines_columns,
        columns,
        open,
        auxiliary,
        mentioned,
        mut named,
        positional,
        filter_values,
    } = output;
    (node.other_uses, node.filter_values) = (auxiliary, filter_values);
    let kind = entry.definition.info.kind;
    if kind == NodeKind::Function {
        // Whoever calls it needs all that it reads, through a star too.
        let values = columns.iter().flat_map(OutputColumn::all_uses);
        named.extend(values.chain(&mentioned).chain(&positional).cloned());
    }
    if matches!(kind, NodeKind::Test | NodeKind::Function) {
        take_test_uses(node, named);
        return node.publish_schema(true);
    }
    node.other_uses.extend(mentioned);
    node.positional = positional;
    let catalog = entry.definition.catalog.as_deref();
    for column in catalog.filter(|_| !defines_columns).unwrap_or_default() {
        add_declared(node, column);
    }
    let names: Vec<Name> =
        catalog.unwrap_or_default().iter().map(|it| Name::shared(it.name.clone())).collect();
    let declared: FxHashMap<&Name, &DeclaredColumn> =
        names.iter().zip(catalog.unwrap_or_default()).collect();
    let has_contract = entry.definition.build.has_contract;
    let documented =
        entry.definition.documented.iter().filter(|it| has_contract && it.data_type.is_some());
    let contracted: FxHashMap<Name, &DeclaredColumn> =
        documented.map(|it| (Name::new(&it.name), it)).collect();
    node.tree.reserve(columns.len());
    for column in columns {
        // An ephemeral model may repeat a name, which is then one column with both sources.
        let is_same = |&it: &usize| {
            !defines_columns || node.tree.columns[it].name.as_str() == column.name.as_str()
        };
        let may_exist = !defines_columns || entry.definition.info.is_ephemeral();
        let written = may_exist.then(|| node.tree.find(None, &column.name)).flatten();
        let written = written.filter(is_same);
        let position = written.unwrap_or_else(|| {
            let found = contracted.get(&column.name).or(declared.get(&column.name));
            let (declared, declared_type) = found.map(|it| type_of(it)).unwrap_or_default();
            let ty = with_declared_type(&column.ty, &declared);
            let position = node.tree.add(None, column.name.clone(), ty);
            node.tree.columns[position].declared_type = declared_type;
            position
        });
        node.kept_columns.extend(column.keep_reason.map(|reason| (position, reason)));
        node.tree.attach(position, column);
    }
    let is_open = !open.is_empty() || (!defines_columns && catalog.is_none());
    node.open = open;
    if is_open {
        fill_from_listed(node, entry);
    } else if catalog.is_some() && node.status == Status::Resolved {
        let drift = drift(node, &names, entry);
        node.diagnostics.extend(drift);
    }
    node.publish_schema(!is_open || catalog.is_some());
}

/// A test fails or passes by whatever it names. The columns of its result mean nothing.
fn take_test_uses(node: &mut ResolvedNode, mut named: Vec<Use>) {
    let decisive: FxHashSet<_> =
        node.other_uses.iter().map(|source| (source.table, &source.path)).collect();
    named.retain(|source| !decisive.contains(&(source.table, &source.path)));
    let decides = |source| Use { role: Role::Auxiliary, subtype: Some(Subtype::Filter), ..source };
    node.other_uses.extend(named.into_iter().map(decides));
}

fn add_declared(node: &mut ResolvedNode, column: &DeclaredColumn) -> usize {
    let (ty, declared_type) = type_of(column);
    let position = node.tree.add(None, Name::shared(column.name.clone()), ty);
    node.tree.columns[position].declared_type = declared_type;
    position
}

/// The columns behind a star are those that the catalog, or else the docs, add to the SQL's.
fn fill_from_listed(node: &mut ResolvedNode, entry: &Registered) {
    let listed = listed_columns(entry);
    for column in listed.iter() {
        let name = Name::new(&column.name);
        if node.tree.find(None, &name).is_none() {
            let position = add_declared(node, column);
            node.tree.columns[position].uses = node.uses_of_unlisted(&name);
        }
    }
    if entry.definition.catalog.is_some() {
        let order: FxHashMap<Name, usize> =
            listed.iter().map(|it| Name::new(&it.name)).zip(0..).collect();
        let ColumnTree { columns, top, .. } = &mut node.tree;
        top.sort_by_key(|&column| order.get(&columns[column].name).copied().unwrap_or(usize::MAX));
    }
}

fn drift(node: &ResolvedNode, declared: &[Name], entry: &Registered) -> Option<Diagnostic> {
    let own = node.tree.top.iter().map(|&column| &node.tree.columns[column].name);
    if own.clone().eq(declared) {
        return None;
    }
    let in_catalog: FxHashSet<&Name> = declared.iter().collect();
    let describe = |what: &str, names: Vec<&Name>| {
        let shown: Vec<String> =
            names.iter().take(MOST_NAMES_IN_DRIFT).map(|name| format!("`{name}`")).collect();
        let more = if names.len() > shown.len() {
            format!(" and {} more", names.len() - shown.len())
        } else {
            String::new()
        };
        (!names.is_empty()).then(|| format!("only {what} has {}{more}", shown.join(", ")))
    };
    let only_in_sql = own.filter(|name| !in_catalog.contains(name)).collect();
    let only_in_table = declared.iter().filter(|it| node.tree.find(None, it).is_none()).collect();
    let differences = [describe("the SQL", only_in_sql), describe("the table", only_in_table)];
    let differences = Vec::from_iter(differences.into_iter().flatten()).join(", and ");
    let message = format!(
        "{differences}; the table may not have been rebuilt, so the SQL's columns are used"
    );
    let (code, file) = (DiagnosticCode::SchemaDrift, entry.definition.info.file.clone());
    (!differences.is_empty()).then_some(Diagnostic { code, message, file, excerpt: None })
}

/// The catalog's columns or, as a last resort, the top-level ones in the docs.
fn listed_columns<'a>(entry: &'a Registered) -> Cow<'a, [DeclaredColumn]> {
    let (header, listed) = (&entry.definition.build.header, in_catalog_or_docs(entry));
    if header.is_empty() {
        return listed;
    }
    // The table may have been loaded from an earlier version of the file.
    let column = |name: &String| {
        let same = listed.iter().find(|it| Name::new(&it.name) == Name::new(name));
        same.cloned().unwrap_or_else(|| DeclaredColumn {
            name: stored_name(entry.dialect(), name, false).into(),
            ..DeclaredColumn::default()
        })
    };
    header.iter().map(column).collect()
}

fn in_catalog_or_docs<'a>(entry: &'a Registered) -> Cow<'a, [DeclaredColumn]> {
    entry.definition.catalog.as_deref().map(Cow::Borrowed).unwrap_or_else(|| {
        let mut seen = FxHashSet::default();
        let stored = |column: &DeclaredColumn| DeclaredColumn {
            name: stored_name(entry.dialect(), &column.name, column.quoted).into(),
            data_type: column.data_type.clone(),
            ..DeclaredColumn::default()
        };
        let documented =
            entry.definition.documented.iter().filter(|column| !column.name.contains('.'));
        documented.map(stored).filter(|column| seen.insert(Name::new(&column.name))).collect()
    })
}

/// Gives the column's type and its text, which a plain type shares.
fn type_of(column: &DeclaredColumn) -> (Type, Option<ArcStr>) {
    let Some(text) = &column.data_type else { return Default::default() };
    let ty = match Type::parse(text) {
        Type::Scalar(own) if own == *text => Type::Scalar(text.clone()),
        other => other,
    };
    (ty, Some(text.clone()))
}

/// Whether the only unknown columns are those of one star, which leaves them as they are.
fn only_passes_on(output: &Output) -> bool {
    let listed = output.columns.iter().flat_map(OutputColumn::all_uses).chain(&output.auxiliary);
    let is_passed_on = |source: &Use| source.fieldwise && source.certainty == Certainty::Sure;
    matches!(&output.open[..], [only] if only.uses.iter().all(is_passed_on)) && { listed }
        .all(|source| !source.path.is_empty())
}

/// The SQL decides which fields there are, and the catalog what is in them.
fn with_declared_type(inferred: &Type, declared: &Type) -> Type {
    match (inferred.fields(), declared.fields()) {
        (Some(fields), Some(declared)) => {
            let field = |field: &Field| {
                let declared = declared.iter().find(|other| other.name == field.name);
                let ty = declared.map(|declared| with_declared_type(&field.ty, &declared.ty));
                Field { name: field.name.clone(), ty: ty.unwrap_or_else(|| field.ty.clone()) }
            };
            inferred.with_innermost(Type::Struct(fields.iter().map(field).collect()))
        }
        (Some(_), None) => inferred.clone(),
        (None, _) if *declared == Type::Unknown => inferred.clone(),
        (None, _) => declared.clone(),
    }
}

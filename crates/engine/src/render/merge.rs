//! Joins the lineage of a node's branches to that of its own SQL.

use lineage_core::{BranchKind, DiagnosticCode, Role, Span, Subtype};
use lineage_sql::{Name, OpenColumns, Output, OutputColumn, Resolution, SqlDiagnostic, Use};
use lineage_template::UNKNOWN;

use super::query::RenderedQuery;

/// `offset` is where the branch's spans start, and `node` the key of the node's own table. It says
/// whether the branch was understood in full.
pub(crate) fn add_branch(
    own: &mut Resolution,
    mut branch: Resolution,
    (query, offset): (&RenderedQuery, u32),
    node: usize,
) -> bool {
    use DiagnosticCode::*;
    let has_unknown_name = query.unknown_name.is_some();
    if has_unknown_name {
        without_unknown_names(&mut branch);
    }
    let is_new = |it: &SqlDiagnostic| {
        it.code.is_gap() && own.diagnostics.iter().all(|own| own.message != it.message)
    };
    branch.diagnostics.retain(is_new);
    let (Some(output), mut other) = (&mut own.output, branch.output.unwrap_or_default()) else {
        return false;
    };
    let written =
        other.target.as_ref().and_then(|name| branch.tables.iter().find(|it| it.name == *name));
    let written = written.and_then(|it| it.key);
    let is_own_query = query.kind == BranchKind::Query;
    let has_column = |it: &OutputColumn| output.columns.iter().any(|own| own.name == it.name);
    let is_reshaped =
        other.columns.len() != output.columns.len() || !other.columns.iter().all(has_column);
    let mut is_understood = branch.diagnostics.is_empty() && written.is_none_or(|it| it == node);
    if let Some(what) =
        query.chance.as_ref().filter(|_| is_own_query && is_reshaped && !has_unknown_name)
    {
        let message = format!("its columns depend on {what}; run `dbt compile`");
        own.diagnostics.push(SqlDiagnostic { code: UnknownValue, message, span: Span::default() });
        is_understood = false;
    }
    // An incremental run is sure to come, so a name that it lacks is an error of the model's.
    let is_sure = is_own_query
        && !has_unknown_name
        && query.condition.as_deref().is_none_or(|it| it == "is_incremental()");
    for found in branch
        .diagnostics
        .into_iter()
        .filter(|it| is_sure && matches!(it.code, UnknownColumn | AmbiguousColumn))
    {
        own.diagnostics.push(SqlDiagnostic { span: shifted(found.span, offset), ..found });
    }
    let keeps_own = is_own_query || written == Some(node);
    let mut positions = Vec::new();
    for mut table in branch.tables {
        // A query that only looks at the node's own table cannot decide that table's rows.
        if (table.key == Some(node) && query.kind == BranchKind::Hook && !keeps_own)
            || (table.key.is_none() && !keeps_own)
        {
            positions.push(None);
            continue;
        }
        let known = own
            .tables
            .iter()
            .position(|it| it.key == table.key && (it.key.is_some() || it.name == table.name));
        table.takes_rows |= known.is_some_and(|at| own.tables[at].takes_rows);
        positions.push(Some(known.unwrap_or(own.tables.len())));
        match known {
            Some(at) => own.tables[at].takes_rows = table.takes_rows,
            None => own.tables.push(table),
        }
    }
    retain_uses(&mut other, &mut |it| {
        let Some(table) = positions[it.table] else { return false };
        it.table = table;
        shift(it, offset);
        true
    });
    if keeps_own {
        add_columns(&mut output.columns, other.columns, is_own_query && query.chance.is_none());
        output.open.extend(
            other
                .open
                .into_iter()
                .filter(|_| is_own_query && !output.open.is_empty())
                .collect::<Vec<_>>(),
        );
        output.auxiliary.extend(other.auxiliary);
        output.mentioned.extend(other.mentioned);
        output.named.extend(other.named);
        output.positional.extend(other.positional);
    } else {
        let values = other.columns.iter().flat_map(OutputColumn::all_uses).cloned();
        let decides = |it| Use { role: Role::Auxiliary, subtype: Some(Subtype::Filter), ..it };
        output.auxiliary.extend(values.chain(other.auxiliary).chain(other.named).map(decides));
    }
    let used = Vec::from_iter(
        output.columns.iter().flat_map(OutputColumn::all_uses).chain(&output.auxiliary),
    );
    output
        .mentioned
        .retain(|it| used.iter().all(|own| (own.table, &own.path) != (it.table, &it.path)));
    is_understood
}

/// Whether a hook's statement writes another node's table, or takes the node's rows to any other.
/// A line in an audit log does neither.
pub(crate) fn writes_elsewhere(hook: &Resolution, node: usize) -> bool {
    let Some(target) = hook.output.as_ref().and_then(|it| it.target.as_ref()) else { return false };
    match hook.tables.iter().find(|it| it.name == *target).and_then(|it| it.key) {
        Some(written) => written != node,
        None => {
            let mut uses =
                hook.output.iter().flat_map(|it| &it.columns).flat_map(OutputColumn::all_uses);
            uses.any(|it| hook.tables[it.table].key == Some(node))
        }
    }
}

fn shifted(span: Span, by: u32) -> Span {
    Span { start: span.start + by, end: span.end + by }
}

fn shift(source: &mut Use, by: u32) {
    (source.span, source.formula) =
        (shifted(source.span, by), source.formula.map(|it| shifted(it, by)));
    source.keys.iter_mut().for_each(|(_, it)| shift(it, by));
}

fn add_columns(own: &mut Vec<OutputColumn>, others: Vec<OutputColumn>, may_add: bool) {
    for other in others {
        match own.iter_mut().find(|it| it.name == other.name) {
            Some(column) => {
                column.uses.extend(other.uses);
                column.keep_reason = column.keep_reason.or(other.keep_reason);
                add_columns(&mut column.fields, other.fields, false);
            }
            None if may_add => own.push(other),
            None => {}
        }
    }
}

fn retain_uses(output: &mut Output, keeps: &mut dyn FnMut(&mut Use) -> bool) {
    fn in_columns(columns: &mut [OutputColumn], keeps: &mut dyn FnMut(&mut Use) -> bool) {
        for column in columns {
            column.uses.retain_mut(&mut *keeps);
            in_columns(&mut column.fields, keeps);
        }
    }
    let Output {
        target: _,
        defines_columns: _,
        columns,
        open,
        auxiliary,
        mentioned,
        named,
        positional,
        filter_values: _,
    } = output;
    in_columns(columns, keeps);
    let lists =
        open.iter_mut().map(|it| &mut it.uses).chain([auxiliary, mentioned, named, positional]);
    lists.for_each(|it| it.retain_mut(&mut *keeps));
}

/// Takes out the columns and tables that only an unknown value names, and leaves the list of
/// columns open.
pub(crate) fn without_unknown_names(resolution: &mut Resolution) {
    let is_unknown = |name: &str| name.to_ascii_lowercase().contains(UNKNOWN);
    resolution
        .diagnostics
        .retain(|it| !is_unknown(&it.message) && it.code != DiagnosticCode::SyntaxError);
    let (mut positions, mut count) = (Vec::new(), 0);
    resolution.tables.retain(|table| {
        let is_kept = table.key.is_some() || !is_unknown(&table.name.to_string());
        positions.push(is_kept.then_some(count));
        count += usize::from(is_kept);
        is_kept
    });
    let Some(output) = &mut resolution.output else { return };
    output.columns.retain(|it| !is_unknown(it.name.as_str()));
    retain_uses(output, &mut |it| {
        let table =
            positions[it.table].filter(|_| !it.path.iter().map(Name::as_str).any(is_unknown));
        table.map(|table| it.table = table).is_some()
    });
    output
        .filter_values
        .retain_mut(|it| positions[it.table].map(|table| it.table = table).is_some());
    output.open.push(OpenColumns {
        uses: Vec::new(),
        except: Vec::new(),
        position: output.columns.len(),
    });
}

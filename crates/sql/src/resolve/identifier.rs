//! Binds a name to a column.
//!
//! Each scope is tried from the innermost out. Within one, `a.b.c` is first a table and its column,
//! with the longest qualifier first, and then a column `a` and its fields. The select list comes
//! before or after the columns, as the dialect has it for that clause. Tables whose columns are not
//! known come last of all.

use std::collections::BTreeSet;

use lineage_core::{DiagnosticCode, did_you_mean};
use sqlparser::ast::Ident;

use super::{Open, Range, Relation, Resolver, Scope, Step, Tables, Value};
use crate::capabilities::{Aliases, RowValues, UsingKey};
use crate::name::is_among;
use crate::syntax::{byte_span, offset_of, span_of_path};
use crate::{Fingerprint, Name};

/// The fuel that it takes to look for one name in one scope.
const SCOPE_COST: usize = 8;

/// What the first parts of a path turned out to be.
enum Meaning<'s> {
    /// With how many parts it takes.
    Column(Value, usize),
    /// An item of the select list, a parameter or a whole row.
    Alias(Value),
    Ambiguous(Vec<&'s str>),
    /// A table, whose column is not among its known ones.
    Within(&'s Range, usize),
}

impl Resolver<'_> {
    pub fn column(&mut self, path: &[Ident], scope: &Scope, step: Step) -> Value {
        let names = self.names(path);
        let Some((mut value, used)) = self.bind(path, &names, scope, step) else {
            return Value::default();
        };
        self.note_reference(&path[used - 1], &value);
        self.track_column(&path[..used], &value);
        self.derive_reference(&path[..used], &value);
        if let Some(names_read) = &mut self.block.names_read {
            names_read.push(names[used - 1].clone());
        }
        for part in &path[used..] {
            value = self.field_or_report(&value, part);
        }
        self.read(&value, step, offset_of(path[0].span))
    }

    /// A use of a value by name.
    pub fn read(&mut self, value: &Value, step: Step, anchor: u32) -> Value {
        if !self.spend(value.weight()) {
            return Value::default();
        }
        self.first_read.get_or_insert(anchor);
        let mut value =
            value.through(step, Some(anchor)).with_namer(None).hashed(None).with_term(None);
        for dep in value.deps.iter_mut().filter(|dep| dep.nameable) {
            (dep.nameable, dep.anchor) = (false, anchor);
            self.named.push(*dep);
        }
        value
    }

    /// A use by name that leaves the value as the column that it was.
    pub fn read_in_place(&mut self, value: &Value, anchor: u32) -> Value {
        self.read(value, Step::IDENTITY, anchor)
            .with_namer(value.namer)
            .hashed(value.fingerprint)
            .with_term(value.term)
    }

    /// A use of a value by its position, which a change to the columns before it would upset.
    pub fn pin(&mut self, value: &mut Value) {
        for dep in value.deps.iter_mut().filter(|dep| dep.nameable) {
            dep.nameable = false;
            self.pinned.push(*dep);
        }
    }

    pub fn field_or_report(&mut self, value: &Value, field: &Ident) -> Value {
        if value.ty.fields().is_none() {
            // It may be a key of JSON, whose case matters.
            self.track_unnamed(|| Some(Fingerprint::of(&field.value)));
        }
        let found = self.field(value, &self.name(field));
        found.inspect(|found| self.note_reference(field, found)).unwrap_or_else(|| {
            let fields = value.ty.fields().unwrap_or_default();
            let hint = did_you_mean(&field.value, fields.iter().map(|field| field.name.as_str()));
            let message = format!("the struct has no field `{}`{hint}", field.value);
            self.report(DiagnosticCode::UnknownColumn, message, byte_span(field.span));
            Value::default()
        })
    }

    /// Whether a path starts at a column or a table that is in scope.
    pub fn is_in_scope(&self, path: &[Ident], scope: &Scope) -> bool {
        let names = self.names(path);
        scope.levels().any(|level| self.meaning_at(level, &names).is_some())
    }

    fn bind(
        &mut self,
        path: &[Ident],
        names: &[Name],
        scope: &Scope,
        step: Step,
    ) -> Option<(Value, usize)> {
        let name = names.first()?;
        if let Some(found) = self
            .free_alias(path, names, scope)
            .map(|it| (it, 1))
            .or_else(|| self.dotted_column(names, scope))
        {
            return Some(found);
        }
        let may_be_column = names.len() == 1 || self.dialect.names.paths_start_at_columns;
        // The unlisted columns of the innermost scope that has any, and of those around it.
        let (mut nearest, mut farther): (Vec<&Open>, Vec<&Open>) = Default::default();
        let mut lacking = None;
        let (mut is_outer, mut hides_outer, mut are_named_elements) = (false, false, false);
        for level in scope.levels() {
            let tables = level.tables.map_or(0, |tables| tables.ranges.len());
            if !(self.spend(SCOPE_COST) && self.spend_on_search(tables)) {
                return None;
            }
            // Without LATERAL, a subquery's own table is far the likelier to have a bare name.
            let is_passed_over = level.is_implied && names.len() == 1 && !nearest.is_empty();
            if (hides_outer && level.tables.is_some()) || is_passed_over {
                continue;
            }
            let is_having = level.precedence == Aliases::AfterGroupedColumns;
            let is_item = level.precedence == Aliases::AfterColumns && level.tables.is_some();
            let hides_aliases = is_outer
                && ((is_having && self.dialect.names.aliases_stay_in_query)
                    || (is_item && !self.dialect.names.subqueries_see_earlier_items));
            let level = &Scope { aliases: level.aliases.filter(|_| !hides_aliases), ..*level };
            is_outer |= level.tables.is_some();
            let open = level.tables.filter(|_| may_be_column).map(|tables| tables.open_for(name));
            let open = open.into_iter().flatten().map(|(_, open)| open);
            match self.meaning_at(level, names) {
                Some(Meaning::Column(value, 1)) if !nearest.is_empty() => {
                    return Some((self.bind_open(&nearest, Some(value), &path[0]), 1));
                }
                Some(Meaning::Column(value, used)) => return Some((value, used)),
                Some(Meaning::Alias(value)) => {
                    self.aliases_read.extend(level.tables.map(|_| name.clone()));
                    nearest.extend(open.filter(|_| level.precedence == Aliases::AfterColumns));
                    return Some((self.bind_alias(level, value, &nearest, &path[0]), 1));
                }
                Some(Meaning::Ambiguous(tables)) => return self.ambiguous(path, tables),
                Some(Meaning::Within(range, used)) => {
                    if let Some(value) = self.unlisted_column(&range.relation, &path[used]) {
                        return Some((value, used + 1));
                    }
                    lacking = lacking.or(Some((range, used)));
                }
                None if names.len() == 1 && level.declared.contains(name) => {
                    nearest.extend(open);
                    hides_outer = true;
                }
                None if nearest.is_empty() || are_named_elements => {
                    nearest.extend(open);
                    // With `UNNEST(xs) AS x`, a bare name is as likely an outer column as a field.
                    let ranges = level.tables.into_iter().flat_map(|tables| &tables.ranges);
                    let is_element = |range: &Range| {
                        range.relation.row_value.is_some() && !range.qualifier.is_empty()
                    };
                    are_named_elements =
                        ranges.filter(|range| !range.relation.open.is_empty()).all(is_element);
                }
                None => farther.extend(open),
            }
        }
        if let Some(value) = self.session.variable(name).cloned() {
            return Some((self.bind_alias(&Scope::default(), value, &nearest, &path[0]), 1));
        }
        if self.is_no_column(path) {
            let is_call = names.len() == 1 && is_among(name.as_str(), self.dialect.functions.bare);
            let ty =
                self.typing().call(&name.as_str().to_lowercase(), None, &[]).filter(|_| is_call);
            let value = Value::default().with_type(ty.unwrap_or_default());
            return Some((self.with_unlikely(value, &nearest, name), path.len()));
        }
        if let Some((range, used)) = lacking {
            self.report_missing(&path[used], Some(range.label()), &[&range.relation]);
            return None;
        }
        if nearest.is_empty() {
            self.unknown_column(path, scope, step);
            return None;
        }
        let outer = farther.iter().find(|open| self.has_proven(open, name));
        let outer = outer.and_then(|open| self.field(&open.row, name));
        let value = self.bind_open(&nearest, outer, &path[0]);
        Some((self.with_unlikely(value, &farther, name), 1))
    }

    fn meaning_at<'s>(&self, level: &Scope<'s>, names: &[Name]) -> Option<Meaning<'s>> {
        let (name, case_matters) = (&names[0], self.case_matters());
        let alias = || {
            let aliases = level.aliases.filter(|_| level.precedence != Aliases::Hidden)?;
            let positions = aliases.find(name, case_matters).into_iter();
            let mut items = positions.map(|at| &aliases.columns()[at].value);
            let mut value = items.next()?.clone();
            for other in items {
                let sources =
                    |value: &Value| BTreeSet::from_iter(value.deps.iter().map(|dep| dep.source));
                if sources(other) != sources(&value) && !self.dialect.columns.numbers_repeats {
                    return Some(Meaning::Ambiguous(vec!["the select list"]));
                }
                other.add_to(&mut value.deps);
            }
            Some(Meaning::Alias(value))
        };
        let Some(tables) = level.tables else { return alias() };
        let qualified = self.qualified(tables, names);
        if matches!(qualified, Some(Meaning::Column(..))) {
            return qualified;
        }
        if names.len() > 1 && !self.dialect.names.paths_start_at_columns {
            return qualified;
        }
        let alias_first = match level.precedence {
            Aliases::BeforeColumns => true,
            Aliases::AfterGroupedColumns => !level.grouped.contains(name),
            Aliases::AfterColumns | Aliases::Hidden => false,
        };
        let rows = self.dialect.names.row_values;
        let row = || {
            let range = tables.called(&names[..1], case_matters).filter(|_| names.len() == 1)?;
            let is_value = rows != RowValues::None || range.relation.row_value.is_some();
            is_value.then(|| Meaning::Column(range.row(), 1))
        };
        let column = || match &tables.find(name, case_matters)[..] {
            [] => None,
            [(_, value)] => Some(Meaning::Column(Value::clone(value), 1)),
            [(_, value), ..] if self.dialect.joins.qualifies_repeats => {
                Some(Meaning::Column(Value::clone(value), 1))
            }
            several => {
                // Spark's HAVING sees only the grouped one of the two.
                let is_grouped = level.precedence == Aliases::AfterGroupedColumns
                    && self.dialect.joins.using_key == UsingKey::FirstEverywhere;
                alias()
                    .filter(|_| is_grouped || self.dialect.names.select_settles_ambiguity)
                    .or_else(|| {
                        let labels = several.iter().map(|&(range, _)| tables.ranges[range].label());
                        Some(Meaning::Ambiguous(labels.collect()))
                    })
            }
        };
        match qualified {
            Some(Meaning::Within(range, _))
                if rows == RowValues::BeforeColumns || !range.relation.open.is_empty() =>
            {
                qualified
            }
            _ => (alias_first.then(alias).flatten())
                .or_else(|| (rows == RowValues::BeforeColumns).then(row).flatten())
                .or_else(column)
                .or_else(alias)
                .or_else(row)
                .or(qualified),
        }
    }

    fn qualified<'s>(&self, tables: &'s Tables, names: &[Name]) -> Option<Meaning<'s>> {
        let case_matters = self.case_matters();
        let mut within = None;
        for used in (1..names.len().min(4)).rev() {
            let Some(range) = tables.called(&names[..used], case_matters) else { continue };
            // A longer qualifier than the table has fits only if it could mean nothing else.
            let is_longer = used > range.qualifier.len();
            if is_longer
                && (tables.called(&names[..1], case_matters).is_some()
                    || !tables.find(&names[0], case_matters).is_empty())
            {
                continue;
            }
            let relation = &range.relation;
            let value = |position: usize| relation.columns()[position].value.clone();
            match relation.find(&names[used], case_matters)[..] {
                [_] if self.dialect.joins.using_key == UsingKey::FirstAndOnly
                    && range.merged.iter().any(|(name, _)| *name == names[used]) =>
                {
                    within = Some(Meaning::Within(range, used))
                }
                [only] => return Some(Meaning::Column(value(only), used + 1)),
                [_, _, ..] => return Some(Meaning::Ambiguous(vec![range.label(); 2])),
                // The fields of a JSON or SUPER element.
                [] if relation.row_value.as_ref().is_some_and(|row| !row.ty.may_have_fields()) => {
                    return Some(Meaning::Column(range.row(), used));
                }
                [] => within = within.or(Some(Meaning::Within(range, used))),
            }
        }
        within
    }

    /// Parameters, pseudo-columns, sequences and DEFAULT.
    fn is_no_column(&self, path: &[Ident]) -> bool {
        let is = |ident: &Ident, word: &str| {
            ident.quote_style.is_none() && ident.value.eq_ignore_ascii_case(word)
        };
        let (first, last) = (&path[0], &path[path.len() - 1]);
        (first.quote_style.is_none() && first.value.starts_with('@'))
            || self.dialect.is_pseudo_column(&first.value)
            || (path.len() == 1
                && first.quote_style.is_none()
                && is_among(&first.value, self.dialect.functions.bare))
            || is(first, "default")
            || (path.len() > 1 && is(last, "nextval"))
            || (self.block.is_hierarchical && is(first, "level"))
    }

    fn ambiguous(&mut self, path: &[Ident], mut tables: Vec<&str>) -> Option<(Value, usize)> {
        tables.dedup();
        let name = dotted(path);
        let message = match tables[..] {
            [only] => format!("`{name}` is ambiguous: {only} has it more than once"),
            _ => format!("`{name}` is ambiguous: it is in {}; qualify it", tables.join(" and ")),
        };
        self.report(DiagnosticCode::AmbiguousColumn, message, span_of_path(path));
        None
    }

    fn unknown_column(&mut self, path: &[Ident], scope: &Scope, step: Step) {
        if let Some(deferred) = &mut self.block.deferred {
            deferred.push((path.to_vec(), step));
            return;
        }
        let ranges = scope.levels().filter_map(|it| it.tables).flat_map(|it| &it.ranges);
        // Procedural code has variables that it does not declare, such as FOUND and SQLERRM.
        if !self.session.conditions.is_empty() && ranges.clone().next().is_none() {
            return;
        }
        if path.len() > 1 {
            let hint = did_you_mean(&path[0].value, ranges.map(Range::label));
            let (first, whole) = (&path[0].value, dotted(path));
            let message = format!("there is no table or column `{first}` for `{whole}`{hint}");
            return self.report(DiagnosticCode::UnknownColumn, message, span_of_path(path));
        }
        let relations: Vec<&Relation> = ranges.clone().map(|range| &*range.relation).collect();
        let only = ranges.clone().next().filter(|_| relations.len() == 1).map(Range::label);
        self.report_missing(&path[0], only, &relations);
    }

    pub fn report_missing(&mut self, ident: &Ident, table: Option<&str>, among: &[&Relation]) {
        if self.has_many_diagnostics() {
            return;
        }
        let names = among.iter().flat_map(|relation| relation.columns()).map(|c| c.name.as_str());
        let name = &ident.value;
        if names.clone().any(|it| it.to_ascii_lowercase().contains(lineage_core::UNKNOWN)) {
            let message =
                format!("`{name}` may be one of the columns that its Jinja leaves unknown");
            return self.report(DiagnosticCode::UnknownValue, message, byte_span(ident.span));
        }
        let hint = match names.clone().any(|it| it == name) {
            true => format!(
                "; without quotes it is read in another letter case, so write {}",
                self.dialect.id.quote(name)
            ),
            false => did_you_mean(name, names),
        };
        let message = match table {
            Some(table) => format!("{table} has no column `{name}`{hint}"),
            None => format!("there is no column `{name}` here{hint}"),
        };
        self.report(DiagnosticCode::UnknownColumn, message, byte_span(ident.span));
    }
}

fn dotted(path: &[Ident]) -> String {
    path.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".")
}

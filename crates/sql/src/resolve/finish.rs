//! From the resolver's numbers and offsets to a [`Resolution`].

use itertools::Itertools;
use lineage_core::{DiagnosticCode, KeyFlow, Role, Span, ThinVec};
use rustc_hash::FxHashSet;

use super::session::{Last, Written};
use super::sources::SourceId;
use super::value::dedup;
use super::{Column, Dep, Deps, Keep, Open, Relation, Resolver, Value};
use crate::{
    Certainty, FilterValue, Goal, Name, OpenColumns, Output, OutputColumn, Reads, Resolution,
    SqlDiagnostic, Use,
};

/// The fuel for one link of the result, which takes some hundreds of bytes on its way to the store.
const LINK_COST: usize = super::FUEL / 250_000;

/// For a table that is written: its position, and whether the columns are all that it has.
type Destination = Option<(usize, bool)>;

impl Resolver<'_> {
    /// Also gives the relation that the output is made from.
    pub fn resolve(&mut self, goal: Goal) -> (Resolution, Option<Relation>) {
        self.session.is_routine = matches!(goal, Goal::Routine(_));
        self.session.all_read = self.session.is_routine.then(Vec::new);
        self.run();

        let whole = Span::new(self.sql.len() - self.sql.trim_start().len(), self.sql.len());
        let wanted =
            self.wanted(goal).filter(|it| self.spend(it.0.size().saturating_mul(LINK_COST)));
        let (mut output, result) =
            wanted.map(|(relation, written)| self.output(relation, written, goal)).unzip();
        if self.fuel == 0 {
            output = None;
            self.diagnostics.push(too_complex(whole));
        } else if output.is_none() && !self.diagnostics.iter().any(|error| error.code.is_gap()) {
            let unreadable = self.session.functions.iter().find_map(|(_, function)| function.err());
            let message = "there is no query here, and no statement that writes to a table";
            let nothing = || SqlDiagnostic::new(DiagnosticCode::NoQuery, message, whole);
            self.diagnostics.push(unreadable.cloned().unwrap_or_else(nothing));
        }
        self.diagnostics.sort_by_key(|error| error.span);
        let (tables, diagnostics) =
            (std::mem::take(&mut self.tables.reads), std::mem::take(&mut self.diagnostics));
        (Resolution { tables, output, diagnostics }, result)
    }

    pub fn resolve_reads(mut self) -> Reads {
        self.session.all_read = Some(Vec::new());
        self.run();
        for effects in self.script.effects.iter().filter(|it| !it.survey.tables.is_empty()) {
            self.session.home = effects.routine().and_then(|it| self.home_of(&it.name, false));
            self.read_tables_in_strings(&effects.survey.tables);
        }
        if self.fuel == 0 {
            self.diagnostics.push(too_complex(Span::default()));
        }
        let mut used = self.session.all_read.take().unwrap_or_default();
        used.retain(|dep| {
            let is_rows = self.sources.is_rows(dep.source);
            self.tables.reads[self.sources.table(dep.source)].takes_rows |= is_rows;
            !is_rows
        });
        let (keys, has_bare_keys) = (self.keys_read(&used), self.has_bare_keys);
        let named = std::mem::take(&mut self.named);
        let positional = [&self.pinned[..], &self.shifting].concat();
        let deciding = used.iter().filter(|it| it.step.role == Role::Auxiliary).cloned().collect();
        let [named, used, deciding, positional] = [named, used, deciding, positional]
            .map(|deps| self.once_each(deps).iter().map(|dep| self.use_of(dep)).collect());
        let names = |it: &Written| it.relation.columns().iter().map(|it| it.name.clone()).collect();
        let written =
            |it: &Written| (it.table, if it.defines_columns { Vec::new() } else { names(it) });
        let written = self.session.written.iter().map(written).collect();
        let is_filled = |written: &&Written| {
            let reads = written.relation.all_deps().len() + written.relation.rows.len();
            reads > 0 && !self.session.has_result
        };
        let filled = self.session.written.iter().filter(is_filled).map(|it| it.table).collect();
        let (tables, diagnostics, rest) = (self.tables.reads, self.diagnostics, Reads::default());
        Reads {
            tables,
            written,
            filled,
            named,
            used,
            deciding,
            positional,
            keys,
            has_bare_keys,
            diagnostics,
            ..rest
        }
    }

    fn keys_read(&self, used: &[Dep]) -> Vec<(String, Use)> {
        let holder = |dep: &Dep| self.sources.holder(dep.source);
        let keyed = used.iter().filter(|it| self.sources.has_keys() && holder(it) != it.source);
        let keyed: FxHashSet<SourceId> = keyed.map(holder).collect();
        let is_needed = |it: &&Dep| holder(it) != it.source || it.key_flow != KeyFlow::Ignored;
        let all = used.iter().filter(|it| keyed.contains(&holder(it))).filter(is_needed);
        all.unique_by(|it| it.source)
            .map(|it| (self.sources.dotted_key(it.source), self.use_of(it)))
            .collect()
    }

    fn wanted(&mut self, goal: Goal) -> Option<(Relation, Destination)> {
        let position = match (goal, std::mem::take(&mut self.session.last)) {
            (Goal::Routine(name), _) => return Some((self.routine(name)?, None)),
            (Goal::Table(name), _) => {
                let is_it = |written: &Written| self.tables.reads[written.table].name.may_be(name);
                self.session.written.iter().rposition(is_it)?
            }
            (_, Last::Result(relation) | Last::Temporary(relation)) => {
                return Some((relation, None));
            }
            (_, Last::Written(position)) => position,
            (_, Last::Nothing | Last::Unreadable) => return None,
        };
        let Written { table, mut relation, defines_columns } =
            self.session.written.swap_remove(position);
        let declared = self.table_at(table);
        relation
            .columns_mut()
            .sort_by_cached_key(|column| declared.first(&column.name, false).unwrap_or(usize::MAX));
        Some((relation, Some((table, defines_columns))))
    }

    fn output(
        &mut self,
        mut relation: Relation,
        written: Destination,
        goal: Goal,
    ) -> (Output, Relation) {
        if let Some(value) = relation.row_value.take().filter(|_| relation.columns().is_empty()) {
            relation.push(Column::new(Name::new("f0_"), value));
        }
        relation = match goal {
            Goal::Last => relation,
            Goal::Cte => self.stored(relation, &[]),
            Goal::Model | Goal::Table(_) | Goal::Routine(_) => self.with_distinct_names(relation),
        };
        relation.open.iter().for_each(|open| self.report_unlisted(open));
        self.note_outputs(&relation);
        let mut with_role = FxHashSet::default();
        let columns = Vec::from_iter(relation.columns().iter().map(|it| OutputColumn {
            keep_reason: it.keep_reason,
            ..self.output_column(it.name.clone(), &it.value, &mut with_role)
        }));
        let open = relation.open.iter().map(|Open { row, except, position, .. }| OpenColumns {
            uses: self.uses(row.deps.clone(), &mut with_role),
            except: except.clone(),
            position: *position,
        });
        let open = open.collect();
        let auxiliary = self.uses(std::mem::take(&mut relation.rows), &mut with_role);

        let named = std::mem::take(&mut self.named);
        let named = self.once_each(named);
        let mut mentioned = self.once_each([&named[..], &self.pinned].concat());
        let around_roles: FxHashSet<SourceId> =
            with_role.iter().flat_map(|&source| self.sources.outwards(source)).collect();
        mentioned.retain(|dep| {
            let mut columns =
                self.sources.outwards(dep.source).filter(|&it| !self.sources.is_table(it));
            !around_roles.contains(&dep.source) && !columns.any(|it| with_role.contains(&it))
        });
        let mention = |dep: &Dep| Use {
            role: Role::Mentioned,
            subtype: None,
            fieldwise: false,
            formula: None,
            key_flow: KeyFlow::Mixed,
            ..self.use_of(dep)
        };
        let (mentioned, named) =
            (mentioned.iter().map(mention).collect(), named.iter().map(mention).collect());
        let positional = self
            .once_each([&self.pinned[..], &self.shifting].concat())
            .iter()
            .map(mention)
            .collect();
        let target = written.map(|(table, _)| self.tables.reads[table].name.clone());
        let defines_columns = written.is_none_or(|(_, defines_columns)| defines_columns);
        let filter_value = |(source, value): &(SourceId, String)| FilterValue {
            table: self.sources.table(*source),
            path: self.sources.path(*source),
            key: self.sources.dotted_key(*source),
            value: value.clone(),
        };
        let output = Output {
            target,
            defines_columns,
            columns,
            open,
            auxiliary,
            mentioned,
            named,
            positional,
            filter_values: self.filter_values.iter().map(filter_value).collect(),
        };
        (output, relation)
    }

    /// A table cannot have two columns of one name. DuckDB numbers them, and the others refuse.
    fn with_distinct_names(&mut self, relation: Relation) -> Relation {
        let mut relation = self.stored(relation, &[]);
        let mut distinct = Relation::default();
        for column in std::mem::take(relation.columns_mut()) {
            let Some(position) = distinct.first(&column.name, self.case_matters()) else {
                distinct.push(column);
                continue;
            };
            let anchor = column.value.deps.first().map_or(0, |dep| dep.anchor);
            let message = format!("more than one column is called `{}`", column.name);
            self.report_around(DiagnosticCode::DuplicateColumn, message, anchor);
            self.either_at(&mut distinct, position, column.value);
        }
        *relation.columns_mut() = std::mem::take(distinct.columns_mut());
        relation
    }

    fn output_column(
        &mut self,
        name: Name,
        value: &Value,
        with_role: &mut FxHashSet<SourceId>,
    ) -> OutputColumn {
        let members = value.members().unwrap_or_default().iter().enumerate();
        let fields = Vec::from_iter(members.map(|(at, (name, member))| {
            self.output_column(name.or_numbered(at), member, with_role)
        }));
        let uses = self.uses(value.deps.clone(), with_role);
        OutputColumn { name, ty: value.ty.clone(), uses, fields, keep_reason: None }
    }

    /// A source that is direct is not also listed as indirect.
    fn uses(&mut self, mut deps: Deps, with_role: &mut FxHashSet<SourceId>) -> Vec<Use> {
        deps.iter_mut().for_each(|dep| dep.keep = Keep::Always);
        settle(&mut deps);
        let is_key = |dep: &Dep| self.sources.holder(dep.source) != dep.source;
        let by_key = (self.sources.has_keys() && deps.iter().any(is_key)).then(|| deps.clone());
        if by_key.is_some() {
            for dep in deps.iter_mut().filter(|it| is_key(it)) {
                (dep.source, dep.key_flow) = (self.sources.holder(dep.source), KeyFlow::Mixed);
            }
            settle(&mut deps);
        }
        let mut uses = Vec::with_capacity(deps.len());
        for dep in deps {
            let table = self.sources.table(dep.source);
            if self.sources.is_rows(dep.source) {
                self.tables.reads[table].takes_rows = true;
                continue;
            }
            let is_reported =
                || self.diagnostics.iter().any(|other| other.code == DiagnosticCode::UnknownSchema);
            if self.sources.is_table(dep.source) && !is_reported() {
                let owner = Some(self.tables.reads[table].name.to_string().into());
                self.report_unlisted(&Open { owner, anchor: dep.anchor, ..Open::default() });
            }
            with_role.insert(dep.source);
            let keys = by_key.as_ref().map(|all| self.keys_behind(&dep, all)).unwrap_or_default();
            uses.push(Use { keys, ..self.use_of(&dep) });
        }
        uses
    }

    /// Those of `all` that a column's dependency stands for, if any of them is on a key.
    fn keys_behind(&self, dep: &Dep, all: &[Dep]) -> ThinVec<(String, Use)> {
        let is_behind = |it: &&Dep| {
            self.sources.holder(it.source) == dep.source
                && (dep.step.role == Role::Direct || it.step == dep.step)
        };
        let own = all.iter().filter(is_behind);
        let has_key = own.clone().any(|it| it.source != dep.source);
        own.filter(|_| has_key)
            .map(|it| (self.sources.dotted_key(it.source), self.use_of(it)))
            .collect()
    }

    /// The first and surest use of each column and field.
    fn once_each(&self, mut deps: Deps) -> Deps {
        deps.iter_mut().for_each(|dep| dep.source = self.sources.holder(dep.source));
        deps.sort_unstable_by_key(|dep| (dep.source, dep.certainty, dep.anchor));
        deps.dedup_by_key(|dep| dep.source);
        deps
    }

    fn use_of(&self, dep: &Dep) -> Use {
        let span = self.script.segments.around(dep.anchor);
        let has_formula = dep.formula != Dep::NO_ANCHOR && dep.step.role <= Role::Indirect;
        let formula = has_formula.then(|| self.script.segments.around(dep.formula));
        Use {
            table: self.sources.table(dep.source),
            path: self.sources.path(dep.source).into(),
            role: dep.step.role,
            subtype: Some(dep.step.subtype),
            mask: dep.mask,
            fieldwise: dep.fieldwise,
            certainty: match self.sources.is_proven(dep.source) {
                true => dep.certainty.min(Certainty::Uncertain),
                false => dep.certainty,
            },
            span,
            formula: formula.filter(|it| *it != span),
            key_flow: dep.key_flow,
            keys: ThinVec::new(),
        }
    }
}

fn too_complex(span: Span) -> SqlDiagnostic {
    let message = "this SQL is too complex to resolve; split it into smaller models";
    SqlDiagnostic::new(DiagnosticCode::TooComplex, message, span)
}

/// Leaves one of each kind of dependency, and none that only steers what it also flows into.
fn settle(deps: &mut Deps) {
    dedup(deps);
    deps.dedup_by(|later, kept| {
        // A struct that steers every field does more than pass each field on.
        let is_covered = kept.step.role == Role::Direct && later.step.role == Role::Indirect;
        let is_same = later.source == kept.source && is_covered && !kept.fieldwise;
        if is_same {
            kept.key_flow = kept.key_flow.max(later.key_flow);
        }
        is_same
    });
}

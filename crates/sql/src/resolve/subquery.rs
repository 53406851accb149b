//! Subqueries in expressions, where what picks the rows steers one value.

use lineage_core::{KeyFlow, Role, Subtype};
use rustc_hash::{FxHashMap, FxHashSet};
use sqlparser::ast::Query;

use super::sources::SourceId;
use super::value::dedup;
use super::{Dep, Deps, Keep, Resolver, Scope, Step, Value};
use crate::{Scalar, Type};

impl<'a> Resolver<'a> {
    pub fn scalar_subquery(&mut self, query: &'a Query, scope: &Scope, step: Step) -> Value {
        let relation = self.query(query, scope);
        self.steered(relation.as_value(), &relation.rows, step)
    }

    pub fn array_subquery(&mut self, query: &'a Query, scope: &Scope, step: Step) -> Value {
        let relation = self.query(query, scope);
        let rows = [&relation.rows[..], &relation.order].concat();
        self.steered(relation.as_value(), &rows, step.transformed()).into_array()
    }

    /// The select list of EXISTS counts for nothing.
    pub fn exists(&mut self, query: &'a Query, scope: &Scope, step: Step) -> Value {
        let mark = self.mark();
        let relation = self.query(query, scope);
        self.count_by_rows(mark);
        let value = Value::new(Deps::new(), self.typing().of(Scalar::Boolean));
        self.steered(value, &relation.rows, step)
    }

    /// A value that is picked from some rows. An unnested array counts only for the fields read.
    pub fn steered(&mut self, mut value: Value, rows: &[Dep], step: Step) -> Value {
        self.spend(value.weight().saturating_add(rows.len()));
        let steering = |dep: &Dep| Dep { step: Step { role: Role::Indirect, ..dep.step }, ..*dep };
        value.deps.extend(rows.iter().map(steering));
        let mut read_within: FxHashMap<SourceId, Dep> = FxHashMap::default();
        value.visit(&mut |dep| {
            if dep.keep == Keep::Always {
                for source in self.sources.outwards(dep.source) {
                    read_within.entry(source).or_insert(*dep);
                }
            }
        });
        let shared = value.deps.iter().filter(|dep| dep.keep == Keep::Always);
        let is_carried: FxHashSet<SourceId> =
            shared.flat_map(|dep| self.sources.outwards(dep.source)).collect();
        value.deps.retain(|dep| {
            dep.keep == Keep::Always
                || (dep.keep == Keep::UnlessRead && !is_carried.contains(&dep.source))
        });
        let mut value = value.map(&mut |dep| {
            // The array's length still matters, and a field that is read carries it.
            let read = read_within.get(&dep.source).filter(|_| dep.keep == Keep::UnlessRead);
            let source = read.map_or(dep.source, |read| self.sources.holder(read.source));
            Dep { source, keep: Keep::Always, nameable: false, ..dep.through(step, None) }
        });
        dedup(&mut value.deps);
        value.with_term(None)
    }
}

/// What decides how many rows an array unnests into.
pub(super) fn rows_of_array(array: &Value, step: Step) -> Deps {
    let mut rows = Deps::new();
    array.members().into_iter().flatten().for_each(|(_, member)| member.add_as(step, &mut rows));
    rows.iter_mut().for_each(|dep| dep.keep = Keep::Never);
    rows.extend(array.deps.iter().map(|dep| Dep {
        keep: if dep.fieldwise { Keep::UnlessRead } else { dep.keep },
        fieldwise: false,
        nameable: false,
        // What is in an array's elements does not decide how many there are.
        key_flow: match (&array.ty, dep.key_flow) {
            (Type::Array(_), KeyFlow::Kept) => KeyFlow::Ignored,
            _ => dep.mixed().key_flow,
        },
        ..dep.through(step, None)
    }));
    rows
}

/// An element's position, which depends on the array as its rows do.
pub(super) fn position_in(array: &Value) -> Value {
    let rows = rows_of_array(array, Step::IDENTITY.steering(Subtype::Sort));
    Value::scalar(rows.into_iter().filter(|dep| dep.keep != Keep::Never).collect())
}

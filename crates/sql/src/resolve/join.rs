//! Joins, and the columns that USING and NATURAL merge.

use std::rc::Rc;

use lineage_core::DiagnosticCode;
use rustc_hash::FxHashSet;
use sqlparser::ast::{Ident, Join, JoinConstraint, JoinOperator, TableFactor};

use super::{Call, Column, Open, Range, Relation, Resolver, Scope, Step, Tables, Value};
use crate::Name;
use crate::capabilities::UsingKey;
use crate::derivation::Condition;
use crate::syntax::{Marker, byte_span, idents, offset_of};

/// Whose values a merged column has, and whose columns are left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
    Both,
    OnlyLeft,
    OnlyRight,
}

/// A column to join on, on one side.
struct Key {
    value: Value,
    /// The ranges that have it, or may.
    ranges: Vec<usize>,
    is_listed: bool,
    /// What its table is called.
    table: Option<Name>,
}

impl<'a> Resolver<'a> {
    /// `earlier` has the tables before the last comma, and `outer` does not.
    pub fn join(&mut self, left: &mut Tables, join: &'a Join, earlier: &Scope, outer: &Scope) {
        use JoinOperator as J;
        let Join { relation, global, join_operator } = join;
        if let TableFactor::Table { name, args: Some(given), .. } = relation
            && let call = Call::new(name, &given.args)
            && call.marker() == Some(Marker::ArrayJoin)
        {
            return self.array_join(&call, left, earlier);
        }
        let (side, constraint, also) = match join_operator {
            J::Join(on)
            | J::Inner(on)
            | J::Left(on)
            | J::LeftOuter(on)
            | J::CrossJoin(on)
            | J::StraightJoin(on) => (Side::Left, on, None),
            J::Right(on) | J::RightOuter(on) => (Side::Right, on, None),
            J::FullOuter(on) => (Side::Both, on, None),
            J::Semi(on) | J::LeftSemi(on) | J::Anti(on) | J::LeftAnti(on) => {
                (Side::OnlyLeft, on, None)
            }
            J::RightSemi(on) | J::RightAnti(on) => (Side::OnlyRight, on, None),
            J::AsOf { match_condition, constraint } => {
                (Side::Left, constraint, Some(match_condition))
            }
            J::CrossApply | J::OuterApply | J::ArrayJoin | J::LeftArrayJoin | J::InnerArrayJoin => {
                (Side::Left, &JoinConstraint::None, None)
            }
        };
        // The right side can depend on the left only where each left row is kept or dropped alone.
        let is_lateral = side == Side::Left
            || (side == Side::OnlyLeft && !self.dialect.joins.subqueries_are_lateral);
        let lateral = if is_lateral { earlier.with_tables(left) } else { *earlier };
        let applies = matches!(join_operator, J::CrossApply | J::OuterApply);
        let mut right =
            self.table_factor(relation, &lateral, if applies { &lateral } else { outer });
        let mut condition = None;
        let mut merged = match constraint {
            JoinConstraint::On(on) => {
                condition = Some(on);
                Relation::default()
            }
            JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                let names: Vec<Ident> = names.iter().filter_map(|it| idents(it).pop()).collect();
                self.merge_columns(left, &mut right, &names, side)
            }
            JoinConstraint::Natural => self.natural(left, &mut right, side),
            JoinConstraint::None => Relation::default(),
        };
        let (boundary, row_sets) = (left.ranges.len(), left.row_sets.len());
        left.append(right);
        let mut rows = std::mem::take(&mut merged.rows);
        let conditions = condition.into_iter().chain(also);
        let (keywords, are_optional) = match join_operator {
            J::Join(_) | J::Inner(_) | J::StraightJoin(_) => ("join", Some([false, false])),
            J::CrossJoin(_) | J::CrossApply => ("cross join", Some([false, false])),
            J::Left(_) | J::LeftOuter(_) => ("left join", Some([false, true])),
            J::Right(_) | J::RightOuter(_) => ("right join", Some([true, false])),
            J::FullOuter(_) => ("full join", Some([true, true])),
            J::Semi(_) | J::LeftSemi(_) | J::RightSemi(_) => ("semi join", None),
            J::Anti(_) | J::LeftAnti(_) | J::RightAnti(_) => ("anti join", None),
            J::AsOf { .. } => ("asof join", None),
            J::OuterApply | J::ArrayJoin | J::LeftArrayJoin | J::InnerArrayJoin => ("join", None),
        };
        let clause = self.join_clause(keywords, relation);
        let mut conditions =
            self.conditions(clause, conditions, &earlier.with_tables(left), &mut rows);
        if conditions.is_empty() && self.deriver().is_some() {
            let key = match constraint {
                JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                    names.first().and_then(|it| idents(it).pop())
                }
                _ => None,
            };
            let span =
                key.map(|it| self.script.segments.around(offset_of(it.span))).unwrap_or_default();
            conditions.push(Condition::unread(clause, span));
        }
        self.derive_join((left, row_sets), are_optional, conditions, *global);
        left.rows.extend(rows);
        match side {
            Side::OnlyLeft => left.ranges.truncate(boundary),
            Side::OnlyRight => drop(left.ranges.drain(..boundary)),
            _ => {}
        }
        if !merged.columns().is_empty() {
            let alias = match constraint {
                JoinConstraint::UsingAlias(_, alias) => vec![self.name(alias)],
                _ => Vec::new(),
            };
            left.ranges.insert(0, Range::new(alias, Rc::new(merged)));
        }
    }

    fn natural(&mut self, left: &mut Tables, right: &mut Tables, side: Side) -> Relation {
        let anchor = self.block.anchor;
        let (ours, theirs) = (self.star_of(left, anchor), self.star_of(right, anchor));
        let is_shared =
            |column: &&Column| theirs.first(&column.name, self.case_matters()).is_some();
        let mut seen = FxHashSet::default();
        let shared = ours.columns().iter().filter(|it| is_shared(it) && seen.insert(&it.name));
        let shared = Vec::from_iter(shared.map(|it| Ident::with_quote('"', it.name.as_str())));
        if shared.is_empty()
            && ours.open.is_empty()
            && theirs.open.is_empty()
            && self.dialect.joins.natural_needs_a_column
        {
            let message = "the sides of a NATURAL JOIN here have no column in common";
            self.report(DiagnosticCode::UnknownColumn, message, self.block.span());
        }
        // The join names no column: without one of them, it would join on the others.
        let named = self.named.len();
        let mut merged = self.merge_columns(left, right, &shared, side);
        self.named.truncate(named);
        for open in ours.open.iter().chain(&theirs.open) {
            self.report_unlisted(open);
            open.row.add_as(Step::JOIN, &mut merged.rows);
        }
        merged
    }

    /// Hides each side's key behind one merged column. Gives those that come first in `*`, with
    /// what the join adds to the rows.
    fn merge_columns(
        &mut self,
        left: &mut Tables,
        right: &mut Tables,
        names: &[Ident],
        side: Side,
    ) -> Relation {
        let mut merged = Relation::default();
        for ident in names {
            if !self.spend_on_search(left.ranges.iter().map(|it| 1 + it.merged.len()).sum()) {
                break;
            }
            let name = self.name(ident);
            let (ours, theirs) =
                (self.key(left, &name, ident, "left"), self.key(right, &name, ident, "right"));
            let sides = [&ours, &theirs].map(|key| (&key.table, &key.value));
            self.note_key(ident, sides, side == Side::Both);
            ours.value.add_as(Step::JOIN, &mut merged.rows);
            theirs.value.add_as(Step::JOIN, &mut merged.rows);
            let value = match side {
                Side::OnlyRight => continue,
                Side::Left | Side::OnlyLeft => ours.value,
                Side::Right => theirs.value,
                Side::Both => self.either(ours.value, theirs.value),
            };
            let stays = ours.is_listed && self.dialect.joins.using_key == UsingKey::InPlace;
            for (number, &range) in ours.ranges.iter().enumerate() {
                left.ranges[range]
                    .merged
                    .push((name.clone(), (stays && number == 0).then(|| value.clone())));
            }
            theirs.ranges.iter().for_each(|&at| right.ranges[at].merged.push((name.clone(), None)));
            if !stays {
                merged.push(Column::new(name, value));
            }
        }
        merged
    }

    fn key(&mut self, tables: &Tables, name: &Name, ident: &Ident, side: &str) -> Key {
        let listed = tables.find(name, self.case_matters());
        let (ranges, open): (Vec<usize>, Vec<&Open>) = tables.open_for(name).into_iter().unzip();
        let (value, ranges) = match listed[..] {
            [] if open.is_empty() => {
                let relations = Vec::from_iter(tables.ranges.iter().map(|it| &*it.relation));
                let place = format!("the {side} side of the join");
                self.report_missing(ident, Some(&place), &relations);
                (Value::default(), ranges)
            }
            [] => (self.bind_open(&open, None, ident), ranges),
            [(range, value)] => (value.clone(), vec![range]),
            [(range, value), ..]
                if self.dialect.names.select_settles_ambiguity
                    || self.dialect.joins.qualifies_repeats
                    || self.dialect.joins.using_key == UsingKey::FirstEverywhere =>
            {
                (value.clone(), vec![range])
            }
            _ => {
                let message = format!(
                    "`{}` is ambiguous: the {side} side of the join has it more than once",
                    ident.value
                );
                self.report(DiagnosticCode::AmbiguousColumn, message, byte_span(ident.span));
                (Value::default(), listed.iter().map(|&(range, _)| range).collect())
            }
        };
        let anchor =
            if ident.span.start.line == 0 { self.block.anchor } else { offset_of(ident.span) };
        self.track_column(std::slice::from_ref(ident), &value);
        Key {
            value: self.read_in_place(&value, anchor),
            table: ranges.first().and_then(|&it| tables.ranges[it].qualifier.last().cloned()),
            ranges,
            is_listed: !listed.is_empty(),
        }
    }
}

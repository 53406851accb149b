//! A query's body: VALUES, UNION, INTERSECT and EXCEPT.

use lineage_core::{DiagnosticCode, KeepReason, Span};
use sqlparser::ast::{Ident, Query, SetExpr, SetOperator, SetQuantifier, Table, Values};

use super::{Column, Open, Relation, Resolver, Scope, Step, Value};
use crate::derivation::{Clause, Condition};
use crate::syntax::{PairingKind, descend, first_offset};
use crate::{Certainty, Name, Type};

/// One operator and its right operand.
pub(super) struct Operation {
    pub operator: SetOperator,
    pub quantifier: SetQuantifier,
    /// The offset of the operand's first keyword.
    pub anchor: u32,
}

impl Operation {
    /// Whether it compares whole rows.
    fn compares(&self) -> bool {
        self.operator != SetOperator::Union
            || !matches!(self.quantifier, SetQuantifier::All | SetQuantifier::AllByName)
    }

    fn subtracts(&self) -> bool {
        matches!(self.operator, SetOperator::Except | SetOperator::Minus)
    }

    fn span(&self) -> Span {
        Span { start: self.anchor, end: self.anchor + "select".len() as u32 }
    }
}

impl<'a> Resolver<'a> {
    pub fn body(&mut self, body: &'a SetExpr, scope: &Scope) -> Relation {
        if !self.spend(1) {
            return Relation::broken();
        }
        match body {
            SetExpr::Select(select) => self.select(select, None, scope),
            SetExpr::Query(query) => self.query(query, scope),
            SetExpr::SetOperation { left: _, op: _, set_quantifier: _, right: _ } => {
                descend(|| self.set_operation(body, scope, &mut |_, _| {}))
            }
            SetExpr::Values(values) => {
                let mark = self.mark();
                let mut relation = self.values(values, scope);
                relation.fingerprint = self.hash_since(mark, || values.to_string());
                relation.spread_hash(relation.fingerprint);
                relation
            }
            SetExpr::Insert(write)
            | SetExpr::Update(write)
            | SetExpr::Delete(write)
            | SetExpr::Merge(write) => self.write(write, scope),
            SetExpr::Table(table) => {
                let Table { table_name, schema_name } = &**table;
                let path: Vec<Ident> = schema_name.iter().chain(table_name).cloned().collect();
                Relation::clone(&self.relation_named(&path))
            }
        }
    }

    /// A chain of operations is as deep as it is long, so it is walked in a loop. `started` is told
    /// the first operand, which is where a recursive CTE starts.
    pub fn set_operation(
        &mut self,
        chain: &'a SetExpr,
        scope: &Scope,
        started: &mut dyn FnMut(&mut Self, &Relation),
    ) -> Relation {
        let (mut first, mut rest) = (chain, Vec::new());
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = first {
            let (operator, quantifier) = (*op, *set_quantifier);
            let operation = Operation { operator, quantifier, anchor: first_offset(right) };
            rest.push((operation, &**right));
            first = left;
        }
        let mut result = self.body(first, scope);
        if !rest.is_empty() {
            started(self, &result);
        }
        while let Some((operation, operand)) = rest.pop() {
            let right = self.body(operand, scope);
            result = self.operate(result, right, &operation);
            // The last of a run of comparing operations covers them all.
            if operation.compares() && rest.last().is_none_or(|(next, _)| !next.compares()) {
                self.make_distinct(&mut result);
            }
        }
        result
    }

    pub fn make_distinct(&mut self, relation: &mut Relation) {
        self.spend(relation.weight());
        let compared = relation.deps_as(Step::GROUP);
        relation.rows.extend(compared);
        relation.keep_all(KeepReason::Distinct);
        relation.dedup();
    }

    /// One operator of a pipe, which may have several operands.
    pub fn operate_with_each(
        &mut self,
        mut left: Relation,
        queries: &'a [Query],
        operation: &Operation,
        outer: &Scope,
    ) -> Relation {
        for query in queries {
            let right = self.query(query, outer);
            left = self.operate(left, right, operation);
            if operation.compares() {
                self.make_distinct(&mut left);
            }
        }
        left
    }

    fn operate(&mut self, mut left: Relation, mut right: Relation, how: &Operation) -> Relation {
        if !self.spend(right.weight()) {
            return Relation::broken();
        }
        let is_open = !left.open.is_empty() || !right.open.is_empty();
        let fingerprint = [&left, &right]
            .map(|it| if how.compares() || is_open { it.whole_hash() } else { it.fingerprint });
        let operands = [&left, &right].map(|it| self.derive_operand(it));
        let mut rows = std::mem::take(&mut left.rows);
        rows.append(&mut right.rows);
        if how.subtracts() {
            rows.extend(right.deps_as(Step::FILTER));

            let emptied = |it: &Open| Open { row: Value::default(), owner: None, ..it.clone() };
            let open = right.open.iter().map(emptied).collect();
            right = Relation::of(right.columns().iter().map(Column::emptied));
            right.open = open;
        }
        let mut order = std::mem::take(&mut left.order);
        order.append(&mut right.order);
        use SetQuantifier::{AllByName, ByName, DistinctByName};
        let by_name = matches!(how.quantifier, ByName | AllByName | DistinctByName);
        let script = self.script;
        // Only pairing by position leaves what the left side has gathered untouched.
        if is_open || by_name || script.pairings.contains_key(&how.anchor) {
            left.dedup();
            self.spend(left.weight());
        }
        let mut result = match (script.pairings.get(&how.anchor), left.row_value.take()) {
            (Some(pairing), _) => {
                self.pair_by_name(left, right, pairing.kind, pairing.columns.as_deref(), how)
            }
            (None, _) if by_name => self.pair_by_name(left, right, PairingKind::All, None, how),
            (None, Some(value)) => {
                let value = self.either(value, right.as_value());
                self.value_table(value, "a subquery", how.anchor)
            }
            (None, None) => self.pair_in_order(left, right, how),
        };
        (result.rows, result.order) = (rows, order);
        self.derive_union(operands, &mut result);
        if let Some(rows) = result.row_set.filter(|_| how.operator != SetOperator::Union) {
            let clause = if how.subtracts() { Clause::Except } else { Clause::Intersect };
            result.row_set =
                self.derive_filtered(vec![rows], vec![Condition::unread(clause, how.span())]);
        }
        let kind = script.pairings.get(&how.anchor).map(|it| it.kind as u8);
        result.fingerprint = fingerprint[0]
            .zip(fingerprint[1])
            .map(|(ours, theirs)| ours.then(theirs).and((how.operator, how.quantifier, kind)));
        result
    }

    fn pair_in_order(
        &mut self,
        mut left: Relation,
        mut right: Relation,
        how: &Operation,
    ) -> Relation {
        if let (Some(value), [only]) = (right.row_value.take(), left.columns()) {
            right = Relation::of([Column::new(only.name.clone(), value)]);
        }
        let (ours, theirs) = (left.columns().len(), right.columns().len());
        let is_closed = left.open.is_empty() && right.open.is_empty();
        if is_closed && ours != theirs {
            let message = format!(
                "this side of the {} has {theirs} columns, and the other has {ours}",
                how.operator
            );
            self.report(DiagnosticCode::ColumnCount, message, how.span());
        }
        let aligned = left.known_prefix().min(right.known_prefix());
        for position in 0..aligned {
            let ours = std::mem::take(left.value_mut(position));
            let mut theirs = std::mem::take(right.value_mut(position));
            if !self.dialect.names.structs_pair_by_name && !have_same_width(&ours.ty, &theirs.ty) {
                let message = format!(
                    "the structs in `{}` have different numbers of fields on the two sides of this {}",
                    left.columns()[position].name,
                    how.operator
                );
                self.report(DiagnosticCode::ColumnCount, message, how.span());
            }
            self.note_lined_up(how.span(), [&ours, &theirs]);
            self.pin(&mut theirs);
            // The left side gives the column its name, so the SQL may yet spell that out.
            if position >= left.paired {
                self.pinned.extend(ours.deps.iter().filter(|dep| dep.nameable));
            }
            *left.value_mut(position) = self.either(ours, theirs);
            let (ours, theirs) = (&left.columns()[position], &right.columns()[position]);
            let by_position =
                (ours.is_starred || theirs.is_starred).then_some(KeepReason::Position);
            if let Some(reason) = theirs.keep_reason.or(by_position) {
                left.keep(position, reason);
            }
        }
        if is_closed {
            left.paired = aligned;
            return left;
        }
        left.keep_all(KeepReason::Position);
        self.keep_before(&left, ours);
        self.keep_before(&right, theirs);
        // Past a star of unknown width, the same name is the best guess at the same position.
        right.open.iter().chain(&left.open).for_each(|open| self.report_unlisted(open));
        right.columns_mut().drain(..aligned);
        let right = right.map(&mut |dep| dep.at_most(Certainty::Uncertain));
        for position in aligned..left.columns().len() {
            let name = left.columns()[position].name.clone();
            let theirs = self.guess_column(&right, &name).unwrap_or_default();
            self.either_at(&mut left, position, theirs);
        }
        let unpaired = right.columns().iter().filter(|it| left.first(&it.name, false).is_none());
        let unpaired: Vec<Value> = unpaired.map(|it| Value::scalar(it.value.all_deps())).collect();
        for open in &mut left.open {
            let others = right.open.iter().map(|other| &other.row).chain(&unpaired);
            open.row.deps.extend(others.flat_map(|other| &other.deps));
        }
        left
    }

    /// A column by name, which may be among the unlisted ones.
    fn guess_column(&mut self, relation: &Relation, name: &Name) -> Option<Value> {
        if let Some(position) = relation.first(name, self.case_matters()) {
            return Some(relation.columns()[position].value.clone());
        }
        let mut guesses = relation.open_for(name).peekable();
        guesses.peek()?;
        let guess = guesses.fold(Value::default(), |so_far, open| {
            let next = self.field(&open.row, name).unwrap_or_default();
            self.either(so_far, next)
        });
        Some(guess.uncertain())
    }

    fn pair_by_name(
        &mut self,
        left: Relation,
        right: Relation,
        kind: PairingKind,
        listed: Option<&[Ident]>,
        how: &Operation,
    ) -> Relation {
        let case_matters = self.case_matters();
        let names: Vec<Name> = match listed {
            Some(listed) => self.names(listed),
            None => {
                let is_new = |it: &&Column| left.first(&it.name, case_matters).is_none();
                let only_right = right.columns().iter().filter(is_new);
                left.columns().iter().chain(only_right).map(|column| column.name.clone()).collect()
            }
        };
        let mut result = Relation::default();
        for name in names {
            let (ours, theirs) =
                (self.guess_column(&left, &name), self.guess_column(&right, &name));
            self.note_pair(ours.as_ref(), theirs.as_ref());
            let namer = ours.as_ref().or(theirs.as_ref()).and_then(|value| value.namer);
            let is_shared = ours.is_some() && theirs.is_some();
            let is_kept = match kind {
                PairingKind::Strict | PairingKind::Shared => is_shared,
                PairingKind::Left => ours.is_some(),
                PairingKind::All => ours.is_some() || theirs.is_some(),
            };
            if !is_kept && (kind == PairingKind::Strict || listed.is_some()) {
                let message = format!("both sides of this {} need a column `{name}`", how.operator);
                self.report(DiagnosticCode::UnknownColumn, message, how.span());
            }
            if is_kept {
                let mut value = self.either(ours.unwrap_or_default(), theirs.unwrap_or_default());
                match kind {
                    PairingKind::Strict => {
                        value = self
                            .read(&value, Step::IDENTITY, how.anchor)
                            .hashed(value.fingerprint)
                            .with_term(value.term)
                    }
                    // If one side lost the column, the name would still be the other's.
                    PairingKind::All if is_shared => {
                        value.deps.iter_mut().for_each(|dep| dep.nameable = false)
                    }
                    _ => {}
                }
                let keep_reason = [&left, &right]
                    .into_iter()
                    .find_map(|side| side.columns()[side.first(&name, case_matters)?].keep_reason);
                result.push(Column { keep_reason, ..Column::new(name, value.with_namer(namer)) });
            }
        }
        let mut open = left.open.into_iter().chain(right.open).filter(|_| listed.is_none());
        if let Some(mut first) = open.next() {
            first.row.deps.extend(open.flat_map(|other| other.row.deps));
            first.position = result.columns().len();
            result.open.push(first);
        }
        result
    }

    pub fn values(&mut self, values: &'a Values, scope: &Scope) -> Relation {
        let Values { explicit_row: _, value_keyword: _, rows } = values;
        let mut relation = Relation::default();
        for (position, expr) in rows.iter().flat_map(|row| row.content.iter().enumerate()) {
            let value = self.formula(expr, scope);
            if position < relation.columns().len() {
                self.either_at(&mut relation, position, value);
                continue;
            }
            let name = (self.dialect.columns.values)(position);
            relation.push(Column::new(self.dialect.builtin_name(&name), value));
        }
        relation
    }
}

/// False only for structs that surely differ, at some depth.
fn have_same_width(ours: &Type, theirs: &Type) -> bool {
    let (Some(ours), Some(theirs)) = (ours.fields(), theirs.fields()) else { return true };
    ours.len() == theirs.len()
        && ours.iter().zip(theirs).all(|(a, b)| have_same_width(&a.ty, &b.ty))
}

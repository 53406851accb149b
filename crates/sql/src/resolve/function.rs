//! Calls of scalar, aggregate and window functions.

use lineage_core::{KeyFlow, Subtype};
use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArgumentClause, FunctionArgumentList,
    FunctionArguments, HavingBound, Ident, ListAggOnOverflow,
};

use super::call::{Argument, Given};
use super::{Aggregation, Call, Dep, Deps, Resolver, Scope, Step, Value};
use crate::capabilities::Aliases;
use crate::function_kinds::{
    Behaviour, FOLLOW_ORDER, Special, behaviour, ignores_names, is_aggregate,
};
use crate::name::is_among;
use crate::syntax::{Marker, sort_keys};
use crate::typing::Form;
use crate::{Name, Scalar, Type};

/// What comes before the dot, where the parser has read a call as a field of something.
pub(super) enum Before {
    /// The start of the function's name, unless it is a column.
    Path(Vec<Ident>),
    Value(Value),
}

impl<'a> Resolver<'a> {
    pub fn function(
        &mut self,
        function: &'a Function,
        before: Before,
        scope: &Scope,
        step: Step,
    ) -> Value {
        let Function {
            name,
            uses_odbc_syntax: _,
            parameters,
            args,
            within_group,
            filter,
            null_treatment: _,
            over,
        } = function;
        let (mut call, clauses, is_distinct) = match args {
            FunctionArguments::None => (Call::new(name, &[]), &[][..], false),
            FunctionArguments::List(list) => {
                let FunctionArgumentList { duplicate_treatment, args, clauses } = list;
                let is_distinct = *duplicate_treatment == Some(DuplicateTreatment::Distinct);
                (Call::new(name, args), &clauses[..], is_distinct)
            }
            FunctionArguments::Subquery(query) if Call::new(name, &[]).name == "array" => {
                return self.array_subquery(query, scope, step);
            }
            FunctionArguments::Subquery(query) => {
                let value = self.scalar_subquery(query, scope, step.transformed());
                return value.opaque(Type::Unknown);
            }
        };
        if *args == FunctionArguments::None
            && self.dialect.names.columns_hide_keywords
            && self.is_in_scope(&call.path, scope)
        {
            return self.column(&call.path, scope, step);
        }
        self.take_receiver(&mut call, before, scope);
        if let Some(value) = self.special_function(&call, scope, step) {
            return value;
        }

        let special = call.special(self.dialect);
        let condition = call.arguments.pop_if(|_| special == Some(Special::AggregatesIf));
        let aggregates = matches!(special, Some(Special::Aggregates | Special::AggregatesIf))
            || is_aggregate(&call.name)
            || is_distinct
            || filter.is_some()
            || !within_group.is_empty();
        if aggregates || over.is_some() {
            self.block.aggregation = self.block.aggregation.max(Aggregation::OfColumns);
        }
        self.block.has_window |= over.is_some();
        if over.is_none() {
            self.track_call(&call);
        }
        let mut scope = *scope;
        if aggregates && over.is_none() && scope.tables.is_some() {
            if self.dialect.names.aggregates_prefer_columns && scope.precedence != Aliases::Hidden {
                scope.precedence = Aliases::AfterColumns;
            }
            scope.in_aggregate = true;
            self.block.summarizes |=
                is_among(&call.name, "count sum avg min max") && call.arguments.len() < 2;
            self.select_shape().into_iter().for_each(|it| it.has_aggregate = true);
        }
        let scope = &scope;
        let inner = if aggregates { step.aggregated() } else { step.transformed() };
        let counts_rows = matches!(&*call.name, "count" | "count_big") && !is_distinct;
        call.arguments.retain(|argument| match argument.given {
            Given::Star(table) => {
                !counts_rows || (table.is_some() && self.dialect.functions.counts_whole_rows)
            }
            _ => true,
        });
        let mut value = self.result(&call, scope, inner).masked(call.mask(self.dialect));

        if is_distinct || call.name == "collect_set" {
            let whole = |dep: Dep| Dep { key_flow: KeyFlow::Mixed, ..dep };
            value = value.map(&mut { whole });
        }
        let mut steering = Deps::new();
        if (is_distinct || call.name == "collect_set") && value.ty.may_have_fields() {
            value.add_as(step.steering(Subtype::GroupBy), &mut steering);
        }
        let filters = filter.as_deref().into_iter().chain(condition.and_then(|it| it.expr()));
        self.gather(filters, scope, step.steering(Subtype::Filter), &mut steering);
        // `quantile(0.5)(x)`
        if let FunctionArguments::List(list) = parameters {
            steering.extend(self.argument_deps(&Call::new(name, &list.args), scope, inner));
        }
        let mut is_sorted =
            self.clauses(clauses, scope, step, &mut steering) || !within_group.is_empty();
        // The values of a percentile are the ones that it sorts.
        let sorts_values = call.name.starts_with("percentile") || call.name == "mode";
        let sorting = if sorts_values { inner } else { step.steering(Subtype::Sort) };
        self.gather(sort_keys(within_group), scope, sorting, &mut steering);
        if let Some(window) = over {
            is_sorted |= self.window(window, scope, step.steering(Subtype::Window), &mut steering);
        }
        let follows_order =
            if aggregates { is_among(&call.name, FOLLOW_ORDER) } else { over.is_some() };
        if !is_sorted && follows_order {
            let order = scope.own_tables().map_or(&[][..], |tables| &tables.order);
            steering.extend(self.steered(Value::default(), order, step).deps);
        }
        value.deps.extend(steering);
        value.with_term(None)
    }

    /// Makes the `x` of `x.f(y)` the first argument.
    fn take_receiver(&mut self, call: &mut Call<'a>, before: Before, scope: &Scope) {
        let mut receiver = match before {
            Before::Value(value) => Some(value),
            Before::Path(path) => {
                call.path.splice(0..0, path);
                None
            }
        };
        if let [prefix @ .., _] = &call.path[..]
            && let Some(first) = prefix.first()
            && self.dialect.functions.chains_calls
        {
            // Otherwise it is a schema, unless a table that we cannot see into has the column.
            let is_own = is_among(&first.value, "main system temp pg_catalog")
                || !self.session.overloads(&self.dialect.table_name(&call.path), 0).is_empty();
            let lacks_argument = call.arguments.first().is_none_or(|it| it.lambda().is_some());
            if self.is_in_scope(prefix, scope) || (lacks_argument && !is_own) {
                receiver = Some(self.column(prefix, scope, Step::IDENTITY));
            } else if let Some(tables) = scope.own_tables() {
                let name = self.name(first);
                let open: Vec<_> =
                    tables.open_for(&name).into_iter().map(|(_, open)| open).collect();
                let unlikely = self.with_unlikely(Value::default(), &open, &name);
                receiver = (!unlikely.deps.is_empty()).then_some(unlikely);
            }
        }
        if let Some(value) = receiver {
            call.arguments.insert(0, Argument { label: None, given: Given::Receiver(value) });
        }
    }

    /// Calls that are really syntax, and functions that the script defines.
    fn special_function(&mut self, call: &Call<'a>, scope: &Scope, step: Step) -> Option<Value> {
        let text = || call.arguments.first()?.string();
        match (call.marker(), call.special(self.dialect)) {
            (Some(Marker::Star), ..) => {
                Some(self.star_argument(call, scope).as_struct().through(step, None))
            }
            (Some(Marker::Unpack), ..) | (_, Some(Special::Columns)) => {
                Some(self.columns_expression(call, scope, step))
            }
            (Some(Marker::Set), ..) => self.named_set(call, scope, step),
            (Some(Marker::Let), ..) => Some(self.with_expression(call, scope, step)),
            (_, Some(Special::RunsSql)) => {
                self.unsupported("SQL in a string", call.span);
                None
            }
            (_, Some(Special::Variable)) => {
                let value = self.session.variable(&Name::new(&text()?)).cloned()?;
                Some(self.read(&value, step, call.span.start))
            }
            (_, Some(Special::Identifier)) => {
                let path = self.table_named_by(call)?;
                Some(self.column(&path, scope, step))
            }
            _ => self
                .defined_call(call, scope, step)
                .or_else(|| self.generated_value(call, scope, step)),
        }
    }

    /// Adds what the clauses inside the parentheses steer by, and says whether they sort.
    fn clauses(
        &mut self,
        clauses: &'a [FunctionArgumentClause],
        scope: &Scope,
        step: Step,
        deps: &mut Deps,
    ) -> bool {
        for clause in clauses {
            let (exprs, subtype): (Vec<&Expr>, _) = match clause {
                FunctionArgumentClause::OrderBy(keys) => (sort_keys(keys).collect(), Subtype::Sort),
                FunctionArgumentClause::Having(HavingBound(_, key)) => (vec![key], Subtype::Sort),
                FunctionArgumentClause::Where(expr) | FunctionArgumentClause::Limit(expr) => {
                    (vec![expr], Subtype::Filter)
                }
                FunctionArgumentClause::OnOverflow(ListAggOnOverflow::Truncate {
                    filler,
                    with_count: _,
                }) => (filler.as_deref().into_iter().collect(), Subtype::Conditional),
                FunctionArgumentClause::OnOverflow(ListAggOnOverflow::Error)
                | FunctionArgumentClause::IgnoreOrRespectNulls(_)
                | FunctionArgumentClause::Separator(_)
                | FunctionArgumentClause::JsonNullClause(_)
                | FunctionArgumentClause::JsonReturningClause(_) => continue,
            };
            self.gather(exprs, scope, step.steering(subtype), deps);
        }
        clauses.iter().any(|clause| {
            matches!(clause, FunctionArgumentClause::OrderBy(_) | FunctionArgumentClause::Having(_))
        })
    }

    fn result(&mut self, call: &Call<'a>, scope: &Scope, step: Step) -> Value {
        let (all, span) = (&call.arguments[..], call.span);
        let is_builtin = call.is_builtin(self.dialect) && !all.is_empty();
        let special = call.special(self.dialect).filter(|_| is_builtin);
        let behaviour = if is_builtin {
            behaviour(special, &call.name, all.len())
        } else {
            Behaviour::Computes
        };
        let condition = step.steering(Subtype::Conditional);
        match behaviour {
            Behaviour::PicksAny => self.picked(call, |_| true, step, scope, step),
            Behaviour::PicksFirst => self.picked(call, |at| at == 0, step, scope, step),
            Behaviour::Shifts => self.picked(call, |at| at != 1, step, scope, step),
            Behaviour::Chooses => self.picked(call, |at| at > 0, condition, scope, step),
            Behaviour::Decodes => {
                let is_result = |at: usize| at > 0 && (at.is_multiple_of(2) || at + 1 == all.len());
                self.picked(call, is_result, condition, scope, step)
            }
            Behaviour::Cases => {
                self.picked(call, |at| at % 2 == 1 || at + 1 == all.len(), condition, scope, step)
            }
            Behaviour::Compares => {
                let mut value = self.picked(call, |at| at == 0, step, scope, step);
                if value.ty.may_have_fields() {
                    value.deps.extend(value.deps_as(step.steering(Subtype::Sort)));
                }
                // `nullif(payload, '')` does not depend on any one key.
                let is_with_literal =
                    all.get(1).and_then(Argument::string).is_some_and(|it| !it.contains('{'));
                if call.name == "nullif" && is_with_literal {
                    value
                } else {
                    value.map(&mut Dep::mixed)
                }
            }
            Behaviour::Lists | Behaviour::Collects => {
                self.picked(call, |_| true, step, scope, step).into_array()
            }
            Behaviour::Extracts => {
                let whole = self.argument(&all[0], span, scope, step);
                match all.get(1).and_then(Argument::expr) {
                    Some(key) => self.subscript(whole, key, scope, step),
                    None => whole.element(),
                }
            }
            Behaviour::Struct
            | Behaviour::Row
            | Behaviour::NamedStruct
            | Behaviour::ExtendsStruct => self.struct_call(call, behaviour, scope, step),
            Behaviour::Maps | Behaviour::Filters | Behaviour::Tests | Behaviour::Folds
                if all.iter().any(|argument| argument.lambda().is_some()) =>
            {
                self.lambda_call(call, behaviour, scope, step)
            }

            _ => {
                let is_keyword = |at: usize| {
                    at < all.len()
                        && special == Some(Special::Word(at))
                        && all[at].expr().is_some_and(|word| is_word(word, &call.name))
                };
                let values = (0..all.len()).filter(|&at| !is_keyword(at)).map(|at| &all[at]);
                let is_array = behaviour == Behaviour::ComputesArray;
                let (mut deps, mut given) = (Deps::new(), Vec::new());
                for argument in values {
                    let value = self.argument(argument, span, scope, step);
                    if !ignores_names(&call.name) {
                        self.note_exposed(&value);
                    }
                    match given.is_empty().then(|| self.deps_through_call(call, &value)).flatten() {
                        Some(own) => deps.extend(own),
                        None => value.add_to(&mut deps),
                    }
                    given.push(value);
                }
                self.derive_call(call, &given);
                let ty = match is_array {
                    true => self.element_of(call).array_of(),
                    false => self.type_of_call(call, is_keyword(0), &given).unwrap_or_default(),
                };
                let mut value = Value::new(deps, ty);
                value.form = Form::Call;
                value
            }
        }
    }

    fn type_of_call(&self, call: &Call, starts_with_word: bool, given: &[Value]) -> Option<Type> {
        let first = call.arguments.first().filter(|_| call.name.starts_with("date"));
        let word = first.and_then(|it| match starts_with_word {
            true => it.expr().map(ToString::to_string),
            false => it.string(),
        });
        let operands: Vec<_> = given.iter().map(Value::operand).collect();
        let ty =
            self.typing().call(&call.name, word.map(|it| it.to_lowercase()).as_deref(), &operands);
        ty.filter(|it| call.is_builtin(self.dialect) && *it != Type::some_scalar())
    }

    /// The element type of a function that gives an array of scalars.
    fn element_of(&self, call: &Call) -> Type {
        let splits = call.name.contains("split")
            || matches!(&*call.name, "string_to_array" | "regexp_extract_all");
        let has_typed_arrays = !self.dialect.names.nested_data_is_untyped;
        self.typing().of(match &*call.name {
            "generate_date_array" => Some(Scalar::Date),
            _ => (splits && has_typed_arrays).then_some(Scalar::Text(None)),
        })
    }

    /// One of the arguments for which `is_result` holds. The others bear on it by `others`.
    fn picked(
        &mut self,
        call: &Call<'a>,
        is_result: impl Fn(usize) -> bool,
        others: Step,
        scope: &Scope,
        step: Step,
    ) -> Value {
        let (mut value, mut deps) = (Value::default(), Deps::new());
        for (position, argument) in call.arguments.iter().enumerate() {
            if is_result(position) {
                let next = self.argument(argument, call.span, scope, step);
                value = self.either(value, next);
            } else {
                self.argument(argument, call.span, scope, others).add_to(&mut deps);
            }
        }
        value.deps.extend(deps);
        if !matches!(&*call.name, "coalesce" | "nullif") {
            value.ty = self.typing().returned(value.ty);
        }
        value.form = Form::Call;
        value
    }
}

/// DAY, or WEEK(MONDAY). TRUNC takes numbers too, and then a column may give the scale.
fn is_word(expr: &Expr, function: &str) -> bool {
    const UNITS: &str = "year quarter month week day hour minute second";
    match expr {
        Expr::Identifier(word) if function.starts_with("trunc") => is_among(&word.value, UNITS),
        Expr::Identifier(word) => word.quote_style.is_none(),
        Expr::Function(function) => function.name.to_string().eq_ignore_ascii_case("week"),
        _ => false,
    }
}

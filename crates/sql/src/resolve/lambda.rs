//! Expressions with parameters: lambdas, BigQuery's WITH, and functions that a script defines.

use lineage_core::{Subtype, TableName};
use sqlparser::ast::{Expr, LambdaFunction};

use super::script::alias_list;
use super::subquery::{position_in, rows_of_array};
use super::{Call, Column, Dep, Deps, Relation, Resolver, Scope, Step, Value};
use crate::Type;
use crate::function_kinds::Behaviour;
use crate::syntax::{FunctionBody, FunctionDefinition};

/// This much fuel allows 20,000 calls in a script.
const CALL_COST: usize = super::FUEL / 20_000;

impl<'a> Resolver<'a> {
    /// The body's value. Parameters past those given depend on nothing.
    pub fn lambda(
        &mut self,
        lambda: &'a LambdaFunction,
        given: &[Value],
        scope: &Scope,
        step: Step,
    ) -> Value {
        let LambdaFunction { params, body, syntax: _ } = lambda;
        let value = |at: usize| given.get(at).cloned().unwrap_or_default();
        let parameters = params.iter().enumerate();
        parameters.clone().for_each(|(at, it)| {
            self.track_local(&it.name, ("parameter", at + scope.levels().count() * params.len()))
        });
        let parameters =
            Relation::of(parameters.map(|(at, it)| Column::new(self.name(&it.name), value(at))));
        self.expr(body, &scope.with_parameters(&parameters), step)
    }

    /// A lambda reads an array's elements as a subquery over UNNEST would.
    pub fn lambda_call(
        &mut self,
        call: &Call<'a>,
        behaviour: Behaviour,
        scope: &Scope,
        step: Step,
    ) -> Value {
        let lambdas: Vec<_> = call.arguments.iter().filter_map(|it| it.lambda()).collect();
        let others = call.arguments.iter().filter(|it| it.lambda().is_none());
        let others: Vec<Value> =
            others.map(|other| self.argument(other, call.span, scope, Step::IDENTITY)).collect();
        // A lambda that comes first has a parameter for each array.
        let is_first = call.arguments[0].lambda().is_some();
        let count = if is_first { others.len() } else { 1 + usize::from(call.name == "zip_with") };
        let arrays = &others[..others.len().min(count)];
        let mut given: Vec<Value> = arrays.iter().map(|array| array.clone().element()).collect();
        let mut rest = Deps::new();
        others[arrays.len()..].iter().for_each(|other| other.add_to(&mut rest));
        if behaviour == Behaviour::Folds {
            // If there is a first value, it is in `rest`.
            let starts_with_element = self.dialect.functions.folds_from_first && others.len() == 1;
            let start = given.first().filter(|_| starts_with_element).cloned();
            given.insert(0, start.unwrap_or_default());
        }
        given.extend(arrays.first().map(position_in));

        let is_filter = behaviour == Behaviour::Filters;
        let inner =
            if is_filter { Step::IDENTITY.steering(Subtype::Filter) } else { Step::TRANSFORMED };
        let mut value = self.lambda(lambdas[0], &given, scope, inner);
        for finish in &lambdas[1..] {
            self.lambda(finish, &[], scope, inner).add_to(&mut rest);
        }
        if behaviour == Behaviour::Folds
            && let Some(start) = given.first()
        {
            start.add_to(&mut rest);
        }
        value = match (behaviour, arrays.first()) {
            (Behaviour::Maps, _) => value.into_array(),
            (Behaviour::Filters, Some(array)) => {
                value.add_to(&mut rest);
                array.clone()
            }
            _ => value.opaque(Type::Unknown),
        };
        value.deps.extend(rest);
        let lengths =
            arrays.iter().filter(|_| !is_filter).flat_map(|array| rows_of_array(array, Step::JOIN));
        self.steered(value, &lengths.collect::<Vec<Dep>>(), step)
    }

    /// `WITH(a AS x, b AS a + 1, result)`
    pub fn with_expression(&mut self, call: &Call<'a>, scope: &Scope, step: Step) -> Value {
        let mut variables = Relation::default();
        for part in call.arguments.chunks(2) {
            let scope = scope.with_parameters(&variables);
            match (part[0].expr(), part.get(1)) {
                (Some(Expr::Identifier(name)), Some(value)) => {
                    let value = self.argument(value, call.span, &scope, Step::IDENTITY);
                    variables.push(Column::new(self.name(name), value));
                }
                _ => return self.argument(&part[0], call.span, &scope, step),
            }
        }
        Value::default()
    }

    /// A call of a scalar function that the script defines. Types would tell overloads apart, so
    /// it may be any of them.
    pub fn defined_call(&mut self, call: &Call<'a>, scope: &Scope, step: Step) -> Option<Value> {
        let mut value = None;
        for definition in self.definitions_of(call) {
            let next = self.call_defined(definition, call, scope, step)?;
            value = Some(self.either(value.unwrap_or_default(), next));
        }
        value
    }

    fn call_defined(
        &mut self,
        definition: &'a FunctionDefinition,
        call: &Call<'a>,
        scope: &Scope,
        step: Step,
    ) -> Option<Value> {
        let returns = definition.returns.as_deref().map(Type::parse);
        let value = match &definition.body {
            Some(FunctionBody::Scalar(body)) => {
                self.within_function(definition, call, scope, |resolver, scope| {
                    resolver.expr(body, scope, step)
                })?
            }
            Some(FunctionBody::Table(_)) => return None,
            None => Value::new(self.argument_deps(call, scope, step.transformed()), Type::Unknown),
        };
        Some(match returns {
            Some(ty) => self.convert(value, ty),
            None => value,
        })
    }

    pub fn defined_table_function(&mut self, call: &Call<'a>, scope: &Scope) -> Option<Relation> {
        let [definition] = self.definitions_of(call)[..] else { return None };
        let Some(FunctionBody::Table(body)) = &definition.body else { return None };
        let mut relation = self.within_function(definition, call, scope, |resolver, scope| {
            resolver.query(body, scope)
        })?;
        self.rename_by_position(&mut relation, &alias_list(&definition.columns));
        Some(relation)
    }

    /// A definition that cannot be read matters only where it is called.
    fn definitions_of(&mut self, call: &Call) -> Vec<&'a FunctionDefinition> {
        if self.session.functions.is_empty() {
            return Vec::new();
        }
        let name = self.dialect.table_name(&call.path);
        let name =
            TableName::new(name.parts().iter().flat_map(|it| self.dialect.id.parts_within(it)));
        let overloads = self.session.overloads(&name, call.arguments.len());
        let readable = overloads.into_iter().map(|overload| {
            overload.inspect_err(|error| self.report(error.code, &error.message, error.span))
        });
        readable.flatten().collect()
    }

    /// Resolves a body, which sees its parameters and nothing of the caller's. None if it recurs.
    pub fn within_function<T>(
        &mut self,
        definition: &'a FunctionDefinition,
        call: &Call<'a>,
        scope: &Scope,
        body: impl FnOnce(&mut Self, &Scope) -> T,
    ) -> Option<T> {
        if !self.spend(CALL_COST) || self.calls.iter().any(|it| std::ptr::eq(*it, definition)) {
            return None;
        }
        let mut parameters = Relation::default();
        for (position, parameter) in definition.parameters.iter().enumerate() {
            let labelled = call.arguments.iter().find(|it| it.is_labelled(&parameter.name.value));
            let given = labelled.or(call.arguments.get(position).filter(|it| it.label.is_none()));
            let value = given.map(|it| self.argument(it, call.span, scope, Step::TRANSFORMED));
            let value = match parameter.data_type.as_deref().map(Type::parse) {
                Some(ty) if ty.fields().is_some() => self.convert(value.unwrap_or_default(), ty),
                _ => value.unwrap_or_default(),
            };
            parameters.push(Column::new(self.name(&parameter.name), value));
        }
        self.calls.push(definition);
        let ctes = std::mem::take(&mut self.ctes);
        let mut homes = self.session.function_homes.iter();
        let home = homes.find(|(own, _)| std::ptr::eq(*own, definition)).map(|it| it.1.clone());
        let outer = std::mem::replace(&mut self.session.home, home);
        let result = body(self, &Scope::default().with_parameters(&parameters));
        (self.ctes, self.session.home) = (ctes, outer);
        self.calls.pop();
        Some(result)
    }
}

//! Functions that make rows: UNNEST, FLATTEN, `explode`, `generate_series` and the rest.

use std::rc::Rc;

use lineage_core::{DiagnosticCode, Subtype};
use sqlparser::ast::{
    BinaryOperator, Expr, JsonTableColumn, XmlPassingClause, XmlTableColumn, XmlTableColumnOption,
};

use super::call::Argument;
use super::from::generated;
use super::subquery::{position_in, rows_of_array};
use super::{Call, Column, Dep, Deps, Keep, Relation, Resolver, Scope, Step, Tables, Value};
use crate::capabilities::Functions;
use crate::function_kinds::Generators;
use crate::syntax::{Alias, Marker, integer_literal};
use crate::{Name, Type};

fn is_explode(name: &str) -> bool {
    matches!(name.trim_end_matches("_outer"), "explode" | "posexplode" | "inline")
}

/// Whether a call in a select list makes rows.
fn makes_rows(functions: &Functions, name: &str) -> bool {
    match functions.generators {
        Generators::None => false,
        Generators::ArrayJoin => name == "arrayjoin",
        Generators::SetReturning => name == "unnest" || (functions.table_columns)(name).is_some(),
        Generators::Unnest => {
            matches!(name, "unnest" | "unlist" | "generate_subscripts" | "regexp_split_to_table")
        }
        Generators::Explode => is_explode(name) || matches!(name, "stack" | "json_tuple"),
    }
}

impl<'a> Resolver<'a> {
    /// A function in FROM.
    pub fn generator_table(
        &mut self,
        call: &Call<'a>,
        ordinality: bool,
        alias: Alias,
        scope: &Scope,
    ) -> Tables {
        let named = alias.map_or(0, |it| it.columns.len().saturating_sub(ordinality.into()));
        if call.name == "unnest" {
            let arrays = self.arrays(call, scope);
            return self.unnest_table(&arrays, ordinality, alias);
        }
        let mut relation = self.generator(call, named, scope);
        self.name_after_alias(&mut relation, &call.name, alias);
        self.add_ordinality(&mut relation, ordinality);
        self.aliased(Rc::new(relation), alias, vec![self.dialect.builtin_name(&call.name)])
    }

    fn arrays(&mut self, call: &Call<'a>, scope: &Scope) -> Vec<Value> {
        let arrays = call.arguments.iter().filter(|argument| argument.label.is_none());
        arrays.map(|array| self.argument(array, call.span, scope, Step::IDENTITY)).collect()
    }

    /// `named` is how many columns its alias names.
    fn generator(&mut self, call: &Call<'a>, named: usize, scope: &Scope) -> Relation {
        if let Some(relation) = self.defined_table_function(call, scope) {
            return relation;
        }
        let (functions, name) = (&self.dialect.functions, call.name.as_str());
        let explodes = functions.generators == Generators::Explode;
        if call.marker() == Some(Marker::RowsFrom) {
            let mut all = Relation::default();
            for part in call.arguments.iter().filter_map(|part| Call::from_expr(part.expr()?)) {
                let mut relation = self.generator(&part, 0, scope);
                all.rows.append(&mut relation.rows);
                all.append(relation);
            }
            return all;
        }
        if matches!(name, "unnest" | "unlist" | "arrayjoin") || (explodes && is_explode(name)) {
            let arrays = self.arrays(call, scope);
            return self.elements(name, &arrays, named);
        }
        if explodes && name == "stack" {
            return self.stack(call, scope);
        }
        let fixed = (functions.table_columns)(name);
        if fixed.is_none() && name != "json_tuple" {
            return self.opaque_table(call, None, scope);
        }
        let inputs = self.argument_deps(call, scope, Step::TRANSFORMED);
        let keys = (1..call.arguments.len()).map(|key| Name::new(&format!("c{}", key - 1)));
        fixed.map_or_else(|| generated(keys, &inputs), |it| self.fixed_relation(it, &inputs))
    }

    fn fixed_relation(&self, columns: &str, inputs: &Deps) -> Relation {
        let name = |it: &str| self.dialect.builtin_name(it.trim_start_matches('#'));
        let mut relation = generated(columns.split_whitespace().map(name), inputs);
        for (at, _) in columns.split_whitespace().enumerate().filter(|it| it.1.starts_with('#')) {
            *relation.value_mut(at) = position_in(&Value::scalar(inputs.clone()));
        }
        relation
    }

    /// Any column of it may come from any argument. Some functions also pass a table's columns on.
    pub fn opaque_table(
        &mut self,
        call: &Call<'a>,
        pipe: Option<Relation>,
        scope: &Scope,
    ) -> Relation {
        let (mut tables, mut inputs) = (Vec::from_iter(pipe), Deps::new());
        for argument in call.arguments.iter().filter(|argument| !is_option(argument)) {
            match argument.expr() {
                Some(Expr::Subquery(query)) => tables.push(self.query(query, scope)),
                _ => {
                    self.argument(argument, call.span, scope, Step::TRANSFORMED).add_to(&mut inputs)
                }
            }
        }
        let mut relation = Relation::default();
        for mut input in tables {
            inputs.extend(input.deps_as(Step::TRANSFORMED));
            relation.rows.append(&mut input.rows);
            if matches!(call.name.as_str(), "predict" | "appends" | "changes" | "range_sessionize")
            {
                relation.columns_mut().append(input.columns_mut());
            }
        }
        Value::scalar(inputs.clone()).add_as(Step::JOIN, &mut relation.rows);
        let name = self.dialect.table_name(&call.path).to_string();
        let mut unlisted = Relation::unlisted(inputs, &name, call.span.start);
        let is_builtin = call.name.contains("_record") || call.name.starts_with("read_");
        if call.name.starts_with("crosstab") || matches!(call.name.as_str(), "query" | "dblink") {
            self.unsupported("SQL in a string", call.span);
        } else if !is_builtin {
            let message =
                format!("the inputs and output columns of the table function {name} are not known");
            self.report(DiagnosticCode::UnknownSchema, message, call.span);
            unlisted.open.iter_mut().for_each(|open| open.owner = None);
        }
        relation.append(unlisted);
        relation
    }

    /// `stack(2, a, b, c, d)` has the rows `a, b` and `c, d`.
    fn stack(&mut self, call: &Call<'a>, scope: &Scope) -> Relation {
        let (count, values) = call.arguments.split_at(call.arguments.len().min(1));
        let rows = count.first().and_then(|count| integer_literal(count.expr()?));
        let width = values.len().div_ceil(rows.unwrap_or(1).max(1));
        let mut relation = Relation::default();
        for (position, value) in values.iter().enumerate() {
            let value = self.argument(value, call.span, scope, Step::IDENTITY);
            let column = Column::new(Name::new(&format!("col{}", position % width)), value);
            self.absorb(&mut relation, Relation::of([column]));
        }
        relation
    }

    /// The elements of arrays side by side. A map has two columns, and some engines spread structs.
    fn elements(&mut self, function: &str, arrays: &[Value], named: usize) -> Relation {
        let (functions, mut relation) = (&self.dialect.functions, Relation::default());
        let explodes = functions.generators == Generators::Explode;
        let own_name = self.dialect.builtin_name(if explodes { "col" } else { function });
        if function.starts_with("pos") {
            let position = arrays.first().map(position_in).unwrap_or_default();
            relation.push(Column::new(Name::new("pos"), position));
        }
        let is_one_each = named == relation.columns().len() + arrays.len();
        for array in arrays {
            relation.rows.extend(rows_of_array(array, Step::JOIN));
            let element = array.through(Step::TRANSFORMED, None).element();
            let whole =
                |name: &str, ty: &Type| Column::new(Name::new(name), element.opaque(ty.clone()));
            let spreads = function.starts_with("inline")
                || (functions.unnest_spreads_structs && !is_one_each);
            match (&array.ty, &element.ty) {
                (Type::Map(key, value), _) => {
                    relation.append(Relation::of([whole("key", key), whole("value", value)]))
                }
                (_, Type::Struct(_)) if spreads => {
                    relation.append(self.fields_as_columns(&element, function, self.block.anchor))
                }
                _ if function.starts_with("inline")
                    || named > relation.columns().len() + arrays.len() =>
                {
                    let anchor = self.block.anchor;
                    relation.append(Relation::unlisted(element.all_deps(), function, anchor));
                }
                _ => relation.push(Column::new(own_name.clone(), element)),
            }
        }
        relation
    }

    pub fn unnest_table(&mut self, arrays: &[Value], ordinality: bool, alias: Alias) -> Tables {
        let named = alias.map_or(0, |it| it.columns.len().saturating_sub(ordinality.into()));
        if let [array] = arrays
            && self.dialect.joins.paths_unnest
            && named == 0
        {
            let element = array.through(Step::TRANSFORMED, None).element();
            let mut relation = self.value_table(element, "an array's elements", self.block.anchor);
            relation.rows = rows_of_array(array, Step::JOIN);
            return self.aliased(Rc::new(relation), alias, Vec::new());
        }
        let mut relation = self.elements("unnest", arrays, named);
        self.name_after_alias(&mut relation, "unnest", alias);
        self.add_ordinality(&mut relation, ordinality);
        self.aliased(Rc::new(relation), alias, vec![self.dialect.builtin_name("unnest")])
    }

    /// In Postgres, `generate_series(1, 3) AS n` calls its one column `n`, and `n` is that value.
    fn name_after_alias(&self, relation: &mut Relation, function: &str, alias: Alias) {
        let Some(alias) = alias.filter(|alias| alias.columns.is_empty()) else { return };
        if self.dialect.functions.generators == Generators::SetReturning
            && let [only] = &mut relation.columns_mut()[..]
        {
            if only.name.as_str() == function {
                only.name = self.name(&alias.name);
            }
            relation.row_value = Some(only.value.clone());
        }
    }

    fn add_ordinality(&self, relation: &mut Relation, ordinality: bool) {
        if ordinality {
            let steering = |dep: &Dep| Dep { step: Step::IDENTITY.steering(Subtype::Sort), ..*dep };
            let firm = relation.rows.iter().filter(|dep| dep.keep != Keep::Never);
            let position = Value::scalar(firm.map(steering).collect());
            relation.push(Column::new(self.dialect.builtin_name("ordinality"), position));
        }
    }

    pub fn is_generator_call(&self, expr: &Expr) -> bool {
        Call::from_expr(expr).is_some_and(|call| makes_rows(&self.dialect.functions, &call.name))
    }

    /// A function in the select list that makes rows, or columns.
    pub fn generated_value(&mut self, call: &Call<'a>, scope: &Scope, step: Step) -> Option<Value> {
        let generators = self.dialect.functions.generators;
        if !makes_rows(&self.dialect.functions, &call.name) {
            return None;
        }
        let mut relation = match (generators, call.name.as_str()) {
            (Generators::Unnest, "unnest" | "unlist") => self.deep_unnest(call, scope),
            _ => self.generator(call, usize::from(generators != Generators::Explode), scope),
        };
        self.block.generated_rows.append(&mut relation.rows);
        self.block.makes_rows = true;
        let value = relation.as_value().through(step, None);
        let spreads = match generators {
            Generators::Explode => {
                relation.columns().len() != 1 || !call.name.starts_with("explode")
            }
            Generators::Unnest => relation.row_value.take().is_some(),
            Generators::None | Generators::SetReturning | Generators::ArrayJoin => false,
        };
        self.block.generated_columns = spreads.then_some(relation);
        Some(value)
    }

    /// A list unnests into rows, and a struct into columns. `recursive` does both, all the way.
    fn deep_unnest(&mut self, call: &Call<'a>, scope: &Scope) -> Relation {
        let is_recursive = call.arguments.iter().any(|argument| {
            argument.is_labelled("max_depth")
                || (argument.is_labelled("recursive")
                    && argument.expr().is_some_and(|flag| flag.to_string() != "false"))
        });
        let first = self.arrays(call, scope).into_iter().next().unwrap_or_default();
        let mut value = first.through(Step::TRANSFORMED, None);
        let is_struct = matches!(value.ty, Type::Struct(_));
        let rows = if is_struct { Deps::new() } else { rows_of_array(&value, Step::JOIN) };
        if !is_struct {
            let ty = if is_recursive { value.ty.innermost().clone() } else { value.ty.element() };
            value = value.with_type(ty);
        }
        let mut relation = Relation::of([Column::new(Name::new("unnest"), value.clone())]);
        if is_struct || (is_recursive && value.ty.may_have_fields()) {
            relation = self.struct_leaves(&value, is_recursive, call.span.start);
            relation.row_value = Some(value);
        }
        relation.rows = rows;
        relation
    }

    fn struct_leaves(&mut self, value: &Value, is_recursive: bool, anchor: u32) -> Relation {
        let mut fields = self.fields_as_columns(value, "a struct", anchor);
        let mut leaves = Relation::default();
        for field in std::mem::take(fields.columns_mut()) {
            match field.value.ty {
                Type::Struct(_) if is_recursive => {
                    leaves.append(self.struct_leaves(&field.value, true, anchor))
                }
                _ => leaves.push(field),
            }
        }
        // Its known columns are among the leaves now.
        fields.open.iter_mut().for_each(|open| open.position = 0);
        leaves.append(fields);
        leaves
    }

    pub fn json_table(
        &mut self,
        json: &'a Expr,
        list: &[JsonTableColumn],
        scope: &Scope,
    ) -> Relation {
        let inputs = self.deps_of([json], scope, Step::TRANSFORMED);
        let mut relation = generated([], &inputs);
        let mut waiting: Vec<&JsonTableColumn> = list.iter().rev().collect();
        while let Some(column) = waiting.pop() {
            let value = Value::scalar(inputs.clone());
            let named = |name, value| Column::new(self.name(name), value);
            match column {
                JsonTableColumn::Named(it) => relation.push(named(&it.name, value)),
                JsonTableColumn::ForOrdinality(it) => relation.push(named(it, position_in(&value))),
                JsonTableColumn::Nested(nested) => waiting.extend(nested.columns.iter().rev()),
            }
        }
        relation
    }

    pub fn xml_table(
        &mut self,
        rows: &'a Expr,
        passing: &'a XmlPassingClause,
        columns: &'a [XmlTableColumn],
        scope: &Scope,
    ) -> Relation {
        let (step, passed) = (Step::TRANSFORMED, passing.arguments.iter().map(|it| &it.expr));
        let inputs = self.deps_of(passed.chain([rows]), scope, step);
        let mut relation = generated([], &inputs);
        for XmlTableColumn { name, option } in columns {
            let mut value = Value::scalar(inputs.clone());
            match option {
                XmlTableColumnOption::NamedInfo { r#type: _, path, default, nullable: _ } => {
                    self.gather(path.iter().chain(default), scope, step, &mut value.deps);
                }
                XmlTableColumnOption::ForOrdinality => value = position_in(&value),
            }
            relation.push(Column::new(self.name(name), value));
        }
        relation
    }
}

/// The `header = true` of `read_csv(files, header = true)`.
fn is_option(argument: &Argument) -> bool {
    let Some(Expr::BinaryOp { left, op, right: _ }) = argument.expr() else { return false };
    *op == BinaryOperator::Eq && matches!(**left, Expr::Identifier(_))
}

//! Follows Power Query's steps from the warehouse to a table's columns.
//!
//! It folds what is constant, and runs nothing. A table is known by its shape, and any other value
//! that the data decides by the columns that it is made of. `connectors` finds the warehouse's
//! tables, `steps` has the functions on tables, and `library` those on other values.

mod connectors;
mod library;
mod steps;
mod syntax;

use std::rc::Rc;

use lineage_core::Subtype::{self, Conditional, Identity, Transformation};
use rustc_hash::FxHashMap;

use crate::outline::{Column, Connection, Dataset, Need, Shape, Source, Term};
use connectors::Place;
pub(super) use steps::combined;
use syntax::Expr;

/// These bound the work on one table.
const FUEL: usize = 2_000_000;
const DEEPEST: usize = 400;
const LONGEST_TEXT: usize = 1 << 20;
/// It stands in a text for a part that is not constant.
const HOLE: &str = "\u{fffc}";

#[derive(Clone)]
enum Value<'a> {
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    List(Rc<[Value<'a>]>),
    Record(Rc<[(&'a str, Value<'a>)]>),
    /// With the scope that it was written in.
    Function(&'a [String], &'a Expr, Option<usize>),
    /// A name that no query has.
    Library(&'a str),
    Place(Rc<Place>),
    /// A table, or any one of its rows.
    Table(Rc<Shape>),
    /// Anything else.
    Data(Rc<[Term]>),
}

#[derive(Clone)]
enum Slot<'a> {
    Waiting(&'a Expr),
    Started,
    Done(Value<'a>),
}

struct Scope<'a> {
    outer: Option<usize>,
    names: FxHashMap<&'a str, Slot<'a>>,
}

/// A model's queries, by their names and by their code. One that is not M has no expression.
pub(super) struct Queries {
    names: FxHashMap<String, String>,
    parsed: FxHashMap<String, Option<Expr>>,
}

impl Queries {
    pub fn new<'n>(
        named: impl Iterator<Item = (&'n str, String)>,
        others: impl Iterator<Item = String>,
    ) -> Self {
        let names: FxHashMap<String, String> =
            named.map(|(name, code)| (name.into(), code)).collect();
        let parsed = names
            .values()
            .cloned()
            .chain(others)
            .map(|code| (code.clone(), syntax::parse(&code)))
            .collect();
        Self { names, parsed }
    }
}

pub(super) struct Evaluator<'a> {
    queries: &'a Queries,
    /// The model's key, and the name of the table in hand.
    model: &'a str,
    table: String,
    /// What each query and data source has come to.
    known: FxHashMap<&'a str, Slot<'a>>,
    scopes: Vec<Scope<'a>>,
    /// What the steps have met, for the caller to take.
    pub connections: Vec<Connection>,
    pub datasets: Vec<Dataset>,
    query_count: usize,
    fuel: usize,
    depth: usize,
}

impl<'a> Value<'a> {
    fn data(terms: impl IntoIterator<Item = Term>) -> Self {
        Self::Data(Column::new("", terms.into_iter().collect()).terms.into())
    }

    fn unknown(reason: impl Into<String>) -> Self {
        Self::data([Term::unknown(reason.into())])
    }

    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(&**text).filter(|it| !it.contains(HOLE))
        } else {
            None
        }
    }

    /// A value that is no list counts as a list of one.
    fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Null => &[],
            other => std::slice::from_ref(other),
        }
    }

    /// Nothing, unless they are all constant.
    fn texts(&self) -> Option<Vec<&str>> {
        self.items().iter().map(Self::text).collect()
    }

    fn get(&self, name: &str) -> Option<&Self> {
        if let Self::Record(fields) = self {
            Some(&fields.iter().find(|it| it.0 == name)?.1)
        } else {
            None
        }
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(
        queries: &'a Queries,
        model: &'a str,
        data_sources: impl Iterator<Item = &'a serde_json::Value>,
    ) -> Self {
        let known = data_sources
            .map(|it| {
                (
                    crate::json::text(&it["name"]),
                    Slot::Done(Value::Place(Place::of_data_source(it).into())),
                )
            })
            .collect();
        let (table, scopes, connections, datasets) = Default::default();
        Self {
            queries,
            model,
            table,
            known,
            scopes,
            connections,
            datasets,
            query_count: 0,
            fuel: FUEL,
            depth: 0,
        }
    }

    /// What this code gives for a table. It must be among the queries.
    pub fn table(&mut self, name: &str, code: &str) -> Shape {
        (self.table, self.fuel) = (name.into(), FUEL);
        let value = match self.queries.names.get_key_value(name).filter(|it| it.1 == code) {
            Some((name, _)) => self.name(name, None),
            None => self.code(code),
        };
        self.shape(&value)
    }

    fn code(&mut self, code: &str) -> Value<'a> {
        match self.queries.parsed.get(code) {
            Some(Some(expr)) => self.eval(expr, None),
            _ => Value::unknown("its Power Query cannot be parsed"),
        }
    }

    fn spend(&mut self, work: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(work);
        self.fuel > 0 && self.depth < DEEPEST
    }

    fn scope(
        &mut self,
        outer: Option<usize>,
        names: impl Iterator<Item = (&'a str, Slot<'a>)>,
    ) -> Option<usize> {
        self.scopes.push(Scope { outer, names: names.collect() });
        Some(self.scopes.len() - 1)
    }

    fn name(&mut self, name: &'a str, scope: Option<usize>) -> Value<'a> {
        let mut around = std::iter::successors(scope, |&it| self.scopes[it].outer);
        // A step that has the name of a query means that query within itself.
        let home = around
            .find(|&it| !matches!(self.scopes[it].names.get(name), None | Some(Slot::Started)));
        let slots = home.map_or(&mut self.known, |it| &mut self.scopes[it].names);
        let (slot, code) = (slots.get(name).cloned(), self.queries.names.get(name));
        let value = match (slot, code) {
            (Some(Slot::Done(value)), _) => return value,
            (Some(Slot::Started), _) => {
                return Value::unknown(format!("its query `{name}` refers to itself"));
            }
            (None, None) => return Value::Library(name),
            (slot, code) => {
                slots.insert(name, Slot::Started);
                match slot {
                    Some(Slot::Waiting(expr)) => self.eval(expr, home),
                    _ => self.code(code.map_or("", |it| it)),
                }
            }
        };
        home.map_or(&mut self.known, |it| &mut self.scopes[it].names)
            .insert(name, Slot::Done(value.clone()));
        value
    }

    /// Steps are taken in order, so that a long query needs no deep recursion.
    fn bind(
        &mut self,
        bindings: &'a [(String, Expr)],
        outer: Option<usize>,
    ) -> (Option<usize>, Vec<(&'a str, Value<'a>)>) {
        let scope =
            self.scope(outer, bindings.iter().map(|(name, it)| (name.as_str(), Slot::Waiting(it))));
        (scope, bindings.iter().map(|(name, _)| (name.as_str(), self.name(name, scope))).collect())
    }

    fn eval(&mut self, expr: &'a Expr, scope: Option<usize>) -> Value<'a> {
        if !self.spend(1) {
            return Value::unknown("its Power Query is too long or too deep to follow");
        }
        self.depth += 1;
        let value = stacker::maybe_grow(128 << 10, 2 << 20, || self.value_of(expr, scope));
        self.depth -= 1;
        value
    }

    fn value_of(&mut self, expr: &'a Expr, scope: Option<usize>) -> Value<'a> {
        match expr {
            Expr::Null => Value::Null,
            Expr::Bool(value) => Value::Bool(*value),
            Expr::Number(value) => Value::Number(*value),
            Expr::Text(text) => Value::Text(text.as_str().into()),
            Expr::Name(name) => self.name(name, scope),
            Expr::List(items) => Value::List(items.iter().map(|it| self.eval(it, scope)).collect()),
            Expr::Record(fields) => Value::Record(self.bind(fields, scope).1.into()),
            Expr::Let(steps, result) => {
                let (scope, _) = self.bind(steps, scope);
                self.eval(result, scope)
            }
            Expr::If(parts) => match self.eval(&parts[0], scope) {
                Value::Bool(is_so) => self.eval(&parts[if is_so { 1 } else { 2 }], scope),
                condition => {
                    let arms = [&parts[1], &parts[2]].map(|it| self.eval(it, scope));
                    self.either(&condition, arms)
                }
            },
            Expr::Function(parameters, body) => Value::Function(parameters, body, scope),
            Expr::Call(function, arguments) => {
                let function = self.eval(function, scope);
                let arguments = Vec::from_iter(arguments.iter().map(|it| self.eval(it, scope)));
                self.call(&function, &arguments)
            }
            Expr::Field(holder, name) => {
                let holder = self.eval(holder, scope);
                self.field(&holder, name)
            }
            Expr::Fields(holder, names) => {
                let names =
                    Value::List(names.iter().map(|it| Value::Text(it.as_str().into())).collect());
                let holder = self.eval(holder, scope);
                self.call(&Value::Library("Table.SelectColumns"), &[holder, names])
            }
            Expr::Item(parts) => match [&parts[0], &parts[1]].map(|it| self.eval(it, scope)) {
                [Value::Place(ref place), ref key] if !place.is_table => place.entered(key),
                [Value::List(ref items), Value::Number(at)]
                    if let Some(item) = items.get(at as usize) =>
                {
                    item.clone()
                }
                [row @ (Value::Table(_) | Value::Place(_)), Value::Number(_)] => row,
                both => self.made_of(&both, Identity),
            },
            Expr::Optional(access) => match self.eval(access, scope) {
                Value::Data(terms) if matches!(**access, Expr::Field(..)) => {
                    Value::data(terms.iter().map(|it| it.clone().at_most(Need::Optional)))
                }
                other => other,
            },
            Expr::Not(operand) => match self.eval(operand, scope) {
                Value::Bool(value) => Value::Bool(!value),
                other => self.made_of(&[other], Transformation),
            },
            Expr::Chain(first, others) => {
                others.iter().fold(self.eval(first, scope), |left, (operator, right)| {
                    let right = self.eval(right, scope);
                    self.operate(operator, left, right)
                })
            }
        }
    }

    fn call(&mut self, function: &Value<'a>, arguments: &[Value<'a>]) -> Value<'a> {
        match function {
            Value::Function(parameters, body, outer) => {
                let values =
                    arguments.iter().cloned().chain(std::iter::repeat(Value::Null)).map(Slot::Done);
                let scope = self.scope(*outer, parameters.iter().map(String::as_str).zip(values));
                self.eval(body, scope)
            }
            Value::Library(name) => self
                .connect(name, arguments)
                .or_else(|| self.step(name, arguments))
                .unwrap_or_else(|| self.library(name, arguments)),
            other => {
                self.made_of(&[std::slice::from_ref(other), arguments].concat(), Transformation)
            }
        }
    }

    fn field(&mut self, holder: &Value<'a>, name: &str) -> Value<'a> {
        match holder {
            Value::Record(_) => holder.get(name).cloned().unwrap_or(Value::Null),
            Value::Place(_) if name == "Data" => holder.clone(),
            Value::Table(shape) => {
                let column = shape.column(name);
                column.nested.map_or_else(|| Value::data(column.terms), Value::Table)
            }
            Value::Place(_) => Value::data(self.shape(holder).terms(name, Identity)),
            other => self.made_of(std::slice::from_ref(other), Transformation),
        }
    }

    /// One of two values, by a condition that is not constant.
    fn either(&mut self, condition: &Value<'a>, arms: [Value<'a>; 2]) -> Value<'a> {
        let decided = self.terms(condition, Conditional);
        let tables = Vec::from_iter(
            arms.iter()
                .filter(|it| matches!(it, Value::Table(_) | Value::Place(_)))
                .map(|it| self.shape(it)),
        );
        if !tables.is_empty() {
            let mut shape = combined(&tables);
            shape.decide_rows(Subtype::Filter, decided);
            return Value::Table(shape.into());
        }
        Value::data(Vec::from_iter(
            arms.iter().flat_map(|it| self.terms(it, Transformation)).chain(decided),
        ))
    }

    fn made_of(&mut self, values: &[Value<'a>], how: Subtype) -> Value<'a> {
        Value::data(Vec::from_iter(values.iter().flat_map(|it| self.terms(it, how))))
    }

    /// The columns that a value may be made of.
    fn terms(&mut self, value: &Value<'a>, how: Subtype) -> Vec<Term> {
        if !self.spend(1) {
            return vec![Term::unknown("its Power Query is too long or too deep to follow".into())];
        }
        self.depth += 1;
        let terms = stacker::maybe_grow(128 << 10, 2 << 20, || match value {
            Value::List(items) => items.iter().flat_map(|it| self.terms(it, how)).collect(),
            Value::Record(fields) => fields.iter().flat_map(|it| self.terms(&it.1, how)).collect(),
            Value::Function(parameters, ..) => {
                let result = self.call(value, &vec![Value::data([]); parameters.len()]);
                self.terms(&result, how)
            }
            Value::Table(_) | Value::Place(_) => self.shape(value).all_terms(how, Need::Unsure),
            Value::Data(terms) => terms.iter().map(|it| it.clone().through(how)).collect(),
            Value::Null
            | Value::Bool(_)
            | Value::Number(_)
            | Value::Text(_)
            | Value::Library(_) => Vec::new(),
        });
        self.depth -= 1;
        self.spend(terms.len());
        terms
    }

    /// A value as a table.
    fn shape(&mut self, value: &Value<'a>) -> Shape {
        match value {
            Value::Table(shape) => {
                self.spend(shape.columns.len() + shape.rows.len() + shape.checks.len());
                Shape::clone(shape)
            }
            Value::Place(place) => Shape::of(self.table_at(place)),
            Value::Library(name) => {
                Shape::of(Source::Unknown(format!("the model has no query `{name}`")))
            }
            other => {
                let rest = self.terms(other, Transformation);
                let unknown = rest.iter().find_map(|it| {
                    if let crate::outline::Read::Unknown(reason) = &it.1 {
                        Some(reason.clone())
                    } else {
                        None
                    }
                });
                let mut shape = Shape {
                    rest: rest.clone(),
                    ..Shape::of(unknown.map_or(Source::Outside, Source::Unknown))
                };
                shape.decide_rows(Subtype::Filter, rest);
                shape
            }
        }
    }
}

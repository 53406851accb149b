//! What each of Power Query's functions on tables does to a table's columns and rows.

use itertools::Itertools;
use lineage_core::Subtype::{
    self, Aggregation, Conditional, Filter, GroupBy, Identity, Join, Transformation,
};
use lineage_core::TableName;

use super::{Evaluator, Value};
use crate::outline::{Column, Need, Shape, Source, Term};

/// Connectors to PostgreSQL and SQL Server add a column for each foreign key, named after its table.
fn navigated(shape: &Shape, name: &str) -> Option<Shape> {
    let [Source::Table(connection, own)] = &shape.open[..] else { return None };
    if shape.position(name).is_some()
        || !["postgres", "sqlserver"].iter().any(|it| connection.contains(it))
    {
        return None;
    }
    let table = name.split('(').next()?;
    let schema = own.qualifiers().iter().map(String::as_str).filter(|_| !table.contains('.'));
    let other = Source::Table(connection.clone(), TableName::new(schema.chain(table.split('.'))));
    let reason =
        format!("it follows the foreign key `{name}`, whose columns only the database knows");
    Some(Shape { rows: vec![Term::unknown(reason)], ..Shape::of(other) })
}

/// The rows of all these tables, with their columns paired by name.
pub(in crate::power_bi) fn combined(tables: &[Shape]) -> Shape {
    let mut all = Shape::default();
    for name in tables.iter().flat_map(|it| &it.columns).map(|it| &it.name).unique() {
        // A table that lacks the column gives nulls.
        let own = |table: &Shape| {
            table.find(name).map(|it| {
                (it, if table.position(name).is_some() { Need::Required } else { Need::Optional })
            })
        };
        let terms = tables
            .iter()
            .filter_map(own)
            .flat_map(|(column, need)| column.terms.into_iter().map(move |it| it.at_most(need)));
        all.columns.push(Column::new(name, terms.collect()));
    }
    for table in tables {
        all.take_rows(table);
        all.open = all.open.iter().chain(&table.open).unique().cloned().collect();
        all.rest = Column::new("", [&all.rest[..], &table.rest].concat()).terms;
        all.is_unsure |= table.is_unsure;
    }
    all
}

/// `{"a", f}` and `{{"a", f}, {"b", g}}` are both lists of operations.
fn operations<'v, 'a>(value: &'v Value<'a>) -> Vec<&'v [Value<'a>]> {
    match value.items().first() {
        Some(Value::List(_)) => value.items().iter().map(Value::items).collect(),
        Some(_) => vec![value.items()],
        None => Vec::new(),
    }
}

impl<'a> Evaluator<'a> {
    /// It gives nothing if the function does not make one table of another.
    pub(super) fn step(&mut self, name: &str, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        let (verb, (first, rest)) = (name.strip_prefix("Table.")?, arguments.split_first()?);
        if verb == "Combine" && matches!(first, Value::List(_)) {
            return Some(Value::Table(
                combined(&Vec::from_iter(first.items().iter().map(|it| self.shape(it)))).into(),
            ));
        }
        if verb.starts_with("From")
            || verb.starts_with("To")
            || matches!(verb, "Column" | "RowCount" | "IsEmpty" | "ColumnNames")
        {
            return None;
        }
        let mut shape = self.shape(first);
        let before = shape.clone();
        if self.apply(verb, &mut shape, rest).is_none() {
            let others = Vec::from_iter(rest.iter().flat_map(|it| self.terms(it, Filter)));
            shape = before;
            shape.decide_rows(Filter, others);
            shape.doubt(format!("this use of `{name}` in its Power Query is not supported"));
        }
        Some(Value::Table(shape.into()))
    }

    /// What a function gives for each row.
    fn for_each_row(&mut self, shape: &mut Shape, function: &Value<'a>, name: &str) -> Column {
        let column = match self.call(function, &[Value::Table(shape.clone().into())]) {
            Value::Table(nested) => {
                Column { nested: Some(nested), ..Column::new(name, Vec::new()) }
            }
            other => Column::new(name, self.terms(&other, Identity)),
        };
        shape.check(column.terms.clone());
        column
    }

    /// It gives nothing if the step is not known, or the names in it are not constant.
    fn apply(&mut self, verb: &str, shape: &mut Shape, arguments: &[Value<'a>]) -> Option<()> {
        let argument = |position: usize| arguments.get(position).unwrap_or(&Value::Null);
        let is_lenient = |it: &Value| {
            matches!(it, Value::Library("MissingField.Ignore" | "MissingField.UseNull"))
        };
        let need = if arguments
            .iter()
            .any(|it| is_lenient(it) || it.get("MissingField").is_some_and(is_lenient))
        {
            Need::Optional
        } else {
            Need::Required
        };
        // Naming a column fails the step if it is not there.
        let named = |shape: &mut Shape, name: &str| {
            let mut column = if need == Need::Optional {
                shape.find(name).unwrap_or_else(|| Column::new(name, Vec::new()))
            } else {
                shape.column(name)
            };
            if shape.position(name).is_none() {
                column.terms = column.terms.into_iter().map(|it| it.at_most(need)).collect();
            }
            shape.check(column.terms.clone());
            column
        };
        let terms_of = |shape: &mut Shape, names: &[&str], how: Subtype| {
            Vec::from_iter(
                names.iter().flat_map(|it| named(shape, it).terms).map(|it| it.through(how)),
            )
        };
        let firsts = |value| {
            operations(value).iter().map(|it| it.first()?.text()).collect::<Option<Vec<&str>>>()
        };
        match verb {
            "Buffer" | "StopFolding" | "ReverseRows" | "AddKey" | "ReplaceKeys"
            | "AlternateRows" | "Range" | "RemoveRows" => {}
            "RemoveRowsWithErrors" => {
                let keys = terms_of(shape, &argument(0).texts().unwrap_or_default(), Filter);
                shape.decide_rows(Filter, keys);
            }
            "TransformColumnNames"
                if matches!(
                    argument(0),
                    Value::Library("Text.Upper" | "Text.Lower" | "Text.Proper" | "Text.Trim")
                ) => {}
            "ReorderColumns" | "ExpandListColumn" | "FillDown" | "FillUp" => {
                drop(terms_of(shape, &argument(0).texts()?, Identity))
            }
            "TransformColumnTypes" | "ReplaceErrorValues" => {
                drop(terms_of(shape, &firsts(argument(0))?, Identity))
            }
            "Sort" => drop(terms_of(
                shape,
                &Vec::from_iter(
                    argument(0).items().iter().filter_map(|it| it.items().first()?.text()),
                ),
                Identity,
            )),
            "SelectRows" | "FirstN" | "LastN" | "Skip" | "RemoveFirstN" | "RemoveLastN" => {
                let condition = self.for_each_row(shape, argument(0), "");
                shape.decide_rows(Filter, condition.terms);
            }
            "Distinct" => {
                let keys = match argument(0) {
                    Value::Null => shape.all_terms(GroupBy, Need::Optional),
                    names => terms_of(shape, &names.texts()?, GroupBy),
                };
                shape.decide_rows(GroupBy, keys);
            }
            "SelectColumns" => {
                let columns = argument(0).texts()?.into_iter().map(|it| named(shape, it)).collect();
                shape.select(columns);
            }
            "RemoveColumns" => argument(0).texts()?.into_iter().for_each(|name| {
                named(shape, name);
                shape.remove(name)
            }),
            "RenameColumns" => {
                let pairs = operations(argument(0))
                    .iter()
                    .map(|it| Some((it.first()?.text()?, it.get(1)?.text()?)))
                    .collect::<Option<Vec<_>>>()?;
                let renamed = Vec::from_iter(
                    pairs
                        .iter()
                        .map(|&(old, new)| Column { name: new.into(), ..named(shape, old) }),
                );
                pairs.iter().for_each(|it| shape.remove(it.0));
                renamed.into_iter().for_each(|it| shape.set(it));
            }
            "AddColumn" => {
                let column = self.for_each_row(shape, argument(1), argument(0).text()?);
                shape.set(column);
            }
            "AddIndexColumn" => shape.set(Column::new(argument(0).text()?, Vec::new())),
            "DuplicateColumn" => {
                let column = named(shape, argument(0).text()?);
                shape.set(Column { name: argument(1).text()?.into(), ..column });
            }
            "TransformColumns" => {
                for operation in operations(argument(0)) {
                    let column = named(shape, operation.first()?.text()?);
                    let result = self.call(
                        operation.get(1)?,
                        &[column.nested.map_or_else(|| Value::data(column.terms), Value::Table)],
                    );
                    shape.set(Column::new(&column.name, self.terms(&result, Transformation)));
                }
            }
            "ReplaceValue" => {
                let [old, new] = [0, 1].map(|it| self.for_each_row(shape, argument(it), "").terms);
                let others = Vec::from_iter(
                    old.into_iter()
                        .map(|it| it.through(Conditional))
                        .chain(new.into_iter().map(|it| it.through(Transformation))),
                );
                for name in argument(3).texts()? {
                    let terms = [terms_of(shape, &[name], Transformation), others.clone()].concat();
                    shape.set(Column::new(name, terms));
                }
            }
            "SplitColumn" | "ExpandRecordColumn" | "ExpandTableColumn" | "CombineColumns" => {
                let (old, parts) = (argument(0).texts()?, argument(1).texts());
                let nested = shape
                    .find(old.first()?)
                    .and_then(|it| it.nested)
                    .or_else(|| Some(navigated(shape, old.first()?)?.into()))
                    .filter(|_| verb.starts_with("Expand"));
                let (terms, new) = (
                    if nested.is_some() {
                        Vec::new()
                    } else {
                        terms_of(shape, &old, Transformation)
                    },
                    argument(2).texts().filter(|it| !it.is_empty()).or(parts.clone())?,
                );
                old.iter().for_each(|it| shape.remove(it));
                nested.iter().for_each(|it| shape.take_rows(it));
                for (position, name) in new.into_iter().enumerate() {
                    let part = nested.as_ref().zip(parts.as_ref().and_then(|it| it.get(position)));
                    let column = part.map_or_else(
                        || Column::new(name, terms.clone()),
                        |(nested, part)| nested.column(part),
                    );
                    shape.set(Column { name: name.into(), ..column });
                }
            }
            "NestedJoin" | "Join" | "FuzzyNestedJoin" | "AddJoinColumn" => {
                let mut other = self.shape(argument(1));
                let keys = [
                    terms_of(shape, &argument(0).texts()?, Join),
                    terms_of(&mut other, &argument(2).texts()?, Join),
                ]
                .concat();
                shape.decide_rows(Join, keys);
                shape.take_rows(&other);
                match verb {
                    "Join" => {
                        *shape = Shape {
                            columns: [&shape.columns[..], &other.columns].concat(),
                            ..combined(&[shape.clone(), other])
                        }
                    }
                    _ => shape.set(Column {
                        nested: Some(other.into()),
                        ..Column::new(argument(3).text()?, Vec::new())
                    }),
                }
            }
            "AggregateTableColumn" => {
                let nested = named(shape, argument(0).text()?).nested?;
                shape.remove(argument(0).text()?);
                for operation in operations(argument(1)) {
                    shape.set(Column::new(
                        operation.get(2)?.text()?,
                        nested.terms(operation.first()?.text()?, Aggregation),
                    ));
                }
            }
            "Group" => {
                let mut columns =
                    Vec::from_iter(argument(0).texts()?.into_iter().map(|it| named(shape, it)));
                shape.decide_rows(GroupBy, columns.iter().flat_map(|it| it.terms.clone()));
                for operation in operations(argument(1)) {
                    columns.push(self.for_each_row(
                        shape,
                        operation.get(1)?,
                        operation.first()?.text()?,
                    ));
                }
                shape.select(columns);
            }
            "Unpivot" | "UnpivotOtherColumns" => {
                let names = argument(0).texts()?;
                let mut terms = terms_of(shape, &names, Transformation);
                let kept = Vec::from_iter(names.iter().map(|it| shape.column(it)));
                names.iter().for_each(|it| shape.remove(it));
                if verb != "Unpivot" {
                    terms = shape.all_terms(Transformation, Need::Optional);
                    shape.select(kept);
                }
                shape.set(Column::new(argument(1).text()?, Vec::new()));
                shape.set(Column::new(argument(2).text()?, terms));
            }
            // The columns that it makes are named by the data, so any name may be one.
            "Pivot" => {
                let [attribute, value] = [argument(1).text()?, argument(2).text()?];
                let terms = [
                    terms_of(shape, &[attribute], Conditional),
                    terms_of(shape, &[value], Aggregation),
                ]
                .concat();
                [attribute, value].iter().for_each(|it| shape.remove(it));
                shape.decide_rows(GroupBy, shape.all_terms(GroupBy, Need::Optional));
                match argument(0).texts() {
                    Some(names) => {
                        names.into_iter().for_each(|it| shape.set(Column::new(it, terms.clone())))
                    }
                    None => (shape.rest, shape.is_unsure) = (terms, true),
                }
            }
            _ => return None,
        }
        Some(())
    }
}

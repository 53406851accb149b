//! Operators, and the functions of Power Query's library that are not on tables.

use lineage_core::Subtype::{Identity, Transformation};

use super::{Evaluator, HOLE, LONGEST_TEXT, Value, combined};
use crate::outline::Term;
use crate::words::is_among;

/// A function of one of these families reads nothing from a warehouse but its arguments.
const FAMILIES: &str = "AzureStorage Binary BinaryFormat Byte Character Combiner Comparer Csv Currency Date DateTime DateTimeZone Decimal \
    Diagnostics Double Duration Error Excel File Folder Function GoogleSheets Guid Html Int16 Int32 Int64 Int8 Json Lines List Logical Number \
    OData Parquet Pdf Percentage Record Replacer SharePoint Single Splitter Table Text Time Type Uri Value Web Xml";

impl<'a> Evaluator<'a> {
    pub(super) fn operate(
        &mut self,
        operator: &str,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Value<'a> {
        use Value::*;
        match (operator, &left, &right) {
            ("meta", ..)
            | ("otherwise" | "catch", Table(_) | Place(_) | Text(_), _)
            | ("??", Text(_), _) => left,
            ("??", Null, _) => right,
            ("&", List(a), List(b)) if self.spend(a.len() + b.len()) => {
                List([&a[..], b].concat().into())
            }
            ("&", Record(a), Record(b)) if self.spend(a.len() + b.len()) => {
                Record([&b[..], a].concat().into())
            }
            ("&", Table(_) | Place(_), _) => {
                Table(combined(&[self.shape(&left), self.shape(&right)]).into())
            }
            ("&", ..) if let Some(text) = self.joined(&[left.clone(), right.clone()], "") => text,
            ("=" | "<>", ..) if let Some(is_same) = is_same(&left, &right) => {
                Bool(is_same == (operator == "="))
            }
            ("and", Bool(false), _) | ("or", Bool(true), _) => left,
            ("and" | "or", Bool(_), _) => right,
            _ => self.made_of(&[left, right], Transformation),
        }
    }

    /// Nothing, if any of the parts comes from a column.
    fn joined(&mut self, parts: &[Value<'a>], separator: &str) -> Option<Value<'a>> {
        let mut texts = Vec::new();
        for part in parts {
            texts.push(match part {
                Value::Text(text) => &**text,
                other => self.terms(other, Identity).is_empty().then_some(HOLE)?,
            });
        }
        let length = texts.iter().map(|it| it.len() + separator.len()).sum::<usize>();
        (length < LONGEST_TEXT && self.spend(length / 64))
            .then(|| Value::Text(texts.join(separator).into()))
    }

    pub(super) fn library(&mut self, name: &str, arguments: &[Value<'a>]) -> Value<'a> {
        use Value::*;
        match (name, arguments) {
            (
                "Text.From" | "Text.Trim" | "List.Buffer" | "List.Distinct",
                [own @ (Text(_) | List(_))],
            ) => match own {
                Text(text) if name == "Text.Trim" => Text(text.trim().into()),
                _ => own.clone(),
            },
            ("Text.From" | "Number.ToText", [Number(number)]) => Text(number.to_string().into()),
            ("Text.Upper", [Text(text)]) => Text(text.to_uppercase().into()),
            ("Text.Lower", [Text(text)]) => Text(text.to_lowercase().into()),
            ("Text.Replace", [Text(text), Text(old), Text(new)]) if !old.is_empty() => {
                let parts = Vec::from_iter(text.split(&**old).map(|it| Text(it.into())));
                self.joined(&parts, new).unwrap_or_else(|| Value::data([]))
            }
            ("Text.Combine", [List(parts), separator @ ..])
                if let Some(text) = self
                    .joined(parts, separator.first().and_then(Value::text).unwrap_or_default()) =>
            {
                text
            }
            ("List.Transform", [List(items), function]) => {
                List(items.iter().map(|it| self.call(function, std::slice::from_ref(it))).collect())
            }
            (
                "Record.Field" | "Record.FieldOrDefault" | "Table.Column",
                [holder, Text(field), ..],
            ) => self.field(holder, field),
            ("Table.RowCount" | "Table.IsEmpty" | "Table.ColumnNames" | "Value.Type", _) => {
                Value::data([])
            }
            ("Value.ReplaceType" | "Value.ReplaceMetadata", [own, ..]) => own.clone(),
            _ => {
                let terms =
                    Vec::from_iter(arguments.iter().flat_map(|it| self.terms(it, Transformation)));
                let is_known = name.starts_with('#')
                    || name.split_once('.').is_some_and(|it| is_among(it.0, FAMILIES));
                let is_summary = is_among(
                    name,
                    "List.Sum List.Average List.Count List.NonNullCount List.Min List.Max List.Median",
                );
                let terms = terms.into_iter().map(|it| {
                    if is_summary { it.through(lineage_core::Subtype::Aggregation) } else { it }
                });
                Value::data(
                    terms.chain(
                        (!is_known)
                            .then(|| Term::unknown(format!("the function `{name}` is not known"))),
                    ),
                )
            }
        }
    }
}

/// Nothing, unless both are constant.
fn is_same(left: &Value, right: &Value) -> Option<bool> {
    Some(match (left, right) {
        (Value::Text(_), Value::Text(_)) => left.text()? == right.text()?,
        (Value::Number(a), Value::Number(b)) => a == b,
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Null, Value::Null) => true,
        (Value::Null, Value::Text(_)) | (Value::Text(_), Value::Null) => false,
        _ => return None,
    })
}

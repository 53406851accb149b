//! The tables, columns and measures that a DAX formula names. Its tokens say enough.

use lineage_core::Subtype::{self, Aggregation, Conditional, Identity, Transformation};

use crate::words::{is_among, quoted};

const AGGREGATES: &str = "SUM SUMX AVERAGE AVERAGEX COUNT COUNTA COUNTX COUNTAX DISTINCTCOUNT MIN MINX MAX MAXX MEDIAN MEDIANX CONCATENATEX";
/// All their arguments only choose rows.
const FILTERS: &str = "ALL ALLEXCEPT ALLSELECTED REMOVEFILTERS KEEPFILTERS USERELATIONSHIP CROSSFILTER TREATAS ISFILTERED ISINSCOPE HASONEVALUE";
/// Their arguments after the first do.
const FILTERED: &str =
    "CALCULATE CALCULATETABLE FILTER TOPN LOOKUPVALUE TOTALYTD TOTALQTD TOTALMTD";
/// These read no column of a table that they are given, but for those that the formula names.
const TAKE_ROWS: &str = "ADDCOLUMNS ALL ALLCROSSFILTERED ALLEXCEPT ALLNOBLANKROW ALLSELECTED AVERAGEX CALCULATE CALCULATETABLE CONCATENATEX \
    CONTAINS COUNTAX COUNTROWS COUNTX CROSSJOIN FILTER GENERATE GENERATEALL GEOMEANX GROUPBY HASONEVALUE ISCROSSFILTERED ISEMPTY ISFILTERED \
    KEEPFILTERS MAXX MEDIANX MINX PERCENTILEX.EXC PERCENTILEX.INC PRODUCTX RANKX RELATEDTABLE REMOVEFILTERS SELECTCOLUMNS STDEVX.P STDEVX.S \
    SUMMARIZE SUMMARIZECOLUMNS SUMX TOPN VALUES VARX.P VARX.S";
/// A string among their arguments names the column that the next one makes.
const MAKE_COLUMNS: &str = "ADDCOLUMNS SELECTCOLUMNS SUMMARIZE SUMMARIZECOLUMNS GROUPBY ROW";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Named {
    /// A column or a measure, perhaps with its table.
    Field(Option<String>, String),
    /// It may also be a variable or a keyword. With `true`, any of its columns may be read.
    Table(String, bool),
    Function(String),
}

#[derive(Debug)]
pub(super) struct Reference {
    pub named: Named,
    pub how: Subtype,
    /// The column of the result that it helps to make.
    pub label: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct References {
    pub all: Vec<Reference>,
    /// The names of its variables, and of the columns that it may make.
    pub own_names: Vec<String>,
}

/// An open bracket.
#[derive(Clone)]
struct Call<'a> {
    function: &'a str,
    argument: usize,
    how: Subtype,
    label: Option<String>,
}

impl Call<'_> {
    fn how(&self) -> Subtype {
        let is_condition = is_among(self.function, FILTERS)
            || (self.argument > 0 && is_among(self.function, FILTERED))
            || (self.argument == 0 && is_among(self.function, "IF SWITCH"));
        if is_condition { Conditional } else { self.how }
    }
}

pub(super) fn references(formula: &str) -> References {
    let (mut found, mut rest, mut word) = (References::default(), formula.trim(), "");
    let (mut outer, mut call) =
        (Vec::new(), Call { function: "", argument: 0, how: Transformation, label: None });
    while let Some(first) = rest.chars().next() {
        let (start, after, mut named) = (rest, &rest[first.len_utf8()..], None);
        let previous = if first.is_whitespace() { word } else { std::mem::take(&mut word) };
        rest = match first {
            '/' | '-' if after.starts_with(first) => after.split_once('\n').map_or("", |it| it.1),
            '/' if after.starts_with('*') => after[1..].split_once("*/").map_or("", |it| it.1),
            // The part of a date, as in `[Day].[Year]`.
            '.' if after.starts_with('[') => quoted(&after[1..], ']').1,
            '"' => {
                let (text, after) = quoted(after, '"');
                if is_among(call.function, MAKE_COLUMNS) && after.trim_start().starts_with(',') {
                    call.label = Some(text.clone());
                }
                found.own_names.push(text);
                after
            }
            '[' => {
                let (field, after) = quoted(after, ']');
                named = Some(Named::Field(None, field));
                after
            }
            '(' | '{' => {
                let function = if first == '(' { previous } else { "" };
                let how = if is_among(function, AGGREGATES) {
                    call.how().max(Aggregation)
                } else {
                    call.how()
                };
                let inner = Call { function, argument: 0, how, label: call.label.clone() };
                outer.push(std::mem::replace(&mut call, inner));
                after
            }
            ')' | '}' => {
                call = outer.pop().unwrap_or(call);
                after
            }
            ',' | ';' => {
                call.argument += 1;
                after
            }
            _ if first == '\'' || first == '_' || first.is_alphabetic() => {
                let length = rest
                    .find(|it: char| !it.is_alphanumeric() && it != '_' && it != '.')
                    .unwrap_or(rest.len());
                let (name, after) = if first == '\'' {
                    quoted(after, '\'')
                } else {
                    (rest[..length].into(), &rest[length..])
                };
                let is_keyword = first != '\'' && is_among(&name, "VAR RETURN IN NOT AND OR");
                word = &rest[..length];
                match after.trim_start().strip_prefix('[').filter(|_| !is_keyword) {
                    Some(inside) => {
                        let (field, after) = quoted(inside, ']');
                        named = Some(Named::Field(Some(name), field));
                        after
                    }
                    None if previous.eq_ignore_ascii_case("VAR") => {
                        found.own_names.push(name);
                        after
                    }
                    None => {
                        let is_whole =
                            !call.function.is_empty() && !is_among(call.function, TAKE_ROWS);
                        let is_call = first != '\'' && after.trim_start().starts_with('(');
                        named = (!is_keyword).then_some(if is_call {
                            Named::Function(name)
                        } else {
                            Named::Table(name, is_whole)
                        });
                        after
                    }
                }
            }
            _ => after,
        };
        let how = if rest.is_empty() && start.len() == formula.trim().len() {
            Identity
        } else {
            call.how()
        };
        found.all.extend(named.map(|named| Reference { named, how, label: call.label.clone() }));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_found_outside_strings_and_comments() {
        let formula = "VAR x = \"[no]\" -- [no]\nRETURN CALCULATE(SUM('It''s'[a]]b]), T [c].[Year] = x) + [M] /* [no] */";
        let fields = references(formula).all.into_iter().filter_map(|it| match it.named {
            Named::Field(table, field) => {
                Some(format!("{}.{field} {}", table.unwrap_or_default(), it.how))
            }
            _ => None,
        });
        assert_eq!(
            Vec::from_iter(fields).join(", ").to_lowercase(),
            "it's.a]b aggregation, t.c conditional, .m transformation"
        );
    }
}

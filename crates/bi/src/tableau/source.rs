//! A data source's fields: its columns, calculations, bins, groups and sets.

use itertools::Itertools;
use lineage_core::Subtype::{self, Conditional, Filter, Identity, Join, Transformation};
use rustc_hash::{FxHashMap, FxHashSet};

use super::formula::{self, Reference, name, path};
use super::relations::Relations;
use super::xml::Element;
use crate::outline::{Dataset, Field, Formula, Need, Outline, Read, Source, Term};

/// Tableau makes these itself, of no one column.
const GENERATED: [&str; 5] = [
    ":Measure Names",
    "Multiple Values",
    "Latitude (generated)",
    "Longitude (generated)",
    "Geometry (generated)",
];

pub(super) fn published_key(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The data sources of one file, by their names.
pub(super) struct Sources<'a> {
    pub file_key: &'a str,
    known: FxHashMap<&'a str, Known<'a>>,
    /// The fields that the workbook as a whole names: for a parameter's values, to link a blend, or
    /// to show a zone.
    of_workbook: Vec<(Element<'a>, Vec<String>)>,
}

#[derive(Default)]
struct Known<'a> {
    /// By the name of each instance, such as `sum:Sales:qk`.
    instances: FxHashMap<String, Element<'a>>,
    /// The columns that its sheets declare, of which some are only theirs.
    in_sheets: Vec<Element<'a>>,
}

impl<'a> Sources<'a> {
    pub fn new(file_key: &'a str, all: impl IntoIterator<Item = Element<'a>>) -> Self {
        let known = |source: Element<'a>| {
            let instances =
                source.all("column-instance").map(|it| (name(it.get("name")), it)).collect();
            (source.get("name"), Known { instances, ..Known::default() })
        };
        Self { file_key, known: all.into_iter().map(known).collect(), of_workbook: Vec::new() }
    }

    pub fn add_sheets(&mut self, workbook: Element<'a>) {
        let columns = workbook.within("datasources", "datasource").flat_map(|it| it.all("column"));
        let others = workbook.all("datasource-relationships").chain(workbook.all("datagraph"));
        for element in columns.chain(others.flat_map(|it| it.walk(&[]))) {
            let keys = if element.tag() == "map" {
                ["key", "value"]
            } else {
                ["source-field", "default-value-field"]
            };
            let fields =
                keys.into_iter().chain(["fieldname"]).map(|it| formula::path(element.get(it)).0);
            self.of_workbook.extend(fields.filter(|it| it.len() > 1).map(|it| (element, it)));
        }
        for list in workbook
            .walk(&["datasources", "thumbnails"])
            .filter(|it| it.tag() == "datasource-dependencies")
        {
            let Some(known) = self.known.get_mut(list.get("datasource")) else { continue };
            known
                .instances
                .extend(list.all("column-instance").map(|it| (name(it.get("name")), it)));
            known
                .in_sheets
                .extend(list.all("column").filter(|it| it.child("calculation").is_some()));
        }
    }

    pub fn has(&self, source: &str) -> bool {
        self.known.contains_key(source)
    }

    pub fn dataset(&self, source: &str) -> Source {
        Source::Dataset(format!("{} {source}", self.file_key))
    }

    /// What a field or an instance of one reads. `own` is the data source in hand.
    pub fn term(&self, own: &str, path: &[String], how: Subtype) -> Option<Term> {
        let (source, field) = match path {
            [source, .., field] if self.has(source) => (source.as_str(), field),
            [field] => (own, field),
            _ => return None,
        };
        let instance = self.known.get(source).and_then(|it| it.instances.get(field));
        // An instance that is not declared is `derivation:field:type`, perhaps with more around it.
        let undeclared = || {
            let parts = Vec::from_iter(field.split(':'));
            let kind =
                parts.iter().rposition(|it| matches!(*it, "nk" | "ok" | "qk")).filter(|&it| it > 1);
            kind.map_or(field.clone(), |it| parts[it - 1].into())
        };
        let column = instance.map_or_else(undeclared, |it| name(it.get("column")));
        let is_table =
            path.iter().chain([&column]).any(|it| it.contains("__tableau_internal_object_id__"))
                || instance.is_some_and(|it| it.get("column").starts_with("[__tableau_internal"));
        let how = match instance.map(|it| it.get("derivation")) {
            None | Some("None" | "User") => how,
            Some(_) => how.max(Transformation),
        };
        // Older versions supply this field to a data source that does not declare it.
        let need = if column == "Number of Records" { Need::IfListed } else { Need::Required };
        (!is_table && !GENERATED.contains(&&*column))
            .then(|| Term::column(how, self.dataset(source), &column).at_most(need))
    }

    /// The fields that are named anywhere in an element's attributes.
    fn named_in(&self, own: &str, element: Element, how: Subtype) -> Vec<Term> {
        let values = element.walk(&[]).flat_map(|it| {
            ["column", "level", "field", "expression", "member"].map(|key| it.get(key))
        });
        let found = values.flat_map(|it| formula::references(it).fields).filter(|it| !it.is_bare);
        found.filter_map(|it| self.term(own, &it.path, how)).collect()
    }

    fn calculation(&self, own: &str, calculation: Element, relations: &Relations) -> Vec<Term> {
        let mut terms = self.named_in(own, calculation, Conditional);
        // A group's members are its values.
        if calculation.get("class") == "categorical-bin" {
            terms =
                Vec::from_iter(self.term(own, &path(calculation.get("column")).0, Transformation));
        }
        let formula::References { fields, raw_sql } =
            formula::references(calculation.get("formula"));
        let least = if calculation.get("class") == "tableau" { Identity } else { Transformation };
        let term = |it: Reference| {
            Some(self.term(own, &it.path, it.how.max(least))?.at_most(if it.is_bare {
                Need::IfListed
            } else {
                Need::Required
            }))
        };
        terms.extend(fields.into_iter().filter_map(term));
        for sql in raw_sql {
            let is_name = |it: &&str| !it.starts_with(|first: char| first.is_ascii_digit());
            let column = |word: &str| {
                Term(
                    Transformation,
                    Read::Column(relations.all.clone(), word.into(), Need::IfListed),
                )
            };
            terms.extend(lineage_sql::spelled_words(&sql).filter(is_name).map(column));
            let has_query =
                lineage_sql::spelled_words(&sql).any(|it| it.eq_ignore_ascii_case("from"));
            terms
                .extend(has_query.then(|| {
                    Term::unknown("its RAWSQL has a query, which is not followed".into())
                }));
        }
        terms
    }

    pub fn read(&self, source: Element<'a>, file_name: &str, outline: &mut Outline) -> Dataset {
        let own = source.get("name");
        let key = format!("{} {own}", self.file_key);
        let title = [source.get("caption"), source.get("formatted-name"), own, file_name]
            .into_iter()
            .find(|it| !it.is_empty() && !it.contains("federated."));
        let title = title.unwrap_or(file_name);
        let relations = Relations::read(source, &key, title, outline);
        let is_extract = source.child("extract").is_some_and(|it| it.get("enabled") == "true");
        let is_published =
            source.child("connection").is_some_and(|it| it.get("class") == "sqlproxy");
        let mut fields = columns(source, &relations);
        let mut positions: FxHashMap<String, usize> =
            fields.iter().map(|it| it.key.clone()).zip(0..).collect();
        let (in_sheets, mut seen) =
            (self.known.get(own).map_or(&[][..], |it| &it.in_sheets), FxHashSet::default());
        let captions: FxHashMap<&str, &str> = source
            .all("column")
            .map(|it| (it.get("name"), it.get("caption")))
            .filter(|it| !it.1.is_empty())
            .collect();
        let mut hidden = FxHashSet::default();
        for column in source
            .all("column")
            .chain(source.all("group"))
            .chain(in_sheets.iter().copied())
            .filter(|it| seen.insert(it.get("name")))
        {
            let (key, line) = (name(column.get("name")), column.line());
            if column.get("datatype") == "table" || GENERATED.contains(&&*key) {
                continue;
            }
            let position = *positions.entry(key.clone()).or_insert_with(|| {
                let copy = Term(
                    Identity,
                    Read::Column(relations.all.clone(), key.clone(), Need::Required),
                );
                let formula = Formula::new(format!("[{key}]"), line, [copy]);
                fields.push(Field {
                    name: key.clone(),
                    key,
                    is_listed: true,
                    formula,
                    ..Field::default()
                });
                // Nothing says that an extract has it.
                hidden.insert(fields.len() - 1);
                fields.len() - 1
            });
            let field = &mut fields[position];
            field.name = Some(column.get("caption"))
                .filter(|it| !it.is_empty())
                .map_or(field.name.clone(), Into::into);
            field.description = column
                .all("desc")
                .flat_map(|it| it.descendants("run"))
                .map(Element::text)
                .collect();
            hidden.extend((column.get("hidden") == "true").then_some(position));
            if let Some(calculation) = column.child("calculation") {
                let text = with_captions(
                    [calculation.get("formula"), calculation.get("column")].concat(),
                    &captions,
                );
                (field.formula, field.is_listed) = (
                    Formula::new(text, line, self.calculation(own, calculation, &relations)),
                    false,
                );
            } else if column.tag() == "group" {
                field.formula =
                    Formula::new("a set", line, self.named_in(own, column, Conditional));
                // Tableau leaves behind the sets that it makes for actions and tooltips.
                field.is_listed = column.get("hidden") == "true";
                hidden.insert(position);
            }
        }
        for (_, field) in fields
            .iter_mut()
            .enumerate()
            .filter(|(at, it)| is_extract && it.is_listed && !hidden.contains(at))
        {
            (field.is_loaded, field.is_listed) = (true, false);
        }
        let filters = source
            .walk(&["connection", "column", "group", "style"])
            .filter(|it| it.tag() == "filter");
        let filters = filters.map(|it| {
            Formula::new(
                format!("filter: {}", it.get("column")),
                it.line(),
                self.named_in(own, it, Filter),
            )
        });
        // Whether a sheet needs one of these depends on what its viewer does.
        let sorts = source
            .all("default-sorts")
            .flat_map(Element::children)
            .map(|it| (it, formula::path(it.get("using")).0));
        let levels = source.within("drill-paths", "drill-path").flat_map(|it| it.all("field"));
        let levels = levels.map(|it| (it, formula::path(&it.text()).0));
        let unsure = sorts.chain(levels).chain(self.of_workbook.iter().cloned()).filter_map(
            |(element, field)| {
                let term = self.term(own, &field, Filter)?.at_most(Need::Unsure);
                Some(Formula::new(
                    format!("{}: [{}]", element.tag(), field.last()?),
                    element.line(),
                    [term],
                ))
            },
        );
        Dataset {
            rows: self.joins(source, &relations).chain(filters).collect(),
            relationships: unsure.chain(relations.initial_sql.iter().cloned()).collect(),
            passes: relations.all.iter().filter(|_| is_published).cloned().collect(),
            inputs: relations.all.iter().unique().cloned().collect(),
            keys: vec![key],
            name: title.into(),
            line: source.line(),
            copy: if is_extract { "extract" } else { "" }.into(),
            fields,
            ..Dataset::default()
        }
    }

    /// A join names `[alias].[column]`, and a relationship names fields.
    fn joins(&self, source: Element<'a>, relations: &Relations) -> impl Iterator<Item = Formula> {
        let clauses =
            source.within("connection", "relation").flat_map(|it| it.descendants("clause"));
        let relationships =
            source.all("object-graph").flat_map(|it| it.within("relationships", "relationship"));
        clauses.chain(relationships).map(move |clause| {
            let operands = Vec::from_iter(
                clause
                    .descendants("expression")
                    .map(|it| it.get("op"))
                    .filter(|it| it.contains('[')),
            );
            let term = |it: Reference| match &it.path[..] {
                [alias, column] if !self.has(alias) && alias != "Parameters" => Some(Term(
                    Join,
                    Read::Column(relations.called(alias), column.clone(), Need::Required),
                )),
                path => self.term(source.get("name"), path, Join).filter(|_| !it.is_bare),
            };
            Formula::new(
                operands.join(" = "),
                clause.line(),
                operands.iter().flat_map(|it| formula::references(it).fields).filter_map(term),
            )
        })
    }
}

/// A field for each column that the connection lists.
fn columns(source: Element, relations: &Relations) -> Vec<Field> {
    let records =
        source.all("connection").flat_map(|it| it.within("metadata-records", "metadata-record"));
    let records = records.filter(|it| matches!(it.get("class"), "column" | "measure"));
    let records = records.map(|it| {
        (
            name(&it.text_of("local-name")),
            it.text_of("parent-name"),
            it.text_of("remote-name"),
            it.line(),
        )
    });
    let mapped =
        source.all("connection").flat_map(|it| it.within("cols", "map")).filter_map(|it| {
            let [alias, column] = <[String; 2]>::try_from(path(it.get("value")).0).ok()?;
            Some((name(it.get("key")), alias, column, it.line()))
        });
    let field = |(key, alias, column, line): (String, String, String, u32)| {
        let sources = relations.called(&alias);
        // A union adds the name of each row's table.
        let need = if sources.len() > 1 && matches!(&*column, "Table Name" | "Sheet") {
            Need::Optional
        } else {
            Need::Required
        };
        let formula = Formula::new(
            format!("[{}].[{column}]", name(&alias)),
            line,
            [Term(Identity, Read::Column(sources, column, need))],
        );
        Field { name: key.clone(), key, is_listed: true, formula, ..Field::default() }
    };
    records
        .chain(mapped)
        .filter(|it| !it.0.is_empty())
        .unique_by(|it| it.0.clone())
        .map(field)
        .collect()
}

/// A formula as its author sees it.
fn with_captions(formula: String, captions: &FxHashMap<&str, &str>) -> String {
    let shown = |piece: &str| {
        let (before, name) = piece.split_at(piece.rfind('[').unwrap_or(piece.len()));
        captions.get(name).map_or(piece.into(), |it| format!("{before}[{it}]"))
    };
    formula.split_inclusive(']').map(shown).collect()
}

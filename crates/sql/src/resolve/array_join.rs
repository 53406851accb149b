//! ClickHouse's ARRAY JOIN.

use sqlparser::ast::{Expr, Ident};

use super::dotted_names::joined;
use super::free_aliases::{FreeAlias, State};
use super::subquery::rows_of_array;
use super::{Aggregation, Call, Column, Range, Relation, Resolver, Scope, Step, Tables, Value};
use crate::Name;
use crate::syntax::{last_name, path_of};

impl<'a> Resolver<'a> {
    /// `ARRAY JOIN`, whose arguments are each an array and then its alias or NULL.
    pub fn array_join(&mut self, call: &Call<'a>, tables: &mut Tables, outer: &Scope) {
        let (mark, mut elements) = (self.mark(), Vec::new());
        for pair in call.arguments.chunks_exact(2) {
            let (Some(array), alias) = (pair[0].expr(), pair[1].expr().and_then(last_name)) else {
                continue;
            };
            if self.join_nested(array, alias, tables, outer) {
                continue;
            }
            let value = self.joined_array(array, alias, &outer.with_tables(tables));
            tables.rows.extend(rows_of_array(&value, Step::JOIN));
            self.track_unnamed(|| value.fingerprint);
            let fingerprint = value.fingerprint.map(|it| it.and("element"));
            elements.push((
                alias,
                array,
                value
                    .through(Step::TRANSFORMED, None)
                    .element()
                    .hashed(fingerprint)
                    .with_term(value.term),
            ));
        }
        for (alias, array, element) in elements {
            match (alias, array) {
                (Some(ident), _) => {
                    // A subquery finds it among the tables.
                    let merged = vec![(self.name(ident), Some(element.clone().named_by(ident)))];
                    let range = Range { merged, ..Range::new(Vec::new(), Default::default()) };
                    tables
                        .ranges
                        .extend(tables.find(&self.name(ident), true).is_empty().then_some(range));
                    let state = State::Ready(element.named_by(ident), Aggregation::None);
                    self.block.aliases.push(FreeAlias {
                        name: self.name(ident),
                        ident,
                        state,
                        may_be_column: false,
                    });
                }
                // Without an alias, the element takes the array's place.
                (None, Expr::Identifier(_) | Expr::CompoundIdentifier(_)) => {
                    let path = self.names(path_of(array));
                    let is_qualified = path.len() > 1 && tables.called(&path[..1], true).is_some();
                    let name = joined(&path[usize::from(is_qualified)..]);
                    let range = match is_qualified {
                        true => tables.ranges.iter().position(|it| it.is_called(&path[..1], true)),
                        false => tables
                            .find(&name, true)
                            .first()
                            .map(|it| it.0)
                            .or(tables.open_for(&name).first().map(|it| it.0)),
                    };
                    range.into_iter().for_each(|it| {
                        tables.ranges[it].merged.push((name.clone(), Some(element.clone())))
                    });
                }
                _ => {}
            }
        }
        let inputs = std::mem::take(&mut tables.row_sets);
        self.deriver().into_iter().for_each(|it| it.inputs.extend(&inputs));
        tables.row_sets.extend(self.derive_rows(mark, None));
    }

    /// An alias comes before a column here, unless it is made from the element itself.
    fn joined_array(&mut self, array: &'a Expr, alias: Option<&'a Ident>, scope: &Scope) -> Value {
        let (count, read) = (self.block.aliases.len(), self.aliases_read.len());
        let state = || State::Ready(Value::default(), Aggregation::None);
        let element = alias.map(|ident| FreeAlias {
            name: self.name(ident),
            ident,
            state: state(),
            may_be_column: false,
        });
        // With `ARRAY JOIN a AS a`, the array is still the column.
        let element = element.filter(|it| {
            scope.own_tables().is_some_and(|all| {
                all.find(&it.name, true).is_empty() && all.open_for(&it.name).is_empty()
            })
        });
        let name = element.as_ref().map(|it| it.name.clone());
        self.block.aliases.extend(element);
        self.block.is_in_array_join = true;
        let value =
            self.defining(alias.filter(|_| name.is_none()), |it| it.item_value(array, scope));
        self.block.is_in_array_join = false;
        self.block.aliases.truncate(count);
        match name.is_some_and(|it| self.aliases_read[read..].contains(&it)) {
            true => self.defining(alias, |it| it.item_value(array, scope)),
            false => value,
        }
    }

    /// A catalog lists the Nested column `items` as the arrays `items.sku` and so on. Any of them
    /// gives the number of rows.
    fn join_nested(
        &mut self,
        array: &Expr,
        alias: Option<&Ident>,
        tables: &mut Tables,
        outer: &Scope,
    ) -> bool {
        let Expr::Identifier(ident) = array else { return false };
        let prefix = format!("{}.", self.name(ident));
        let columns = tables.ranges.iter().flat_map(|it| it.relation.columns());
        let fields = Vec::from_iter(columns.filter_map(|it| {
            Some((it.name.as_str().strip_prefix(&prefix)?.to_owned(), it.value.clone()))
        }));
        if fields.is_empty()
            || self.is_in_scope(std::slice::from_ref(ident), &outer.with_tables(tables))
        {
            return false;
        }
        let element = |(name, array): &(String, Value)| {
            Column::new(Name::new(name), array.through(Step::TRANSFORMED, None).element())
        };
        tables.rows.extend(fields.iter().flat_map(|(_, array)| rows_of_array(array, Step::JOIN)));
        let range = Range::new(
            vec![self.name(alias.unwrap_or(ident))],
            Relation::of(fields.iter().map(element)).into(),
        );
        tables.ranges.push(Range { needs_qualifier: true, ..range });
        true
    }
}

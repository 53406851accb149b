//! The fingerprints of a whole statement, from those of its parts and from its lineage.

use sqlparser::ast::{Query, SetExpr};

use super::Resolver;
use super::prints::field_print;
use super::relation::Relation;
use crate::syntax::Action;
use crate::{Answer, Certainty, Print, Prints, Use};

impl Resolver<'_> {
    /// `relation` is the goal's, before it became the `answer`.
    pub(super) fn prints(&self, relation: &Relation, answer: &Answer) -> Option<Prints> {
        let (printer, output) = (self.printer.as_ref()?, answer.output.as_ref()?);
        let query = match &self.script.statements[..] {
            [only] if let Ok(Action::Query(query)) = &only.action => Some(&**query),
            _ => None,
        };
        let reads = |query: &&Query| {
            matches!(
                *query.body,
                SetExpr::Select(_)
                    | SetExpr::Query(_)
                    | SetExpr::SetOperation { .. }
                    | SetExpr::Values(_)
            )
        };
        let query =
            query.filter(reads).filter(|_| !printer.is_coarse && relation.whole_print().is_some());
        let whole = query.is_none().then(|| printer.print(self.sql, &printer.tables));
        // Whatever the tokens say, other sources mean another result.
        let sources = |uses: &mut dyn Iterator<Item = &Use>| {
            let source = |it: &Use| {
                let read = &answer.tables[it.table];
                let column = it.path.first().map(|name| {
                    read.key.map_or(name.clone(), |key| printer.identities.column(key, name))
                });
                let table = Print::of(printer.identities.table(read.key, &read.name));
                column.iter().fold(table, field_print)
            };
            Print::of_set(uses.filter(|it| it.certainty != Certainty::IfItExists).map(source))
        };
        let rows = whole.or(relation.print)?.then(sources(
            &mut output.auxiliary.iter().chain(output.open.iter().flat_map(|it| &it.uses)),
        ));
        let unlisted =
            relation.open.iter().filter_map(|it| it.row.print).filter(|_| whole.is_none());
        let rows = unlisted.fold(rows, Print::then);
        let columns = output.columns.iter().zip(relation.columns()).map(|(column, own)| {
            let print = whole.map(|it| field_print(it, &column.name)).or(own.value.print)?;
            let (direct, steering): (Vec<&Use>, _) =
                column.all_uses().into_iter().partition(|it| it.role == lineage_core::Role::Direct);
            Some((
                column.name.clone(),
                print
                    .then(sources(&mut direct.into_iter()))
                    .within(sources(&mut steering.into_iter())),
            ))
        });
        Some(Prints {
            rows: query.map_or(rows, |it| rows.then(printer.residue(self.sql, &it.to_string()))),
            columns: columns.collect::<Option<_>>()?,
            is_coarse: whole.is_some(),
        })
    }
}

//! The fingerprints of a whole statement, from those of its parts and from its lineage.

use lineage_core::Span;
use sqlparser::ast::{Query, SetExpr, Statement};

use super::{Relation, Resolver};
use crate::syntax::{Action, query_offset};
use crate::{Certainty, Fingerprint, Fingerprints, Name, Resolution, Use};

impl Resolver<'_> {
    /// `result` is the relation that the `resolution` was made from.
    pub fn fingerprints(&self, result: &Relation, resolution: &Resolution) -> Option<Fingerprints> {
        let (fingerprinter, output) = (self.mode.fingerprinter()?, resolution.output.as_ref()?);
        let query =
            self.only_query().filter(|_| !fingerprinter.is_coarse && result.whole_hash().is_some());
        let whole =
            query.is_none().then(|| fingerprinter.fingerprint(self.sql, &fingerprinter.tables));
        // Whatever the tokens say, other sources mean another result.
        let sources = |uses: &mut dyn Iterator<Item = &Use>| {
            let source = |it: &Use| {
                let read = &resolution.tables[it.table];
                let column = it.path.first().map(|name| {
                    read.key.map_or(name.clone(), |key| fingerprinter.identities.column(key, name))
                });
                let table = Fingerprint::of(fingerprinter.identities.table(read.key, &read.name));
                column.iter().fold(table, Fingerprint::field)
            };
            Fingerprint::from_set(
                uses.filter(|it| it.certainty != Certainty::IfItExists).map(source),
            )
        };
        let rows = whole.or(result.fingerprint)?.then(sources(
            &mut output.auxiliary.iter().chain(output.open.iter().flat_map(|it| &it.uses)),
        ));
        let unlisted =
            result.open.iter().filter_map(|it| it.row.fingerprint).filter(|_| whole.is_none());
        let rows = unlisted.fold(rows, Fingerprint::then);
        let columns = output.columns.iter().zip(result.columns()).map(|(column, own)| {
            let fingerprint = whole.map(|it| it.field(&column.name)).or(own.value.fingerprint)?;
            let (direct, steering): (Vec<&Use>, _) =
                column.all_uses().into_iter().partition(|it| it.role == lineage_core::Role::Direct);
            let direct = fingerprint.then(sources(&mut direct.into_iter()));
            Some((column.name.clone(), direct.within(sources(&mut steering.into_iter()))))
        });
        let mut columns = columns.collect::<Option<Vec<_>>>()?;
        // A write leaves the table's other columns as they are.
        let target =
            resolution.tables.iter().position(|it| Some(&it.name) == output.target.as_ref());
        if let Some(table) = target.filter(|_| !output.defines_columns).map(|it| self.table_at(it))
        {
            let is_left = |name: &&Name| output.columns.iter().all(|it| it.name != **name);
            columns.extend(
                table
                    .columns()
                    .iter()
                    .map(|it| &it.name)
                    .filter(is_left)
                    .map(|it| (it.clone(), Fingerprint::of(()).field(it))),
            );
            columns.sort_by_cached_key(|(name, _)| table.first(name, false));
        }
        let residue = query.map(|(it, text)| fingerprinter.residue(text, &it.to_string()));
        let (rows, is_coarse) = (residue.map_or(rows, |it| rows.then(it)), whole.is_some());
        let gaps = resolution.diagnostics.iter().filter(|it| it.code.is_gap()).count();
        Some(Fingerprints { rows, columns, is_coarse, gaps })
    }

    /// The query and its text, if the SQL is only that, or only stores its result.
    fn only_query(&self) -> Option<(&Query, &str)> {
        let mut statements =
            self.script.statements.iter().filter(|it| !matches!(it.action, Ok(Action::Use { .. })));
        let (only, None) = (statements.next()?, statements.next()) else { return None };
        let query = match only.action.as_ref().ok()? {
            Action::Query(query) | Action::Create { query: Some(query), .. } => &**query,
            _ => return None,
        };
        let query = match &*query.body {
            SetExpr::Insert(Statement::Insert(it))
                if it.on.is_none()
                    && it.or.is_none()
                    && !it.ignore
                    && it.partitioned.is_none()
                    && query.with.is_none() =>
            {
                it.source.as_deref()?
            }
            SetExpr::Select(_)
            | SetExpr::Query(_)
            | SetExpr::SetOperation { .. }
            | SetExpr::Values(_) => query,
            _ => return None,
        };
        let start = if only.subject.is_some() { query_offset(query) } else { only.span.start };
        Some((query, Span { start, ..only.span }.of(self.sql)))
    }
}

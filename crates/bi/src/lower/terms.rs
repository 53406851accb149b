//! Binds the terms of a formula to columns.

use lineage_core::BreakageCause::{MissingColumn, MissingField, UnlistedColumn, UnreadSql};
use lineage_core::{Role, Span, Subtype, TableName, likely_name};
use lineage_sql::{Certainty, Name, Use};

use super::Lowering;
use super::sources::Holder;
use super::sql::Scope;
use crate::link_error::{Line, LinkError};
use crate::model::{self, Node, Part};
use crate::outline::{self, Formula, Need, Read, Source, Sql, Term, is_direct};
use crate::warehouse::likely_column;

/// Binds the formulas of one part of a node.
pub(super) struct Binder<'a> {
    pub lowering: &'a Lowering<'a>,
    pub file: usize,
    pub node: &'a mut Node,
    pub part: &'a mut Part,
    /// The dataset that the node is, whose first part answers for its inputs.
    pub own: Option<usize>,
    /// The key of the dataset that [`Source::Shown`] means.
    pub shown: &'a str,
}

/// The term in hand.
#[derive(Clone, Copy)]
struct Place {
    line: Line,
    span: Span,
    how: Subtype,
}

impl Binder<'_> {
    /// Gives the uses as those of a column.
    pub fn bind(&mut self, formula: &Formula) -> Vec<Use> {
        let (line, span) =
            (Line { file: self.file, number: formula.line }, self.node.quote(&formula.text));
        let mut uses = Vec::new();
        for &Term(how, ref read) in &formula.terms {
            let place = Place { line, span, how };
            match read {
                Read::Column(sources, name, need) => {
                    uses.extend(self.column(sources, name, *need, place))
                }
                Read::All(source, need) => uses.extend(self.all(source, *need, place)),
                Read::Rows(source) => self.take_rows(source, line),
                Read::Sql(source, branches) => {
                    branches.iter().for_each(|it| uses.extend(self.sql(source, it, place)))
                }
                Read::FieldOrSql(key, text) => uses.extend(self.field_or_sql(key, text, place)),
                Read::Unknown(reason) => {
                    self.node.leave_open(
                        Vec::new(),
                        &self.lowering.files[line.file].path,
                        reason.clone(),
                    );
                    self.part.note(line.error(UnreadSql, reason));
                }
            }
        }
        uses
    }

    fn holders(&self, source: &Source, line: Line) -> Vec<Holder> {
        match source {
            Source::Shown if !self.shown.is_empty() => {
                self.lowering.holders(&Source::Dataset(self.shown.into()), line)
            }
            _ => self.lowering.holders(source, line),
        }
    }

    pub fn take_rows(&mut self, source: &Source, line: Line) {
        for holder in self.holders(source, line) {
            match (&holder, self.lowering.node_of(&holder)) {
                (Holder::Dataset(position), _) if Some(*position) == self.own => {}
                (_, Some(node)) => self.node.take_rows(node),
                (Holder::Undescribed(name, _), _) => _ = self.node.table(None, name.clone(), true),
                _ => {}
            }
            self.need(&holder, None, line);
        }
    }

    /// The part fails with the holder, and with this field of it.
    fn need(&mut self, holder: &Holder, field: Option<usize>, line: Line) {
        match holder {
            Holder::Table(_) => {}
            Holder::Dataset(position) => {
                let node = self.lowering.context.first_node() + position;
                let whole = (Some(*position) != self.own).then_some(0);
                let needs = field.into_iter().chain(whole).map(|part| model::Need {
                    node,
                    part,
                    line,
                    is_pasted: false,
                });
                self.part.needs.extend(needs);
            }
            Holder::Undescribed(_, error) | Holder::Missing(error) => self.part.note(error.clone()),
        }
    }

    fn use_of(
        &mut self,
        holder: &Holder,
        path: Vec<Name>,
        need: Need,
        place: Place,
    ) -> Option<Use> {
        let table = match (holder, self.lowering.node_of(holder)) {
            (Holder::Undescribed(name, _), _) => self.node.table(None, name.clone(), false),
            (_, node) => self.node.table(Some(node?), TableName::default(), false),
        };
        let role = if is_direct(place.how) { Role::Direct } else { Role::Indirect };
        let certainty = if need == Need::Unsure { Certainty::Uncertain } else { Certainty::Sure };
        Some(Use {
            role,
            subtype: Some(place.how),
            certainty,
            ..model::plain_use(table, path, place.span)
        })
    }

    /// The column's path in a holder that lists it, and the part that it fails with.
    fn listed(&self, holder: &Holder, name: &str) -> Option<(Vec<Name>, Option<usize>)> {
        match holder {
            Holder::Table(node) => {
                let tree = &self.lowering.context.warehouse.nodes()[*node].tree;
                let own =
                    tree.find(None, &Name::new(name)).map(|it| vec![tree.columns[it].name.clone()]);
                let path = || {
                    Some(Vec::from_iter(name.split('.').map(Name::new)))
                        .filter(|it| tree.follow(it).is_some())
                };
                Some((own.or_else(path)?, None))
            }
            Holder::Dataset(position) => {
                let (name, part) = self.lowering.columns[*position].get()?.find(name)?;
                Some((vec![name], Some(part)))
            }
            Holder::Undescribed(..) | Holder::Missing(_) => None,
        }
    }

    fn column(&mut self, sources: &[Source], name: &str, need: Need, place: Place) -> Vec<Use> {
        let (lowering, line, column) = (self.lowering, place.line, Name::new(name));
        let inputs = self.own.map_or(&[][..], |it| &lowering.datasets[it].1.inputs);
        let is_of_input = sources.iter().all(|it| inputs.contains(it));
        let holders = Vec::from_iter(sources.iter().flat_map(|it| self.holders(it, line)));
        let found =
            Vec::from_iter(holders.iter().filter_map(|it| Some((it, self.listed(it, name)?))));
        let mut uses = Vec::new();
        for (holder, (path, part)) in &found {
            uses.extend(self.use_of(holder, path.clone(), need, place));
            if let (Holder::Dataset(position), &Some(part), true) =
                (holder, part, need <= Need::IfListed)
            {
                let node = lowering.context.first_node() + position;
                if self.own.is_none() {
                    self.node.take_rows(node);
                }
                match is_of_input {
                    true => self.part.needs.extend((part > 0).then_some(model::Need {
                        node,
                        part,
                        line,
                        is_pasted: false,
                    })),
                    false => self.need(holder, Some(part), line),
                }
            }
        }
        if !found.is_empty() || need == Need::IfListed {
            return uses;
        }
        let may_have = |it: &&Holder| {
            lowering.node_of(it).is_none_or(|node| !lowering.is_surely_without(node, &column))
        };
        let open = Vec::from_iter(holders.iter().filter(may_have));
        for holder in &open {
            let need = if open.len() > 1 { Need::Unsure } else { need };
            uses.extend(self.use_of(holder, vec![column.clone()], need, place));
            match holder {
                Holder::Table(node) => {
                    let reason = format!(
                        "`{name}` is not a known column of {}, whose column list is incomplete",
                        lowering.title(*node)
                    );
                    self.part.note(line.error(UnlistedColumn, reason));
                }
                Holder::Missing(_) if need != Need::Required => {}
                _ if is_of_input => {}
                _ => self.need(holder, None, line),
            }
        }
        if open.is_empty() && need == Need::Required && !sources.contains(&Source::Outside) {
            self.part.note(match sources {
                [Source::Group(_)] => {
                    Some(line.error(MissingField, format!("its model has no field `{name}`")))
                }
                _ => holders.first().and_then(|it| self.missing(it, name, line)),
            });
        }
        uses
    }

    fn missing(&self, holder: &Holder, name: &str, line: Line) -> Option<LinkError> {
        let (lowering, node) = (self.lowering, self.lowering.node_of(holder)?);
        let is_field = matches!(holder, Holder::Dataset(it) if !lowering.datasets[*it].1.is_query);
        let (cause, noun) =
            if is_field { (MissingField, "field") } else { (MissingColumn, "column") };
        let renamed = || {
            let copy =
                likely_column(name, &[node], |it| lowering.context.warehouse.nodes().get(it));
            copy.or_else(|| {
                likely_name(name, lowering.schema(node)?.columns.iter().map(|it| it.name.as_str()))
            })
        };
        Some(
            line.error(cause, format!("{} has no {noun} `{name}`", lowering.title(node)))
                .suggesting(renamed),
        )
    }

    fn all(&mut self, source: &Source, need: Need, place: Place) -> Vec<Use> {
        let (lowering, mut uses) = (self.lowering, Vec::new());
        for holder in self.holders(source, place.line) {
            let node = lowering.node_of(&holder);
            let schema = node.and_then(|it| lowering.schema(it));
            for column in schema.iter().flat_map(|it| &it.columns) {
                uses.extend(self.use_of(&holder, vec![column.name.clone()], need, place));
            }
            if let Some(node) = node.filter(|_| schema.is_none_or(|it| !it.complete)) {
                let message = format!(
                    "it may use any column of {}, and those are not all known",
                    lowering.title(node)
                );
                self.node.leave_open(vec![node], &lowering.files[place.line.file].path, message);
            }
        }
        uses
    }

    fn field_or_sql(&mut self, key: &str, text: &str, place: Place) -> Vec<Use> {
        let dataset = Source::Dataset(key.into());
        match self.holders(&dataset, place.line).iter().any(|it| self.listed(it, text).is_some()) {
            true => self.column(&[dataset], text, Need::Required, place),
            false => self.sql(&Source::Behind(key.into()), text, place),
        }
    }

    fn sql(&mut self, source: &Source, text: &str, place: Place) -> Vec<Use> {
        let (lowering, line) = (self.lowering, place.line);
        let (file, base) = match source {
            Source::Behind(key) => lowering.behind(line.file, key).unwrap_or((line.file, source)),
            _ => (line.file, source),
        };
        let (connection, alias) = match base {
            Source::Table(connection, name) => (connection.as_str(), name.table()),
            Source::Dataset(key) => {
                let query = lowering
                    .find(&lowering.dataset_keys, file, key)
                    .and_then(|it| lowering.datasets[it].1.sql.as_ref());
                (query.map_or("", |it| &it.connection), "virtual_table")
            }
            _ => ("", "virtual_table"),
        };
        let connection = lowering.connection(file, connection);
        let dialect = lowering.dialect(file, &connection);
        let alias = if lineage_core::Dialect::is_word(alias) && text.contains(&format!("{alias}."))
        {
            alias.into()
        } else {
            dialect.quote(alias)
        };
        let scope = Scope { lowering, line, connection, inputs: std::slice::from_ref(source) };
        let (resolution, error) =
            scope.resolve(&format!("select {text}\nfrom {} as {alias}", Sql::input(0)), self.node);
        // The dataset as a whole answers for a table that nothing describes.
        self.part.note(error.filter(|it| it.cause == MissingColumn || it.cause == UnreadSql));
        let Some(output) = &resolution.output else { return Vec::new() };
        let values = output.columns.iter().flat_map(|it| it.all_uses());
        let mut uses = Vec::new();
        for source in values.chain(&output.auxiliary).chain(&output.mentioned) {
            let read = &resolution.tables[source.table];
            if read.key.is_none() && read.name.parts().is_empty() {
                continue;
            }
            let table = self.node.table(read.key, read.name.clone(), false);
            let how = outline::after(source.subtype.unwrap_or(Subtype::Filter), place.how);
            let role = if is_direct(how) { Role::Direct } else { Role::Indirect };
            uses.push(Use {
                table,
                role,
                subtype: Some(how),
                fieldwise: false,
                span: place.span,
                formula: None,
                ..source.clone()
            });
        }
        uses
    }
}

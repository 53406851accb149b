//! Finds the nodes that a source's name means.

use lineage_core::BreakageCause::{MissingInput, MissingView};
use lineage_core::{Dialect, NodeKind, TableName};

use super::Lowering;
use crate::link_error::{Line, LinkError};
use crate::outline::{Connection, Source};
use crate::settings::mapped;

#[derive(Clone)]
pub(super) enum Holder {
    /// A node of the warehouse.
    Table(usize),
    /// A position among the datasets.
    Dataset(usize),
    /// A table that no project has.
    Undescribed(TableName, LinkError),
    Missing(LinkError),
}

impl Lowering<'_> {
    /// With what `lineage.toml` says of it.
    pub fn connection(&self, file: usize, key: &str) -> Connection {
        let own =
            self.find(&self.connection_keys, file, key).map(|it| self.connections[it].clone());
        let (own, settings) =
            (own.unwrap_or_default(), self.settings.get(&self.files[file].project));
        let Some(stated) = settings.and_then(|it| it.connections.get(&own.name)).cloned() else {
            return own;
        };
        Connection {
            dialect: stated.dialect.or(own.dialect),
            database: stated.database.or(own.database),
            schema: stated.schema.or(own.schema),
            ..own
        }
    }

    /// The connection's, or else the warehouse's.
    pub fn dialect(&self, file: usize, connection: &Connection) -> Dialect {
        let projects = self.context.projects;
        let warehouse = projects.iter().find(|it| !it.kind.is_bi());
        connection
            .dialect
            .unwrap_or(warehouse.unwrap_or(&projects[self.files[file].project]).dialect)
    }

    /// The table's name in the warehouse.
    pub fn qualified(&self, file: usize, connection: &Connection, name: &TableName) -> TableName {
        let defaults = match name.qualifiers().len() {
            0 if connection.schema.is_some() => [&connection.database, &connection.schema],
            1 => [&connection.database, &None],
            _ => [&None, &None],
        };
        let mut name = TableName::new(defaults.into_iter().flatten().chain(name.parts()));
        if let Some(settings) = self.settings.get(&self.files[file].project) {
            name = mapped(&settings.names, name);
        }
        // Fabric calls a database by an id, which is no table's name.
        let is_id = |it: &&String| {
            it.len() == 36
                && it.matches('-').count() == 4
                && it.chars().all(|it| it == '-' || it.is_ascii_hexdigit())
        };
        TableName::new(name.parts().iter().skip_while(is_id))
    }

    pub fn table(&self, name: TableName, line: Line) -> Vec<Holder> {
        let nodes = self.context.warehouse.tables_called(&name);
        if nodes.is_empty() {
            let error = self.context.undescribed(&name, line);
            return vec![Holder::Undescribed(name, error)];
        }
        nodes.into_iter().map(Holder::Table).collect()
    }

    /// What is behind a dataset: its file, and its first input.
    pub fn behind(&self, file: usize, key: &str) -> Option<(usize, &Source)> {
        let (file, dataset) = self.datasets[self.find(&self.dataset_keys, file, key)?];
        Some((file, dataset.inputs.first().filter(|it| !matches!(it, Source::Behind(_)))?))
    }

    pub fn holders(&self, source: &Source, line: Line) -> Vec<Holder> {
        let missing = |key: &str| vec![Holder::Missing(self.missing_dataset(key, line))];
        match source {
            Source::Table(connection, name) => self.table(
                self.qualified(line.file, &self.connection(line.file, connection), name),
                line,
            ),
            Source::Dataset(key) => match self.find(&self.dataset_keys, line.file, key) {
                Some(position) => vec![Holder::Dataset(position)],
                None => missing(key),
            },
            Source::Group(start) => {
                let found = self
                    .group(start)
                    .filter_map(|key| self.find(&self.dataset_keys, line.file, key));
                Some(Vec::from_iter(found.map(Holder::Dataset)))
                    .filter(|it| !it.is_empty())
                    .unwrap_or_else(|| missing(start))
            }
            Source::Behind(key) => match self.behind(line.file, key) {
                Some((file, input)) => self
                    .holders(input, Line { file, ..line })
                    .into_iter()
                    .map(|it| it.at(line))
                    .collect(),
                None => missing(key),
            },
            Source::Shown | Source::Outside => Vec::new(),
            Source::Unknown(reason) => vec![Holder::Missing(line.error(MissingInput, reason))],
        }
    }

    pub fn group<'s>(&'s self, start: &'s str) -> impl Iterator<Item = &'s str> {
        self.dataset_keys.range(start..).map(|it| *it.0).take_while(move |it| it.starts_with(start))
    }

    /// A key is a group, a line break and a name. A group is ingested whole, so what it lacks is gone.
    fn missing_dataset(&self, key: &str, line: Line) -> LinkError {
        let noun = self.tool.noun(NodeKind::Dataset);
        match key.rsplit_once('\n') {
            Some((group, name)) if self.group(&key[..=group.len()]).next().is_some() => {
                line.error(MissingView, format!("its model has no {noun} `{name}`"))
            }
            Some((group, _)) => {
                line.error(MissingInput, format!("its model `{group}` was not ingested"))
            }
            None => line.error(MissingInput, format!("its {noun} `{key}` was not ingested")),
        }
    }
}

impl Holder {
    fn at(mut self, line: Line) -> Self {
        if let Self::Undescribed(_, error) | Self::Missing(error) = &mut self {
            error.line = line;
        }
        self
    }
}

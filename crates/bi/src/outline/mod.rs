//! What a BI tool's file says, in words that all tools share and before any table is looked up.
//!
//! The store keeps outlines in place of the files, which name hosts and users. So these types are a
//! store format: a later release must be able to read what this one wrote.

mod shape;

use lineage_core::usage::Time;
use lineage_core::{Dialect, Subtype, TableName};
use serde::{Deserialize, Serialize};

pub(crate) use shape::{Column, Shape};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outline {
    /// The path within a zip.
    #[serde(skip_serializing_if = "is_default")]
    pub entry: String,
    /// The paths of the other files that it stands for, from the folder of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
    pub connections: Vec<Connection>,
    pub datasets: Vec<Dataset>,
    pub boards: Vec<Board>,
}

/// How a tool reaches a warehouse, without its host, user or password.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Connection {
    /// What tables and queries call it.
    pub key: String,
    /// What `lineage.toml` calls it.
    pub name: String,
    pub dialect: Option<Dialect>,
    pub database: Option<String>,
    pub schema: Option<String>,
}

impl Connection {
    /// `engine` is the tool's own word for it. Some engines have schemas only, and call them
    /// databases.
    pub fn new(key: &str, engine: &str, database: &str, schema: &str) -> Self {
        let engine = engine.to_lowercase();
        let is_like_mysql =
            ["mysql", "mariadb", "starrocks", "doris", "singlestore", "memsql", "hive"]
                .iter()
                .any(|it| engine.contains(it));
        let words = engine.split(|it: char| !it.is_alphanumeric());
        let mut dialects = words.filter_map(|it| {
            Dialect::from_engine(it.trim_start_matches("aws").trim_end_matches("db"))
                .or(Dialect::from_engine(it))
        });
        // They quote names and strings as Spark does.
        let dialect = dialects.next().or(is_like_mysql.then_some(Dialect::Databricks));
        let filled = |it: &str| (!it.is_empty()).then(|| it.to_owned());
        let name = database.into();
        let (database, schema) = match is_like_mysql
            || dialect == Some(Dialect::ClickHouse)
            || engine.contains("oracle")
        {
            true => (None, filled(schema).or(filled(database))),
            false => (filled(database), filled(schema)),
        };
        Self { key: key.into(), name, dialect, database, schema }
    }
}

/// Where columns come from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    /// The key of a connection, and a name that may lack its first parts.
    Table(String, TableName),
    Dataset(String),
    /// Any dataset that has a key which starts like this.
    Group(String),
    /// The first input of this dataset.
    Behind(String),
    /// The dataset of the saved chart that a tile shows.
    Shown,
    /// A file, a web page or typed values.
    Outside,
    /// It says why, as a clause.
    Unknown(String),
}

/// What happens if a column is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Need {
    /// Whatever reads it fails.
    Required,
    /// It is passed over, unless a dataset still lists it.
    IfListed,
    /// It is passed over.
    Optional,
    /// It may not be read at all.
    Unsure,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Read {
    /// It is enough that one of the sources has it.
    Column(Vec<Source>, String, Need),
    /// Every column that there is, surely or not.
    All(Source, Need),
    Rows(Source),
    /// An expression in the warehouse's SQL, once for each branch of its template.
    Sql(Source, Vec<String>),
    /// A dataset's field of this name or, if it has none, SQL over what is behind the dataset.
    FieldOrSql(String, String),
    /// It may read more than it shows. This says why, as a clause.
    Unknown(String),
}

/// One thing that a formula reads, and how that bears on it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Term(pub Subtype, pub Read);

impl Term {
    pub fn column(how: Subtype, source: Source, name: &str) -> Self {
        Self(how, Read::Column(vec![source], name.into(), Need::Required))
    }

    pub fn unknown(reason: String) -> Self {
        Self(Subtype::Transformation, Read::Unknown(reason))
    }

    /// The same read, of a value that is then used in this way.
    pub fn through(self, how: Subtype) -> Self {
        Self(after(self.0, how), self.1)
    }

    /// The same read, with a need that is no stronger than this.
    pub fn at_most(mut self, need: Need) -> Self {
        if let Read::Column(_, _, own) | Read::All(_, own) = &mut self.1 {
            *own = need.max(*own);
        }
        self
    }
}

/// Whether the value itself goes into the result.
pub(crate) fn is_direct(how: Subtype) -> bool {
    how <= Subtype::Aggregation
}

/// How a column bears on a result, if it is used in one way and that value in another.
pub(crate) fn after(first: Subtype, then: Subtype) -> Subtype {
    if is_direct(then) { first.max(then) } else { then }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Formula {
    /// What a trace shows for it.
    pub text: String,
    pub line: u32,
    pub terms: Vec<Term>,
}

impl Formula {
    pub fn new(text: impl Into<String>, line: u32, terms: impl IntoIterator<Item = Term>) -> Self {
        let mut terms = Vec::from_iter(terms);
        terms.sort_unstable();
        terms.dedup();
        Self { text: text.into(), line, terms }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Field {
    pub name: String,
    /// What formulas call it, if not its name.
    #[serde(skip_serializing_if = "is_default")]
    pub key: String,
    /// The dataset only offers it. Without its column, nothing fails but what uses it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_listed: bool,
    /// An extract or an import copies it from the warehouse.
    #[serde(skip_serializing_if = "is_default")]
    pub is_loaded: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    pub formula: Formula,
}

/// A whole query, in the warehouse's SQL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Sql {
    pub connection: String,
    /// The schema of the tables that name none, if not the connection's.
    pub within: TableName,
    /// One for each branch of its template. They call the dataset's inputs as [`Sql::input`] says.
    pub branches: Vec<String>,
}

impl Sql {
    pub const INPUT: &str = "bi_input_";

    pub fn input(position: usize) -> String {
        format!("{}{position}", Self::INPUT)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Dataset {
    /// What other files call it.
    pub keys: Vec<String>,
    pub name: String,
    pub line: u32,
    pub description: String,
    /// It runs as one query, so that all of it fails if any part does.
    pub is_query: bool,
    /// The tool's word for its copy of the data, if it has one.
    pub copy: String,
    /// What its rows come from.
    pub inputs: Vec<Source>,
    /// If it has this, its fields are the query's columns.
    pub sql: Option<Sql>,
    pub fields: Vec<Field>,
    /// It also offers each column of these for which it has no field.
    pub passes: Vec<Source>,
    /// Joins and filters.
    pub rows: Vec<Formula>,
    /// They decide rows too, but their failure is only their own.
    pub relationships: Vec<Formula>,
    /// What it names to no effect, and yet fails without.
    pub needs: Vec<Formula>,
    /// Likewise, but their failure is only their own.
    pub checks: Vec<Formula>,
}

impl Dataset {
    pub fn from_sql(key: String, name: &str, line: u32, sql: Sql) -> Self {
        Self {
            keys: vec![key],
            name: name.into(),
            line,
            is_query: true,
            sql: Some(sql),
            ..Self::default()
        }
    }
}

/// A dashboard, or a saved chart with one tile.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Board {
    pub key: String,
    pub name: String,
    pub line: u32,
    pub description: String,
    pub is_chart: bool,
    /// What a warehouse's log may call it.
    pub logged_ids: Vec<String>,
    /// The key of a chart's dataset.
    pub dataset: String,
    /// What a chart is filtered by only on a dashboard that has a filter on time.
    pub times: Vec<Formula>,
    pub tiles: Vec<Tile>,
    /// When it was last opened, and until when that is known.
    pub viewed: Option<(Option<Time>, Time)>,
}

impl Board {
    pub fn chart(key: String, name: &str, line: u32, formulas: Vec<Formula>) -> Self {
        let tiles = vec![Tile { title: name.into(), line, formulas, ..Tile::default() }];
        Self { key, name: name.into(), line, is_chart: true, tiles, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tile {
    /// If it is empty, that of its saved chart applies.
    pub title: String,
    pub line: u32,
    /// Which of its outline's parts it is in, from 1.
    pub part: usize,
    pub is_filter: bool,
    /// The key of the saved chart that it shows.
    pub chart: Option<String>,
    pub has_time_filter: bool,
    pub formulas: Vec<Formula>,
}

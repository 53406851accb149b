//! What the graph says of BI tools, beyond nodes, columns and edges.

use crate::usage::Time;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::{ColumnId, Node, NodeId, NodeKind};

/// Its `key` names its table in `lineage.toml`, and starts its projects' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BiTool {
    #[strum(to_string = "looker", serialize = "lookml")]
    Looker,
    Superset,
    Metabase,
    Tableau,
    PowerBi,
}

impl BiTool {
    pub fn key(self) -> &'static str {
        self.into()
    }

    /// As a sentence spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Looker => "Looker",
            Self::Superset => "Superset",
            Self::Metabase => "Metabase",
            Self::Tableau => "Tableau",
            Self::PowerBi => "Power BI",
        }
    }

    /// Its own word for a kind of node.
    pub fn noun(self, kind: NodeKind) -> &'static str {
        match (kind, self) {
            (NodeKind::Chart, Self::Looker) => "Look",
            (NodeKind::DerivedTable, Self::Looker) => "derived table",
            (_, Self::Looker) => kind.into_str(),
            (NodeKind::Chart, Self::Metabase) => "question",
            (NodeKind::Chart, Self::Tableau) => "sheet",
            (NodeKind::Chart, _) => "chart",
            (NodeKind::Dataset, Self::Tableau) => "data source",
            (NodeKind::Dataset, Self::PowerBi) => "table",
            (NodeKind::Dataset, _) => "dataset",
            (NodeKind::DerivedTable, _) => "query",
            (NodeKind::Dashboard, Self::PowerBi) => "report",
            _ => kind.into_str(),
        }
    }
}

impl Node {
    pub fn bi_tool(&self) -> Option<BiTool> {
        let tool = || self.project.split(':').next()?.parse().ok();
        self.info.kind.is_bi().then(|| tool().unwrap_or(BiTool::Looker))
    }
}

/// How the reason ends if an extract or an import breaks.
pub const FAILS_TO_REFRESH: &str = "fails to refresh";

/// The tag of an explore or a dashboard that another extends.
pub const EXTENDED_TAG: &str = "extended";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum BreakageCause {
    MissingColumn,
    MissingTable,
    MissingField,
    MissingView,
    MissingExplore,
    Circular,
    /// It uses a field, a join or a derived table that is broken.
    BrokenReference,
    // The rest leave it unknown whether anything is broken.
    UndescribedTable,
    UnlistedColumn,
    UnreadSql,
    /// It may be in a file, a project or an export that is missing or could not be parsed.
    MissingInput,
}

impl BreakageCause {
    pub fn is_unknown(self) -> bool {
        self >= Self::UndescribedTable
    }
}

/// A field, a join or a tile that leads nowhere, or may not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Breakage {
    pub node: NodeId,
    /// The project whose root `file` is under.
    pub project: String,
    pub file: String,
    pub line: u32,
    /// These two name the view and the field that a tile or a join uses.
    pub view: Option<String>,
    pub field: Option<String>,
    /// A tile's title or a join's name.
    pub part: Option<String>,
    pub cause: BreakageCause,
    pub reason: String,
    /// The likely new name of what is missing.
    pub suggestion: Option<String>,
}

/// Where a node or a field is written. The timeframes of a dimension group share a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declaration {
    pub node: NodeId,
    pub column: Option<ColumnId>,
    pub name: String,
    pub file: String,
    pub line: u32,
}

/// When a dashboard, a chart, an explore or one of its fields was last opened or queried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Visit {
    pub node: NodeId,
    pub column: Option<ColumnId>,
    pub last: Option<Time>,
    /// Every visit between these two is known.
    pub since: Time,
    pub until: Time,
}

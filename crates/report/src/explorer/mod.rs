//! The answers that the explorer needs beyond those of the commands.

pub mod canvas;
pub mod catalog;
pub mod node;
pub mod overview;

use lineage_analysis::digest::{Digest, Reads};
use lineage_analysis::tags::Inheritance;
use lineage_core::{ColumnId, Lineage, NodeId};
use lineage_graph::{Graph, Place};
use schemars::JsonSchema;
use serde::Serialize;

use crate::json::Reference;

/// A snapshot, with what is known of its use.
#[derive(Clone, Copy)]
pub struct ExplorerContext<'a> {
    pub graph: &'a Graph<'a>,
    /// There is none if the store has no logs.
    pub digest: Option<&'a Digest>,
    /// It has an entry for each tag that some column has.
    pub tags: &'a [Inheritance],
}

/// What is drawn of a node.
#[derive(Serialize, JsonSchema)]
struct Card<'a> {
    id: &'a str,
    kind: &'static str,
    /// What people call it, such as `Tableau sheet`.
    noun: String,
    name: &'a str,
    label: &'a str,
    status: &'static str,
    materialized: Option<&'a str>,
    owner: Option<&'a str>,
    tags: &'a [String],
    inherited: Vec<Inherited<'a>>,
    #[serde(flatten)]
    badges: Badges,
    /// In table order, each struct followed by its fields.
    columns: Vec<CardColumn<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct CardColumn<'a> {
    /// A dotted path.
    name: String,
    /// The position of the struct that it is a field of.
    parent: Option<u32>,
    #[serde(rename = "type")]
    data_type: Option<&'a str>,
    tags: &'a [String],
    inherited: Vec<Inherited<'a>>,
    #[serde(flatten)]
    badges: Badges,
}

/// The tag of a column whose values reach this one or, on a card, any of its columns.
#[derive(Serialize, JsonSchema)]
struct Inherited<'a> {
    tag: &'a str,
    /// `plain`, `unknown`, `aggregated` or `hashed`.
    form: &'static str,
    /// The tagged column.
    origin: Reference<'a>,
}

#[derive(Serialize, JsonSchema)]
struct Badges {
    /// Consumers' jobs in the window that read the thing itself.
    reads: u64,
    /// `unused`, `unknown` or `star_only`.
    state: Option<&'static str>,
    /// In a BI tool: it, or a part of it, leads nowhere.
    broken: bool,
}

#[derive(Serialize, JsonSchema)]
struct ReadFigures<'a> {
    reads: u64,
    users: usize,
    last_read: Option<String>,
    /// Oldest first.
    trend: &'a [u64],
}

impl<'a> From<&'a Reads> for ReadFigures<'a> {
    fn from(reads: &'a Reads) -> Self {
        let last_read = reads.last.map(|it| it.timestamp().to_string());
        Self { reads: reads.count, users: reads.users, last_read, trend: &reads.trend }
    }
}

impl<'a> ExplorerContext<'a> {
    fn lineage(self) -> &'a Lineage {
        self.graph.lineage()
    }

    fn reads(self, place: Place) -> Option<&'a Reads> {
        self.digest?.reads(self.lineage(), place)
    }

    fn badges(self, place: Place) -> Badges {
        let state = self.digest.and_then(|it| it.state(place)).map(<&str>::from);
        Badges {
            reads: self.reads(place).map_or(0, |it| it.count),
            state,
            broken: self.lineage().is_broken(place.node, place.column),
        }
    }

    /// For a whole node, each tag has the plainest form that it has in any of its columns.
    fn inherited(self, place: Place) -> Vec<Inherited<'a>> {
        let last = Place { column: place.column.or(Some(ColumnId(u32::MAX))), ..place };
        let of = |found: &'a Inheritance| {
            let reached = found.places.range(place..=last);
            let inheriting = reached.filter(|(it, _)| !found.is_given(self.lineage(), **it));
            let (_, arrival) = inheriting.min_by_key(|(_, it)| it.form)?;
            let origin = Reference::new(self.lineage(), arrival.origin);
            Some(Inherited { tag: &found.tag, form: arrival.form.into_str(), origin })
        };
        self.tags.iter().filter_map(of).collect()
    }

    fn card(self, id: NodeId) -> Card<'a> {
        let (lineage, node) = (self.lineage(), self.lineage().node(id));
        let column = |own: ColumnId| {
            let column = lineage.column(own);
            CardColumn {
                name: lineage.column_path(own),
                parent: column.parent.map(|it| it.0 - node.columns.start),
                data_type: column.data_type.as_deref(),
                tags: &column.tags,
                inherited: self.inherited(Place { node: id, column: Some(own) }),
                badges: self.badges(Place { node: id, column: Some(own) }),
            }
        };
        Card {
            id: &node.info.id,
            kind: node.info.kind.into_str(),
            noun: crate::bi::full_noun(node),
            name: &node.info.name,
            label: &node.info.label,
            status: node.status.into_str(),
            materialized: node.info.materialized.as_deref(),
            owner: node.info.owner.as_deref(),
            tags: &node.info.tags,
            inherited: self.inherited(Place::whole(id)),
            badges: self.badges(Place::whole(id)),
            columns: lineage.columns_of(id).map(column).collect(),
        }
    }
}

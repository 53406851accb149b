//! Every node on one line, for browsing.

use lineage_core::{NodeId, text};
use lineage_graph::Place;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Badges, ExplorerContext};
use crate::cost::WireCost;
use crate::{Format, Report, Writer, bi, json};

/// In characters.
const LONGEST_DESCRIPTION: usize = 120;

pub struct CatalogReport<'a> {
    pub context: ExplorerContext<'a>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Catalog")]
struct WireCatalog<'a> {
    /// Tests are left out.
    nodes: Vec<Listed<'a>>,
    /// Without logs, no reads are known.
    has_logs: bool,
}

#[derive(Serialize, JsonSchema)]
struct Listed<'a> {
    id: &'a str,
    kind: &'static str,
    noun: String,
    name: &'a str,
    label: &'a str,
    project: &'a str,
    folder: &'a str,
    owner: Option<&'a str>,
    tags: &'a [String],
    /// Its start, on one line.
    description: Option<String>,
    columns: usize,
    #[serde(flatten)]
    badges: Badges,
    bytes: Option<u64>,
    cost: Option<WireCost>,
}

fn listed(context: ExplorerContext<'_>, id: NodeId) -> Listed<'_> {
    let (node, info) = (context.lineage().node(id), &context.lineage().node(id).info);
    Listed {
        id: &info.id,
        kind: info.kind.into_str(),
        noun: bi::full_noun(node),
        name: &info.name,
        label: &info.label,
        project: &node.project,
        folder: info.file.as_deref().and_then(|it| it.rsplit_once('/')).map_or("", |it| it.0),
        owner: info.owner.as_deref(),
        tags: &info.tags,
        description: info
            .description
            .as_ref()
            .map(|it| text::squeezed(it.split_whitespace(), LONGEST_DESCRIPTION)),
        columns: node.columns.len(),
        badges: context.badges(Place::whole(id)),
        bytes: info.stored_bytes,
        cost: context.digest.and_then(|it| WireCost::new(it.costs.of(id), &it.costs.prices)),
    }
}

impl Report for CatalogReport<'_> {
    const NAME: &'static str = "`catalog`";
    const SCHEMAS: &'static [json::Describe] = &[json::describe::<WireCatalog>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        let lineage = self.context.lineage();
        let nodes = lineage.node_ids().filter(|&it| !lineage.is_test(it));
        WireCatalog {
            nodes: nodes.map(|it| listed(self.context, it)).collect(),
            has_logs: self.context.digest.is_some(),
        }
    }
}

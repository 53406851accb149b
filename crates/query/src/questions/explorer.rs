//! The questions that only the explorer and the API ask.

use clap::Args;
use lineage_change::listings;
use lineage_core::{NodeId, did_you_mean, nearest};
use lineage_graph::QueryError;
use lineage_report::explorer::canvas::CanvasReport;
use lineage_report::explorer::catalog::CatalogReport;
use lineage_report::explorer::node::{self, NodeReport};
use lineage_report::explorer::overview::OverviewReport;

use super::snapshots::snapshot_entry;
use super::trace::Trace;
use crate::{Error, Question, Reply, Session};

/// The static site has its nodes in parts, so that nothing holds a whole project as one text.
const NODES_IN_A_PART: usize = 500;

#[derive(Args)]
pub struct Overview {}

impl Question for Overview {
    type Report = OverviewReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let snapshot = &snapshot_entry(&session.snapshot);
        reply.send(&OverviewReport { context: session.context()?, snapshot })
    }
}

#[derive(Args)]
pub struct Catalog {}

impl Question for Catalog {
    type Report = CatalogReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        reply.send(&CatalogReport { context: session.context()? })
    }
}

#[derive(Args)]
pub struct Canvas {
    #[command(flatten)]
    trace: Trace,
}

impl Question for Canvas {
    type Report = CanvasReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        reply.send(&CanvasReport { context: session.context()?, trace: &self.trace.walk(session)? })
    }
}

#[derive(Args)]
pub struct Node {
    /// The node's id
    #[arg(required = true)]
    id: String,
}

impl Question for Node {
    type Report = NodeReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let id = session.lineage().find_node(&self.id).ok_or_else(|| self.unknown(session))?;
        let listing = listings(&session.workspace, &[id])?.pop().and_then(|(_, it)| it);
        reply.send(&NodeReport { context: session.context()?, id, listing: listing.as_ref() })
    }
}

impl Node {
    /// A name is a likely mistake for an id.
    fn unknown(&self, session: &Session) -> QueryError {
        let infos = || session.lineage().nodes().map(|it| &it.info);
        let mut near = nearest(&self.id, infos().map(|it| &*it.id));
        if near.is_empty() {
            let typed = self.id.rsplit('.').next().unwrap_or_default();
            let names = nearest(typed, infos().map(|it| &*it.name));
            near.extend(
                names.iter().filter_map(|name| Some(&*infos().find(|it| it.name == *name)?.id)),
            );
        }
        let hint = did_you_mean(&self.id, near.iter().copied());
        let near = near.into_iter().map(Into::into).collect();
        QueryError::NoMatch { sought: "node", value: self.id.clone(), hint, near }
    }
}

/// The card and detail of every node, as several JSON objects. Sound tests are left out.
pub fn every_node(
    session: &Session,
    mut take: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let (lineage, workspace) = (session.lineage(), &session.workspace);
    let is_shown =
        |&node: &NodeId| !lineage.is_test(node) || !lineage.node(node).diagnostics.is_empty();
    for nodes in Vec::from_iter(lineage.node_ids().filter(is_shown)).chunks(NODES_IN_A_PART) {
        let mut part = Vec::new();
        node::many(&mut part, session.context()?, &listings(workspace, nodes)?)?;
        take(&part)?;
    }
    Ok(())
}

//! The graph in small blocks, so that a trace reads only the nodes that it can reach.
//!
//! The first block is a [`Header`]. Each node then has two: its [`Links`] and its [`Rows`]. The last
//! blocks are a hash table of the words in nodes' names.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use lineage_core::{
    Column, ColumnId, Dependency, Edge, Lineage, LineageRows, Neighbourhood, Node, NodeId, Status,
};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::Snapshot;
use crate::cache::{Blocks, Cache};
use crate::columnar::Table;
use crate::tables::{Columns, Dependencies, Diagnostics, Edges, Nodes};

const NODES_PER_BUCKET: usize = 8;

pub enum Excerpt {
    /// It has nodes, columns, edges and dependencies, and numbers them anew.
    Found(Box<Lineage>),
    TooLarge,
    /// The index is missing, damaged or of another graph.
    NoIndex,
}

#[derive(Serialize, Deserialize)]
struct Header {
    /// The opaque nodes without parents. They may read anything, so every excerpt has them.
    unattached: Vec<NodeId>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Links {
    parents: Vec<NodeId>,
    children: Vec<NodeId>,
    is_opaque: bool,
}

#[derive(Serialize, Deserialize)]
struct Rows<'a> {
    /// The node's `info`, as JSON.
    info: String,
    node: Cow<'a, Node>,
    columns: Cow<'a, [Column]>,
    edges: Cow<'a, [Edge]>,
    dependencies: Cow<'a, [Dependency]>,
}

type Bucket = BTreeMap<String, Vec<NodeId>>;

fn bucket_count(nodes: usize) -> usize {
    nodes / NODES_PER_BUCKET + 1
}

fn bucket_of(word: &str, nodes: usize) -> usize {
    xxh3_64(word.as_bytes()) as usize % bucket_count(nodes)
}

impl Snapshot {
    fn graph_cache(&self) -> Cache {
        let tables =
            [Nodes::NAME, Columns::NAME, Edges::NAME, Dependencies::NAME, Diagnostics::NAME];
        Cache::of(
            &self.folder,
            "graph",
            self.commit.files.iter().filter(|it| tables.contains(&&*it.table)),
        )
    }

    /// `lineage` must be this snapshot's.
    pub fn index_graph(&self, lineage: &Lineage) {
        let cache = self.graph_cache();
        if cache.can_be_kept()
            && let Some(blocks) = blocks_of(lineage)
        {
            cache.keep(&blocks);
        }
    }

    /// These parts of the graph, unless they have more than `most` nodes.
    pub fn excerpt(&self, parts: &[Neighbourhood], most: usize) -> Excerpt {
        let index =
            self.graph_cache().open().map(|blocks| Index { blocks, nodes: self.counts().nodes });
        let found = index.and_then(|mut index| match index.nodes_in(parts, most)? {
            nodes if nodes.len() > most => Some(Excerpt::TooLarge),
            nodes => Some(Excerpt::Found(index.graph_of(&nodes)?.into())),
        });
        found.unwrap_or(Excerpt::NoIndex)
    }
}

fn links_of(lineage: &Lineage) -> Vec<Links> {
    let mut links = vec![Links::default(); lineage.nodes().len()];
    for node in lineage.node_ids() {
        let read = lineage.edges_into(node).iter().map(|it| lineage.column(it.from).node);
        let mut parents = Vec::from_iter(lineage.dependencies_of(node).iter().map(|it| it.parent));
        let declared = parents.len();
        for parent in read {
            if parents[..declared].binary_search(&parent).is_err()
                && !parents[declared..].contains(&parent)
            {
                parents.push(parent);
            }
        }
        parents.iter().for_each(|it| links[it.0 as usize].children.push(node));
        let own = &mut links[node.0 as usize];
        (own.parents, own.is_opaque) = (parents, lineage.node(node).status == Status::Opaque);
    }
    links
}

fn buckets_of(lineage: &Lineage) -> Vec<Bucket> {
    let count = lineage.nodes().len();
    let mut buckets = vec![Bucket::new(); bucket_count(count)];
    for node in lineage.node_ids() {
        for word in lineage.node(node).info.words() {
            buckets[bucket_of(&word, count)].entry(word).or_default().push(node);
        }
    }
    buckets
}

fn blocks_of(lineage: &Lineage) -> Option<Vec<Vec<u8>>> {
    fn block(value: &impl Serialize) -> Option<Vec<u8>> {
        postcard::to_stdvec(value).ok()
    }
    let of_node = |(number, links): (usize, Links)| {
        let (id, node) = (NodeId(number as u32), &lineage.rows().nodes[number]);
        let columns =
            &lineage.rows().columns[node.columns.start as usize..node.columns.end as usize];
        let rows = serde_json::to_string(&node.info).ok().map(|info| Rows {
            info,
            node: Cow::Borrowed(node),
            columns: columns.into(),
            edges: lineage.edges_into(id).into(),
            dependencies: lineage.dependencies_of(id).into(),
        });
        [block(&links), rows.as_ref().and_then(block)]
    };
    let is_unattached = |&it: &NodeId| {
        lineage.node(it).status == Status::Opaque && lineage.dependencies_of(it).is_empty()
    };
    let header = Header { unattached: lineage.node_ids().filter(is_unattached).collect() };
    let (nodes, buckets): (Vec<_>, Vec<_>) = rayon::join(
        || links_of(lineage).into_par_iter().enumerate().flat_map_iter(of_node).collect(),
        || buckets_of(lineage).iter().map(block).collect(),
    );
    [block(&header)].into_iter().chain(nodes).chain(buckets).collect()
}

struct Index {
    blocks: Blocks,
    nodes: usize,
}

/// Each method gives nothing if a block that it needs is damaged.
impl Index {
    fn get<T: DeserializeOwned>(&mut self, block: usize) -> Option<T> {
        postcard::from_bytes(&self.blocks.get(block)?).ok()
    }

    fn links(&mut self, node: NodeId) -> Option<Links> {
        self.get(1 + 2 * node.0 as usize)
    }

    fn nodes_with(&mut self, word: &str) -> Option<Vec<NodeId>> {
        let mut bucket: Bucket = self.get(1 + 2 * self.nodes + bucket_of(word, self.nodes))?;
        Some(bucket.remove(word).unwrap_or_default())
    }

    /// It stops early once it has more than `most`.
    fn spread(
        &mut self,
        mut layer: Vec<NodeId>,
        (steps, most): (u32, usize),
        next: impl Fn(Links) -> Vec<NodeId>,
    ) -> Option<BTreeSet<NodeId>> {
        let mut found = BTreeSet::from_iter(layer.iter().copied());
        for _ in 0..steps {
            if layer.is_empty() || found.len() > most {
                break;
            }
            for node in std::mem::take(&mut layer) {
                layer.extend(next(self.links(node)?).into_iter().filter(|&it| found.insert(it)));
            }
        }
        Some(found)
    }

    fn nodes_in(&mut self, parts: &[Neighbourhood], most: usize) -> Option<Vec<NodeId>> {
        let mut nodes = BTreeSet::from_iter(self.get::<Header>(0)?.unattached);
        for Neighbourhood { words, upstream, downstream } in parts {
            let starts =
                words.iter().map(|it| self.nodes_with(it)).collect::<Option<Vec<_>>>()?.concat();
            nodes.extend(self.spread(starts.clone(), (*upstream, most), |it| it.parents)?);
            nodes.extend(self.spread(starts, (*downstream, most), |it| it.children)?);
        }
        // An opaque node keeps its parents, or it would seem to have none.
        let of_opaque = |it: Links| if it.is_opaque { it.parents } else { Vec::new() };
        Some(Vec::from_iter(self.spread(Vec::from_iter(nodes), (u32::MAX, most), of_opaque)?))
    }

    /// The nodes are sorted. What comes from other nodes is left out.
    fn graph_of(&mut self, ids: &[NodeId]) -> Option<Lineage> {
        let all = ids.iter().map(|it| self.get::<Rows>(2 + 2 * it.0 as usize));
        let (all, mut graph) = (all.collect::<Option<Vec<_>>>()?, LineageRows::default());
        // Each node's columns as they were numbered, and its first one's new number.
        let (mut ranges, mut count) = (Vec::new(), 0);
        for rows in &all {
            ranges.push((rows.node.columns.clone(), count));
            count += rows.columns.len() as u32;
        }
        let node_id = |id| Some(NodeId(ids.binary_search(&id).ok()? as u32));
        let column_id = |ColumnId(id)| {
            let (range, first) = ranges.get(ranges.partition_point(|it| it.0.end <= id))?;
            Some(ColumnId(first + id.checked_sub(range.start)?))
        };
        for (rows, own) in all.into_iter().zip((0..).map(NodeId)) {
            let start = graph.columns.len() as u32;
            let columns = rows.columns.into_owned().into_iter();
            graph.columns.extend(columns.map(|it| Column {
                node: own,
                parent: it.parent.and_then(column_id),
                ..it
            }));
            graph.edges.extend(rows.edges.into_owned().into_iter().filter_map(|it| {
                let (from, to_column) = (column_id(it.from)?, it.to_column.and_then(column_id));
                Some(Edge { from, to_node: own, to_column, ..it })
            }));
            graph.dependencies.extend(rows.dependencies.iter().filter_map(|&it| {
                Some(Dependency { parent: node_id(it.parent)?, child: own, ..it })
            }));
            let (info, columns) =
                (serde_json::from_str(&rows.info).ok()?, start..graph.columns.len() as u32);
            graph.nodes.push(Node { info, columns, ..rows.node.into_owned() });
        }
        Some(Lineage::from(graph)).filter(|it| it.validate().is_ok())
    }
}

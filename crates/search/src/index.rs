//! Each node and column as a few numbered texts, most used first.

use std::cmp::Reverse;

use lineage_core::{ColumnId, Lineage, NodeId, NodeKind, digest};
use lineage_graph::{Graph, Place};
use serde::{Deserialize, Serialize};

use crate::details::details;
use crate::texts::{TextId, Texts, TextsBuilder};
use crate::words::joined;
use crate::{Detail, SearchError, UsageFacts};

#[derive(Serialize, Deserialize)]
pub struct Index {
    /// In the order in which hits of one kind are given.
    pub(crate) documents: Vec<Document>,
    pub(crate) names: Texts,
    /// Descriptions, tags and owners.
    pub(crate) prose: Texts,
    /// The documents of nodes and details, each after the key of one of its longer names. They are sorted.
    by_long_name: Vec<(u64, u32)>,
    pub(crate) details: Vec<Detail>,
    /// For each text, the documents that have it as a name, as their holder's name, and as prose.
    pub(crate) by_name: Vec<Vec<u32>>,
    pub(crate) by_holder: Vec<Vec<u32>>,
    pub(crate) by_prose: Vec<Vec<u32>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Document {
    pub place: Place,
    /// A position in [`Index::details`].
    pub detail: Option<u32>,
    pub usage: UsageFacts,
    pub name: TextId,
    /// A struct's field also goes by its own name, without the struct's.
    pub own_name: TextId,
    /// The name of a column's model, or a node's label.
    pub holder: TextId,
    pub label: TextId,
    pub prose: TextId,
}

struct Builder<'a> {
    lineage: &'a Lineage,
    names: TextsBuilder<'a>,
    prose: TextsBuilder<'a>,
    /// For each node, its name and its label.
    holders: Vec<[TextId; 2]>,
}

impl<'a> Builder<'a> {
    fn prose(&mut self, description: Option<&'a str>, others: &[&str]) -> TextId {
        let description = description.unwrap_or_default();
        match others {
            [] => self.prose.add(description),
            _ => self.prose.add(format!("{description} {}", others.join(" "))),
        }
    }

    fn document(&mut self, place: Place, usage: UsageFacts) -> Document {
        let (lineage, [holder, label]) = (self.lineage, self.holders[place.node.0 as usize]);
        let Some(id) = place.column else {
            let info = &lineage.node(place.node).info;
            let others = Vec::from_iter(info.tags.iter().chain(&info.owner).map(String::as_str));
            let (name, prose) = (holder, self.prose(info.description.as_deref(), &others));
            return Document {
                place,
                detail: None,
                usage,
                name,
                own_name: name,
                holder: label,
                label,
                prose,
            };
        };
        let column = lineage.column(id);
        let own_name = self.names.add(&*column.name);
        let name = column.parent.map_or(own_name, |_| self.names.add(lineage.column_path(id)));
        let tags = Vec::from_iter(column.tags.iter().map(String::as_str));
        let prose = self.prose(column.description.as_deref(), &tags);
        Document { place, detail: None, usage, name, own_name, holder, label, prose }
    }

    fn of_detail(
        &mut self,
        column: ColumnId,
        number: u32,
        Detail { key, value, .. }: &Detail,
    ) -> Document {
        let place = Place::of_column(self.lineage, column);
        let (node, path) =
            (&self.lineage.node(place.node).info.name, self.lineage.column_path(column));
        let name = self
            .names
            .add(value.as_deref().or(key.rsplit('.').next()).unwrap_or_default().to_owned());
        let (holder, prose) = (self.names.add(format!("{node} {path} {key}")), self.prose.add(""));
        let usage = UsageFacts::default();
        Document {
            place,
            detail: Some(number),
            usage,
            name,
            own_name: name,
            holder,
            label: holder,
            prose,
        }
    }
}

/// A node's label, its id, and its table with or without the schema and database.
fn long_names(lineage: &Lineage, node: NodeId) -> Vec<String> {
    let info = &lineage.node(node).info;
    let table = info.relation.as_ref().map_or(&[][..], |it| it.parts());
    let tables = (0..table.len()).map(|start| joined(&table[start..].join(".")));
    [joined(&info.label), joined(&info.id)].into_iter().chain(tables).collect()
}

fn long_names_of_detail(lineage: &Lineage, column: ColumnId, detail: &Detail) -> Vec<String> {
    let (info, path) =
        (&lineage.node(lineage.column(column).node).info, lineage.column_path(column));
    let own = [&*path, &detail.key, detail.value.as_deref().unwrap_or_default()].join(" ");
    Vec::from(["", &info.name, &info.label].map(|it| joined(&format!("{it} {own}"))))
}

/// Most read first. Then come nodes before columns, the kinds that people look for, and short names.
fn ranked(lineage: &Lineage, usage: &dyn Fn(Place) -> UsageFacts) -> Vec<(Place, UsageFacts)> {
    let mut places: Vec<_> = Place::all(lineage).map(|it| (it, usage(it))).collect();
    places.sort_by_cached_key(|&(place, usage)| {
        let info = &lineage.node(place.node).info;
        let name = place.column.map_or(&*info.name, |it| &lineage.column(it).name);
        let is_sought = matches!(info.kind, NodeKind::Model | NodeKind::Dashboard);
        (Reverse(usage.reads), place.column.is_some(), !is_sought, info.kind, name.len() as u32)
    });
    places
}

fn by_text<const N: usize>(
    documents: &[Document],
    texts: impl Fn(&Document) -> [TextId; N],
) -> Vec<Vec<u32>> {
    let mut all: Vec<Vec<u32>> = Vec::new();
    for (document, at) in documents.iter().zip(0..) {
        for text in texts(document).map(|it| it as usize) {
            all.resize_with(all.len().max(text + 1), Vec::new);
            if all[text].last() != Some(&at) {
                all[text].push(at);
            }
        }
    }
    all
}

fn key(joined: &str) -> u64 {
    digest(&joined) as u64
}

impl Index {
    /// The documents that have these joined words as one of their longer names, in order.
    pub(crate) fn long_named(&self, joined: &str) -> Vec<u32> {
        let (all, own) = (&self.by_long_name, key(joined));
        let rest = all[all.partition_point(|it| it.0 < own)..].iter();
        rest.take_while(|it| it.0 == own).map(|it| it.1).collect()
    }

    pub fn build(graph: &Graph, usage: &dyn Fn(Place) -> UsageFacts) -> Result<Self, SearchError> {
        let (lineage, mut names) = (graph.lineage(), TextsBuilder::default());
        let holders =
            lineage.nodes().map(|it| [&it.info.name, &it.info.label].map(|it| names.add(&**it)));
        let mut builder =
            Builder { lineage, holders: holders.collect(), names, prose: TextsBuilder::default() };
        let (mut documents, mut by_long_name) = (Vec::new(), Vec::new());
        let mut add = |document, long_names: Vec<String>| {
            by_long_name.extend(long_names.iter().map(|it| (key(it), documents.len() as u32)));
            documents.push(document);
        };
        for (place, usage) in ranked(lineage, usage) {
            let longer =
                if place.column.is_none() { long_names(lineage, place.node) } else { Vec::new() };
            add(builder.document(place, usage), longer);
        }
        let (columns, details): (Vec<_>, Vec<_>) = details(graph).into_iter().unzip();
        for ((column, detail), number) in columns.into_iter().zip(&details).zip(0..) {
            add(
                builder.of_detail(column, number, detail),
                long_names_of_detail(lineage, column, detail),
            );
        }
        by_long_name.sort_unstable();
        Ok(Self {
            by_name: by_text(&documents, |it| [it.name, it.own_name]),
            by_holder: by_text(&documents, |it| [it.holder, it.label]),
            by_prose: by_text(&documents, |it| [it.prose]),
            documents,
            names: builder.names.finish()?,
            prose: builder.prose.finish()?,
            by_long_name,
            details,
        })
    }
}

//! What is indexed of each node and column, and the index as bytes.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use lineage_core::usage::UseState;
use lineage_core::{ColumnId, Lineage, NodeId, NodeKind};
use lineage_graph::{Graph, Place};

use tantivy::columnar::Column;
use tantivy::directory::{Directory, RamDirectory};
use tantivy::indexer::NoMergePolicy;
use tantivy::schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{IndexSettings, ReloadPolicy, Searcher, TantivyDocument};

use crate::details::details;
use crate::request::{COLUMN_KINDS, DETAIL_KINDS};
use crate::words::{joined, spaced};
use crate::{Detail, Hit, Match, SearchError, UsageFacts};

const WRITER_MEMORY: usize = 128 << 20;
const STATES: [Option<UseState>; 4] =
    [None, Some(UseState::Unused), Some(UseState::Unknown), Some(UseState::StarOnly)];
/// The numbers that each document has. The column is counted from 1, and is 0 for a node.
/// So is the detail.
const NUMBERS: [&str; 6] = ["rank", "node", "column", "reads", "state", "detail"];

pub struct Index {
    pub(crate) searcher: Searcher,
    pub(crate) fields: Fields,
    /// For each segment.
    numbers: Vec<Vec<Column<u64>>>,
    details: Vec<Detail>,
}

#[derive(Clone, Copy)]
pub(crate) struct Fields {
    /// The words of its name as one.
    pub whole: Field,
    /// Likewise for its longer names: an id, a table, or a model and a column.
    pub qualified: Field,
    pub name: Field,
    /// The words of a column's model.
    pub holder: Field,
    pub text: Field,
    /// Each as `key:value`.
    pub facets: Field,
    numbers: [Field; 6],
}

impl Fields {
    fn new() -> (Self, Schema) {
        let mut schema = Schema::builder();
        let mut text = |name, tokenizer| {
            let indexing = TextFieldIndexing::default()
                .set_tokenizer(tokenizer)
                .set_fieldnorms(false)
                .set_index_option(IndexRecordOption::Basic);
            schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing))
        };
        let fields = Self {
            whole: text("whole", "raw"),
            qualified: text("qualified", "raw"),
            name: text("name", "whitespace"),
            holder: text("holder", "whitespace"),
            text: text("text", "whitespace"),
            facets: text("facets", "raw"),
            numbers: NUMBERS.map(|name| schema.add_u64_field(name, FAST)),
        };
        (fields, schema.build())
    }
}

/// The document of one node or column, while it is filled.
struct Entry<'a> {
    lineage: &'a Lineage,
    fields: Fields,
    document: TantivyDocument,
}

impl Entry<'_> {
    fn fill(
        mut self,
        rank: usize,
        place: Place,
        usage: UsageFacts,
        detail: Option<(u64, &Detail)>,
    ) -> TantivyDocument {
        match (place.column, detail) {
            (Some(column), Some((_, detail))) => self.add_detail(column, detail),
            (Some(column), None) => self.add_column(column),
            (None, _) => self.add_node(place.node),
        }
        let node = self.lineage.node(place.node);
        self.add_facets("owner", node.info.owner.iter().chain(&node.info.group));
        self.add_facets("package", [&node.info.package]);
        self.add_facets("project", [&node.project]);
        let is_broken = self.lineage.is_broken(place.node, place.column).then_some("broken");
        let is_read = (usage.reads > 0).then_some("read");
        self.add_facets("is", usage.state.map(<&str>::from));
        self.add_facets("is", is_read.into_iter().chain(is_broken));
        let state = STATES.iter().position(|it| *it == usage.state).unwrap_or_default();
        let column = place.column.map_or(0, |it| u64::from(it.0) + 1);
        let numbers = [
            rank as u64,
            place.node.0.into(),
            column,
            usage.reads,
            state as u64,
            detail.map_or(0, |it| it.0),
        ];
        for (field, number) in self.fields.numbers.into_iter().zip(numbers) {
            self.document.add_u64(field, number);
        }
        self.document
    }

    fn add_node(&mut self, id: NodeId) {
        let (node, info) = (self.lineage.node(id), &self.lineage.node(id).info);
        let table = info.relation.as_ref().map_or(&[][..], |it| it.parts());
        let tables = (0..table.len()).map(|start| table[start..].join("."));
        for name in [info.label.clone(), info.id.clone()].into_iter().chain(tables) {
            self.document.add_text(self.fields.qualified, joined(&name));
        }
        self.add_name(&info.name);
        self.document.add_text(self.fields.holder, spaced(&info.label));
        for text in info.description.iter().chain(&info.tags).chain(&info.owner) {
            self.document.add_text(self.fields.text, spaced(text));
        }
        self.add_facets("kind", [info.kind.into_str()]);
        self.add_facets("tag", &info.tags);
        self.add_facets("is", [node.status.into_str()]);
        self.add_facets("is", info.description.as_ref().map(|_| "documented"));
    }

    fn add_column(&mut self, id: ColumnId) {
        let (column, path) = (self.lineage.column(id), self.lineage.column_path(id));
        let info = &self.lineage.node(column.node).info;
        let (holder, own) = (spaced(&info.name), joined(&path));
        self.add_name(&path);
        self.document.add_text(self.fields.qualified, joined(&info.name) + &own);
        if info.label != info.name {
            self.document.add_text(self.fields.qualified, joined(&info.label) + &own);
        }
        if column.parent.is_some() {
            self.document.add_text(self.fields.whole, joined(&column.name));
        }
        self.document.add_text(self.fields.holder, holder);
        for text in
            column.description.as_deref().into_iter().chain(column.tags.iter().map(String::as_str))
        {
            self.document.add_text(self.fields.text, spaced(text));
        }

        self.add_facets("kind", [COLUMN_KINDS[usize::from(info.kind.is_bi())]]);
        self.add_facets("in", [&info.name, &info.label]);
        self.add_facets("tag", &column.tags);
        self.add_facets("is", column.description.as_ref().map(|_| "documented"));
    }

    fn add_detail(&mut self, id: ColumnId, Detail { key, value, .. }: &Detail) {
        let (info, path) =
            (&self.lineage.node(self.lineage.column(id).node).info, self.lineage.column_path(id));
        let own = value.as_deref().or(key.rsplit('.').next()).unwrap_or_default();
        let longer = [&*path, key, value.as_deref().unwrap_or_default()].join(" ");
        self.add_name(own);
        for name in
            [&longer, &format!("{} {longer}", info.name), &format!("{} {longer}", info.label)]
        {
            self.document.add_text(self.fields.qualified, joined(name));
        }
        self.document.add_text(self.fields.holder, spaced(&format!("{} {path} {key}", info.name)));
        self.add_facets("kind", [DETAIL_KINDS[usize::from(value.is_some())]]);
        self.add_facets("in", [&info.name, &info.label]);
    }

    fn add_name(&mut self, name: &str) {
        self.document.add_text(self.fields.whole, joined(name));
        self.document.add_text(self.fields.name, spaced(name));
    }

    fn add_facets(&mut self, key: &str, values: impl IntoIterator<Item: AsRef<str>>) {
        for value in values {
            self.document
                .add_text(self.fields.facets, format!("{key}:{}", value.as_ref().to_lowercase()));
        }
    }
}

/// Most read first. Then come nodes before columns, the kinds that people look for, and short names.
fn ranked(lineage: &Lineage, usage: &dyn Fn(Place) -> UsageFacts) -> Vec<(Place, UsageFacts)> {
    let of_node = |node| {
        let columns = lineage.columns_of(node).map(Some).chain([None]);
        columns.map(move |column| Place { node, column })
    };
    let mut places: Vec<_> =
        lineage.node_ids().flat_map(of_node).map(|it| (it, usage(it))).collect();
    places.sort_by_cached_key(|&(place, usage)| {
        let info = &lineage.node(place.node).info;
        let name = place.column.map_or(&info.name, |it| &lineage.column(it).name);
        let is_sought = matches!(info.kind, NodeKind::Model | NodeKind::Dashboard);
        (Reverse(usage.reads), place.column.is_some(), !is_sought, info.kind, name.len())
    });
    places
}

impl Index {
    pub fn build(graph: &Graph, usage: &dyn Fn(Place) -> UsageFacts) -> Result<Self, SearchError> {
        let (lineage, (fields, schema)) = (graph.lineage(), Fields::new());
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let index = tantivy::Index::builder().schema(schema).settings(settings).create_in_ram()?;
        // One thread and no merges keep each segment in the order of rank.
        let mut writer = index.writer_with_num_threads(1, WRITER_MEMORY)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        let (columns, details): (Vec<_>, Vec<_>) = details(graph).into_iter().unzip();
        let places = ranked(lineage, usage).into_iter().map(|(place, usage)| (place, usage, None));
        let inside = columns.into_iter().zip((1..).zip(&details));
        let inside = inside.map(|(it, detail)| {
            (Place::of_column(lineage, it), UsageFacts::default(), Some(detail))
        });
        for (rank, (place, usage, detail)) in places.chain(inside).enumerate() {
            let entry = Entry { lineage, fields, document: TantivyDocument::new() };
            writer.add_document(entry.fill(rank, place, usage, detail))?;
        }
        writer.commit()?;
        Self::open(&index, details)
    }

    fn open(index: &tantivy::Index, details: Vec<Detail>) -> Result<Self, SearchError> {
        let searcher =
            index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let numbers = searcher
            .segment_readers()
            .iter()
            .map(|segment| NUMBERS.iter().map(|name| segment.fast_fields().u64(name)).collect());
        Ok(Self {
            numbers: numbers.collect::<Result<_, _>>()?,
            fields: Fields::new().0,
            searcher,
            details,
        })
    }

    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let directory = self.searcher.index().directory();
        let file =
            |path: PathBuf| Some((path.to_str()?.to_owned(), directory.atomic_read(&path).ok()?));
        let files: Vec<_> = directory.list_managed_files().into_iter().filter_map(file).collect();
        postcard::to_stdvec(&(files, &self.details)).ok()
    }

    /// Nothing, if they are not what [`Index::to_bytes`] of this version gave.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let directory = RamDirectory::create();
        let (files, details): (Vec<(&str, &[u8])>, _) = postcard::from_bytes(bytes).ok()?;
        for (name, content) in files {
            directory.atomic_write(Path::new(name), content).ok()?;
        }
        let index =
            tantivy::Index::open(directory).ok().filter(|it| it.schema() == Fields::new().1)?;
        Self::open(&index, details).ok()
    }

    /// With its rank.
    pub(crate) fn document(&self, segment: usize, document: u32, matched: Match) -> (u64, Hit) {
        let [rank, node, column, reads, state, detail] =
            std::array::from_fn(|at| self.numbers[segment][at].first(document).unwrap_or_default());
        let column = column.checked_sub(1).map(|it| ColumnId(it as u32));
        let state = STATES.get(state as usize).copied().flatten();
        let detail = detail.checked_sub(1).and_then(|it| self.details.get(it as usize)).cloned();
        (
            rank,
            Hit {
                place: Place { node: NodeId(node as u32), column },
                detail,
                matched,
                usage: UsageFacts { reads, state },
            },
        )
    }
}

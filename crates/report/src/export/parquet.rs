//! Flat tables to load into a warehouse. `docs/export.md` describes them, and their columns are
//! public: add to them, but never remove, rename or retype one.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use lineage_analysis::usage::DailyReads;
use lineage_core::{ColumnId, Edge, Lineage, Node, NodeId, Role};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rustc_hash::FxHashSet;

const ROWS_PER_BATCH: usize = 1 << 16;

/// Builds a batch of these rows, one column at a time.
struct Columns<'r, Row>(&'r [Row], Vec<(&'static str, ArrayRef)>);

impl<'r, Row> Columns<'r, Row> {
    fn text<S: AsRef<str>>(&mut self, name: &'static str, of: impl Fn(&'r Row) -> Option<S>) {
        self.1.push((name, Arc::new(StringArray::from_iter(self.0.iter().map(of)))));
    }

    fn number(&mut self, name: &'static str, of: impl Fn(&Row) -> Option<u64>) {
        let numbers = self.0.iter().map(|row| i64::try_from(of(row)?).ok());
        self.1.push((name, Arc::new(Int64Array::from_iter(numbers))));
    }

    fn flag(&mut self, name: &'static str, of: impl Fn(&Row) -> bool) {
        self.1
            .push((name, Arc::new(BooleanArray::from_iter(self.0.iter().map(|it| Some(of(it)))))));
    }
}

/// One file, which takes its rows in any number of runs.
pub struct Table<'a, W: Write + Send, Row> {
    lineage: &'a Lineage,
    layout: Layout<Row>,
    writer: ArrowWriter<W>,
}

type Layout<Row> = for<'r> fn(&'r Lineage, &mut Columns<'r, Row>);

fn batch<Row>(lineage: &Lineage, rows: &[Row], layout: Layout<Row>) -> io::Result<RecordBatch> {
    let mut columns = Columns(rows, Vec::new());
    layout(lineage, &mut columns);
    let nullable = columns.1.into_iter().map(|(name, array)| (name, array, true));
    RecordBatch::try_from_iter_with_nullable(nullable).map_err(io::Error::other)
}

impl<'a, W: Write + Send, Row> Table<'a, W, Row> {
    fn new(out: W, lineage: &'a Lineage, layout: Layout<Row>) -> io::Result<Self> {
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let writer =
            ArrowWriter::try_new(out, batch(lineage, &[], layout)?.schema(), Some(properties))?;
        Ok(Self { lineage, layout, writer })
    }

    pub fn add(&mut self, rows: &[Row]) -> io::Result<()> {
        for rows in rows.chunks(ROWS_PER_BATCH) {
            self.writer.write(&batch(self.lineage, rows, self.layout)?)?;
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        Ok(self.writer.close().map(drop)?)
    }

    fn with_only(mut self, rows: &[Row]) -> io::Result<()> {
        self.add(rows)?;
        self.finish()
    }
}

fn id(lineage: &Lineage, node: NodeId) -> Option<&str> {
    Some(&lineage.node(node).info.id)
}

fn joined(tags: &[String]) -> Option<String> {
    (!tags.is_empty()).then(|| tags.join(","))
}

pub fn nodes(out: impl Write + Send, lineage: &Lineage) -> io::Result<()> {
    let layout: Layout<Node> = |_, columns| {
        let part = |from_end| {
            move |it: &Node| it.info.relation.as_ref()?.parts().iter().nth_back(from_end).cloned()
        };
        columns.text("id", |it| Some(&it.info.id));
        columns.text("kind", |it| Some(it.info.kind.into_str()));
        columns.text("name", |it| Some(&it.info.name));
        columns.text("project", |it| Some(&it.project));
        columns.text("package", |it| Some(&it.info.package));
        columns.text("relation", |it| it.info.relation.as_ref().map(ToString::to_string));
        columns.text("database_name", part(2));
        columns.text("schema_name", part(1));
        columns.text("table_name", part(0));
        columns.text("materialized", |it| it.info.materialized.as_ref());
        columns.text("status", |it| Some(it.status.into_str()));
        columns.flag("columns_complete", |it| it.columns_complete);
        columns.text("file", |it| it.info.file.as_ref());
        columns.text("owner", |it| it.info.owner.as_ref());
        columns.text("description", |it| it.info.description.as_ref());
        columns.text("tags", |it| joined(&it.info.tags));
        columns.number("stored_bytes", |it| it.info.stored_bytes);
    };
    Table::new(out, lineage, layout)?.with_only(&lineage.rows().nodes)
}

pub fn columns(out: impl Write + Send, lineage: &Lineage) -> io::Result<()> {
    let layout: Layout<ColumnId> = |lineage, columns| {
        let own = |it: &ColumnId| lineage.column(*it);
        columns.text("id", |it| id(lineage, own(it).node));
        columns.text("column_name", |&it| Some(lineage.column_path(it)));
        columns.number("position", |it| {
            Some((1 + it.0 - lineage.node(own(it).node).columns.start).into())
        });
        columns.text("parent_column", |it| Some(lineage.column_path(own(it).parent?)));
        columns.text("data_type", |it| own(it).data_type.as_ref());
        columns.text("description", |it| own(it).description.as_ref());
        columns.text("tags", |it| joined(&own(it).tags));
        columns.flag("inferred", |it| own(it).inferred);
    };
    let ids = Vec::from_iter(lineage.column_ids());
    Table::new(out, lineage, layout)?.with_only(&ids)
}

/// Between two columns or, where no column accounts for it, between two nodes.
struct Link {
    from: NodeId,
    to: NodeId,
    role: Option<Role>,
    edge: Option<Edge>,
}

pub fn edges(out: impl Write + Send, lineage: &Lineage) -> io::Result<()> {
    let layout: Layout<Link> = |lineage, columns| {
        columns.text("from_id", |it| id(lineage, it.from));
        columns.text("from_column", |it| Some(lineage.column_path(it.edge.as_ref()?.from)));
        columns.text("to_id", |it| id(lineage, it.to));
        columns.text("to_column", |it| Some(lineage.column_path(it.edge.as_ref()?.to_column?)));
        columns.text("role", |it| Some(it.role.map_or("unknown", <&str>::from)));
        columns.text("subtype", |it| it.edge.as_ref()?.subtype.map(<&str>::from));
        columns.text("mask", |it| {
            Some(it.edge.as_ref().filter(|it| it.role == Role::Direct)?.mask.into_str())
        });
        columns.flag("fieldwise", |it| it.edge.as_ref().is_some_and(|it| it.fieldwise));
        columns.flag("uncertain", |it| it.edge.as_ref().is_some_and(|it| it.uncertain));
        columns.text("expression", |it| Some(&it.edge.as_ref()?.expression));
        columns.text("condition", |it| it.edge.as_ref()?.condition.as_deref());
    };
    let of_columns = lineage.edges().map(|it| Link {
        from: lineage.column(it.from).node,
        to: it.to_node,
        role: Some(it.role),
        edge: Some(it.clone()),
    });
    let mut links = Vec::from_iter(of_columns);
    let joined: FxHashSet<_> = links.iter().map(|it| (it.from, it.to)).collect();
    for dependency in lineage.dependencies() {
        let (from, to) = (dependency.parent, dependency.child);
        let role = dependency.role.filter(|_| lineage.node(to).unknown_reason().is_none());
        links.extend((role.is_none() || !joined.contains(&(from, to))).then_some(Link {
            from,
            to,
            role,
            edge: None,
        }));
    }
    Table::new(out, lineage, layout)?.with_only(&links)
}

pub fn usage<W: Write + Send>(out: W, lineage: &Lineage) -> io::Result<Table<'_, W, DailyReads>> {
    Table::new(out, lineage, |lineage, columns| {
        let days = columns.0.iter().map(|it| it.day.0 as i32);
        columns.1.push(("day", Arc::new(Date32Array::from_iter_values(days))));
        columns.text("id", |it| id(lineage, it.place.node));
        columns.text("column_name", |it| Some(lineage.column_path(it.place.column?)));
        columns.text("user_name", |it| Some(&it.user).filter(|it| !it.is_empty()));
        columns.text("tool", |it| Some(&it.tool).filter(|it| !it.is_empty()));
        columns.number("reads", |it| Some(it.reads));
        let times = columns.0.iter().map(|it| i64::from(it.last.0) * 1_000_000);
        columns.1.push((
            "last_read",
            Arc::new(TimestampMicrosecondArray::from_iter_values(times).with_timezone("UTC")),
        ));
    })
}

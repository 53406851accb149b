//! The graph as OpenLineage events, one to a line.
//!
//! Nothing has run, so a node with parents is a job event and any other a dataset event.

use std::io::{self, BufWriter, Write};

use lineage_core::{ColumnId, Edge, Logic, Mask, NodeId, NodeKind, Project, Role, Subtype};
use lineage_graph::Graph;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

const PRODUCER: &str = concat!("urn:lineage:", env!("CARGO_PKG_VERSION"));
const SPEC: &str = "https://openlineage.io/spec";

pub struct Events<'a> {
    pub graph: &'a Graph<'a>,
    /// These must have their definitions.
    pub projects: &'a [Project],
    /// The namespace of the warehouse's tables. By default it is the name of their engine.
    pub namespace: Option<&'a str>,
    pub time: String,
}

fn facet(version: &str, name: &str, mut content: Value) -> Value {
    content["_producer"] = PRODUCER.into();
    content["_schemaURL"] = format!("{SPEC}/facets/{version}/{name}.json#/$defs/{name}").into();
    content
}

fn transformation(edge: &Edge) -> Value {
    let is_direct = edge.role == Role::Direct;
    json!({
        "type": if is_direct { "DIRECT" } else { "INDIRECT" },
        // OpenLineage has no subtype for a value that a BI tool's template only displays.
        "subtype": edge.subtype.map_or("", |it| it.min(Subtype::Conditional).into_str()).to_uppercase(),
        "description": edge.expression,
        "masking": is_direct && edge.mask != Mask::Plain,
    })
}

impl Events<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (lineage, out) = (self.graph.lineage(), &mut BufWriter::new(out));
        let definitions = self.projects.iter().flat_map(|it| &it.definitions);
        let logic: FxHashMap<&str, &Logic> =
            definitions.map(|it| (&*it.info.id, &it.logic)).collect();
        for node in lineage.node_ids() {
            let info = &lineage.node(node).info;
            if !matches!(info.kind, NodeKind::Test | NodeKind::BiFile) {
                serde_json::to_writer(&mut *out, &self.event(node, logic.get(&*info.id).copied()))?;
                writeln!(out)?;
            }
        }
        out.flush()
    }

    fn event(&self, node: NodeId, logic: Option<&Logic>) -> Value {
        let own = self.graph.lineage().node(node);
        let mut dataset = self.name(node);
        dataset["facets"] = json!({"schema": facet("1-2-0", "SchemaDatasetFacet", json!({"fields": self.fields(node, None)}))});
        // A source that is a model's table is no job.
        let parents = self.graph.parents(node).filter(|_| own.info.kind != NodeKind::Source);
        let inputs = Vec::from_iter(parents.map(|it| self.name(it.parent)));
        let (kind, mut event) = if inputs.is_empty() && !matches!(own.info.kind, NodeKind::Model) {
            ("DatasetEvent", json!({"dataset": dataset}))
        } else {
            dataset["facets"]["columnLineage"] = self.column_lineage(node);
            let mut job = json!({"namespace": own.project, "name": own.info.id});
            if let Some(Logic::Sql(code)) = logic.filter(|_| own.info.kind == NodeKind::Model) {
                let sql = json!({"query": code.sql, "dialect": self.dialect(node)});
                job["facets"] = json!({"sql": facet("1-1-0", "SQLJobFacet", sql)});
            }
            ("JobEvent", json!({"job": job, "inputs": inputs, "outputs": [dataset]}))
        };
        event["eventTime"] = self.time.as_str().into();
        event["producer"] = PRODUCER.into();
        event["schemaURL"] = format!("{SPEC}/2-0-2/OpenLineage.json#/$defs/{kind}").into();
        event
    }

    fn dialect(&self, node: NodeId) -> &'static str {
        let own = &self.graph.lineage().node(node).project;
        self.projects.iter().find(|it| it.name == *own).map_or("", |it| it.dialect.into())
    }

    /// What has no table goes by its id.
    fn name(&self, node: NodeId) -> Value {
        let info = &self.graph.lineage().node(node).info;
        match &info.relation {
            Some(table) if !info.kind.is_bi() => {
                json!({"namespace": self.namespace.unwrap_or(self.dialect(node)), "name": table.to_string()})
            }
            _ => {
                json!({"namespace": self.graph.lineage().node(node).bi_tool().map_or("dbt", |it| it.key()), "name": info.id})
            }
        }
    }

    fn fields(&self, node: NodeId, of: Option<ColumnId>) -> Vec<Value> {
        let lineage = self.graph.lineage();
        let field = |(id, position): (ColumnId, usize)| {
            let (column, fields) = (lineage.column(id), self.fields(node, Some(id)));
            let members = [
                ("name", Some(column.name.as_str().into())),
                ("ordinal_position", Some(position.into())),
                ("type", column.data_type.as_deref().map(Value::from)),
                ("description", column.description.as_deref().map(Value::from)),
                ("fields", (!fields.is_empty()).then(|| fields.into())),
            ];
            members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
        };
        lineage.members(node, of).into_iter().zip(1..).map(field).collect()
    }

    /// Each source once, with every way in which it is used.
    fn inputs<'e>(&self, uses: impl Iterator<Item = (ColumnId, &'e Edge)>) -> Vec<Value> {
        let (lineage, mut uses) = (self.graph.lineage(), Vec::from_iter(uses));
        uses.sort_by_key(|&(from, _)| from);
        let input = |uses: &[(ColumnId, &Edge)]| {
            let mut input = self.name(lineage.column(uses[0].0).node);
            input["field"] = lineage.column_path(uses[0].0).into();
            input["transformations"] = uses.iter().map(|(_, it)| transformation(it)).collect();
            input
        };
        uses.chunk_by(|a, b| a.0 == b.0).map(input).collect()
    }

    fn column_lineage(&self, node: NodeId) -> Value {
        let lineage = self.graph.lineage();
        let field = |column| {
            let sources = self.graph.sources_of(column).into_iter().map(|it| (it.from, it.edge));
            (lineage.column_path(column), json!({"inputFields": self.inputs(sources)}))
        };
        let fields: Map<String, Value> = lineage.columns_of(node).map(field).collect();
        let of_rows =
            self.graph.lineage().edges_into(node).iter().filter(|it| it.role == Role::Auxiliary);
        let mut content =
            json!({"fields": fields, "dataset": self.inputs(of_rows.map(|it| (it.from, it)))});
        if let Some(reason) = lineage.node(node).unknown_reason() {
            content["lineage_incomplete"] = reason.into();
        }
        facet("1-2-0", "ColumnLineageDatasetFacet", content)
    }
}

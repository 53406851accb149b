//! A small graph that uses every field, and helpers to look at a store's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lineage_core::usage::Time;
use lineage_core::*;
use lineage_store::{Snapshot, Store};
use tempfile::TempDir;

pub fn lineage() -> Lineage {
    rows().into()
}

pub fn rows() -> LineageRows {
    let placed = Diagnostic {
        code: DiagnosticCode::UnknownColumn,
        message: "no column `oops`".into(),
        file: Some("models/b.sql".into()),
        excerpt: Some(Excerpt {
            line: 3,
            column: 8,
            text: "select oops".into(),
            highlight: Span::new(7, 11),
        }),
    };
    let unplaced = Diagnostic {
        code: DiagnosticCode::SchemaDrift,
        message: "drift".into(),
        file: None,
        excerpt: None,
    };
    let source = Node {
        info: NodeInfo {
            id: "a".into(),
            kind: NodeKind::Source,
            name: "café".into(),
            label: "raw.café".into(),
            package: "shop".into(),
            fqn: vec!["shop".into(), "raw".into(), "café".into()],
            relation: Some(TableName::new(["my.db", "raw", "café"])),
            aliases: vec![TableName::new(["my.db", "dev", "café"])],
            file: Some("models/sources.yml".into()),
            materialized: Some("table".into()),
            description: Some(String::new()),
            owner: Some("Ada".into()),
            group: Some("finance".into()),
            tags: vec!["daily".into(), "gold".into()],
            stored_bytes: Some(u64::MAX),
        }
        .into(),
        project: "shop".into(),
        columns: 0..2,
        columns_complete: true,
        render_status: Some(lineage_core::RenderStatus::Different),
        render_difference: Some("a var is missing".into()),
        ..Node::default()
    };
    let model = Node {
        info: NodeInfo { id: "b".into(), ..NodeInfo::default() }.into(),
        status: Status::Partial,
        columns: 2..3,
        diagnostics: vec![placed, unplaced],
        ..Node::default()
    };
    let (parent, child) = (NodeId(0), NodeId(1));
    let direct = Edge {
        key_flow: lineage_core::KeyFlow::Kept,
        from: ColumnId(1),
        to_node: child,
        to_column: Some(ColumnId(2)),
        role: Role::Direct,
        subtype: Some(Subtype::Aggregation),
        mask: lineage_core::Mask::Hashed,
        fieldwise: true,
        uncertain: false,
        span: Span::new(7, u32::MAX as usize),
        expression: "max(address.city)".into(),
        condition: Some("is_incremental()".into()),
    };
    let mention = Edge {
        to_column: None,
        role: Role::Mentioned,
        subtype: None,
        fieldwise: false,
        uncertain: true,
        ..direct.clone()
    };
    LineageRows {
        key_edges: vec![lineage_core::KeyEdge {
            key: "plan.tier".into(),
            edge: Edge { mask: Default::default(), fieldwise: false, ..direct.clone() },
        }],
        filter_values: vec![lineage_core::FilterValue {
            column: direct.from,
            key: "plan".into(),
            value: "pro".into(),
            node: direct.to_node,
        }],
        nodes: vec![source, model],
        columns: vec![
            Column {
                name: "address".into(),
                data_type: Some("STRUCT<city STRING>".into()),
                description: Some("Where\nthey live".into()),
                tags: ["pii".into()].into(),
                array_depth: 2,
                ..Column::default()
            },
            Column {
                name: "city".into(),
                is_scalar: true,
                parent: Some(ColumnId(0)),
                ..Column::default()
            },
            Column { node: child, name: "city".into(), inferred: true, ..Column::default() },
        ],
        edges: vec![direct, mention],
        dependencies: vec![
            Dependency {
                is_declared: true,
                parent,
                child,
                role: Some(Role::Direct),
                takes_rows: true,
            },
            Dependency { is_declared: true, parent: child, child, role: None, takes_rows: false },
        ],
        kept_columns: vec![
            KeptColumn { node: parent, column: None, reason: KeepReason::KeepList },
            KeptColumn { node: child, column: Some(ColumnId(0)), reason: KeepReason::Position },
        ],
        breakages: vec![Breakage {
            node: child,
            project: "shop".into(),
            file: "b.view.lkml".into(),
            line: 4,
            view: Some("b".into()),
            field: Some("city".into()),
            part: None,
            cause: BreakageCause::MissingColumn,
            reason: "it is gone".into(),
            suggestion: Some("town".into()),
        }],
        declarations: vec![Declaration {
            node: child,
            column: Some(ColumnId(2)),
            name: "city".into(),
            file: "b.view.lkml".into(),
            line: 3,
        }],
        visits: vec![Visit {
            node: child,
            column: None,
            last: Some(Time(2)),
            since: Time(1),
            until: Time(3),
        }],
    }
}

pub fn project(name: &str) -> Project {
    let mut code = Code::from_file("b.sql", format!("select '{name}'"));
    code.bindings =
        [Binding { name: TableName::new(["a"]), node: "a".into(), inlined: true }].into();
    Project {
        name: name.into(),
        kind: ProjectKind::Dbt,
        dialect: Dialect::DuckDb,
        inputs: vec![InputFile {
            path: "manifest.json".into(),
            bytes: 12,
            modified: 34,
            hash: None,
        }],
        is_partial: false,
        templates: None,
        definitions: vec![Definition {
            logic: Logic::Sql(code),
            catalog: Some([DeclaredColumn::default()].into()),
            ..Definition::default()
        }],
    }
}

/// A store whose folder, and that folder's parent, do not exist yet.
pub fn new_store() -> (TempDir, Store) {
    let scratch = TempDir::new().unwrap();
    let store = Store::new(scratch.path().join("some where/store"));
    (scratch, store)
}

pub fn publish(store: &Store) -> Snapshot {
    store.writer().unwrap().publish(&lineage(), &[project("shop")]).unwrap()
}

/// Every file under a folder, with its content.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.append(&mut files(&path));
        } else {
            found.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    found
}

pub fn table_files(store: &Store, table: &str) -> Vec<PathBuf> {
    let is_of_table =
        |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().starts_with(table);
    files(&store.dir().join("data")).into_keys().filter(is_of_table).collect()
}

/// Changes a commit as another program would, with a checksum that matches.
pub fn edit_commit(store: &Store, id: u64, edit: impl FnOnce(&mut serde_json::Value)) {
    let path = store.dir().join(format!("commits/{id:06}.json"));
    let mut commit: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    commit.as_object_mut().unwrap().remove("checksum");
    edit(&mut commit);
    let json = serde_json::to_string_pretty(&commit).unwrap();
    let body = json.strip_suffix("\n}").unwrap();
    let checksum = xxhash_rust::xxh3::xxh3_64(body.as_bytes());
    fs::write(path, format!("{body},\n  \"checksum\": \"{checksum:016x}\"\n}}\n")).unwrap();
}

//! Any text either parses and resolves, or gives an error that points into it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lineage_core::{Definition, Dialect, Logic, NodeInfo, Project, ProjectKind};

fuzz_target!(|text: &str| {
    if let Err(error) = lineage_looker::parse(text, 0) {
        assert!(text.get(error.span.start as usize..error.span.end as usize).is_some());
    }
    let model = Definition {
        info: NodeInfo { id: "m.model.lkml".into(), ..NodeInfo::default() },
        logic: Logic::Document(text.into()),
        ..Definition::default()
    };
    let projects = [Project {
        name: "lookml:p".into(),
        kind: ProjectKind::LookMl,
        dialect: Dialect::BigQuery,
        inputs: Vec::new(),
        is_partial: false,
        definitions: vec![model],
    }];
    lineage_looker::resolve(&projects);
});

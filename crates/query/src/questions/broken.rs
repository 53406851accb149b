use std::path::Path;

use clap::Args;
use lineage_core::Breakage;
use lineage_report::broken::BrokenReport;

use crate::{Error, Question, Reply, Selection, Session};

#[derive(Args, Default)]
#[command(after_help = "\
Exits 1 if anything is broken.

Examples:
  lineage broken
  lineage broken -m accounts+                   Only what is built on this model
  lineage broken --format github                As annotations on a pull request")]
pub struct Broken {
    #[command(flatten)]
    pub selection: Selection,
}

impl Question for Broken {
    type Report = BrokenReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let lineage = session.lineage();
        if !lineage.nodes().any(|node| node.info.kind.is_bi()) {
            reply.status.warnings.push(
                "the store has no BI content, so nothing was checked; run `lineage ingest PATH` on \
                 the files of Looker, Tableau, Power BI, Metabase or Superset.".into()
            );
        }
        let selected = session.graph().select(&self.selection.select, &self.selection.exclude)?;
        let found = &lineage_analysis::broken::Broken::among(lineage, |node| {
            selected.binary_search(&node).is_ok()
        });
        reply.status.has_findings = !found.broken.is_empty();
        let path_of = &|breakage: &Breakage| {
            let project = session.snapshot.projects().iter().find(|it| it.name == breakage.project);
            let root =
                project.and_then(|it| it.inputs.first()).map_or(Path::new(""), |it| &it.path);
            let within = session.options.bases.iter().find_map(|base| root.strip_prefix(base).ok());
            within.unwrap_or(Path::new("")).join(&breakage.file).to_string_lossy().into_owned()
        };
        reply.send(&BrokenReport { lineage, found, path_of })
    }
}

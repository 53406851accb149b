use clap::Args;
use lineage_analysis::tags::{Form, Inheritance, column_tags};
use lineage_core::{did_you_mean, nearest, text};
use lineage_graph::QueryError;
use lineage_report::tags::TagsReport;

use crate::{Error, Question, Reply, Selection, Session};

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage tags pii
  lineage tags pii -m tag:finance --fail-on-untagged --allow-masked")]
pub struct Tags {
    /// A tag that some columns have in dbt or LookML
    #[arg(required = true, value_name = "TAG")]
    pub tag: String,
    #[command(flatten)]
    pub selection: Selection,
    /// Exit 1 if its values reach, or may reach, a model's column that lacks the tag
    #[arg(long)]
    pub fail_on_untagged: bool,
    /// With --fail-on-untagged, allow values that were hashed or aggregated on the way
    #[arg(long, requires = "fail_on_untagged")]
    pub allow_masked: bool,
}

impl Question for Tags {
    type Report = TagsReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let (lineage, known) = (session.lineage(), column_tags(session.lineage()));
        // A misspelt tag must not pass a check.
        if !known.iter().any(|it| text::eq_ignore_case(it, &self.tag)) {
            return Err(self.unknown(&known).into());
        }
        let found = &Inheritance::new(session.graph(), &self.tag);
        let nodes = session.graph().select(&self.selection.select, &self.selection.exclude)?;
        let selected = found.places.keys().filter(|it| nodes.binary_search(&it.node).is_ok());
        let places = &Vec::from_iter(selected.copied());
        let passes = |it| self.allow_masked && found.places[it].form > Form::Unknown;
        let is_untagged = |it| !passes(it) && found.is_untagged(lineage, *it);
        reply.status.has_findings = self.fail_on_untagged && places.iter().any(is_untagged);
        reply.send(&TagsReport { lineage, found, places })
    }
}

impl Tags {
    fn unknown(&self, known: &[&str]) -> QueryError {
        let hint = match did_you_mean(&self.tag, known.iter().copied()) {
            _ if known.is_empty() => {
                "; give a column `tags` in dbt's YAML, and ingest again".into()
            }
            none if none.is_empty() => {
                format!("; there are `{}`", known[..known.len().min(12)].join("`, `"))
            }
            hint => hint,
        };
        let near = nearest(&self.tag, known.iter().copied()).into_iter().map(Into::into).collect();
        QueryError::NoMatch { sought: "column's tag", value: self.tag.clone(), hint, near }
    }
}

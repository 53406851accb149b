use clap::Args;
use lineage_report::search::SearchReport;

use crate::{Error, MOST_ITEMS, Question, Reply, Session};

#[derive(Args)]
#[command(after_help = "\
Filters: kind:, tag:, owner:, in:MODEL, package:, project:, and is: with unused, unknown,
star_only, read, broken, resolved, partial, opaque or documented. `a,b` means a or b. `-` before a
filter negates it, within a quoted search.

Examples:
  lineage search account balance
  lineage search email tag:pii
  lineage search 'is:unused kind:column -owner:risk'")]
pub struct Search {
    /// Words of a name, a description, a tag or an owner, and filters such as `kind:model`
    #[arg(id = "q", value_name = "WORDS")]
    pub words: Vec<String>,
    /// How many results to show
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=MOST_ITEMS as i64))]
    pub limit: u32,
    /// How many results to skip
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub offset: u32,
}

impl Question for Search {
    type Report = SearchReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let offset = self.offset as usize;
        let mut found = session.index()?.search(
            session.lineage(),
            &self.words.join(" "),
            offset + self.limit as usize,
        )?;
        found.hits.drain(..offset.min(found.hits.len()));
        if found.needs_logs && session.snapshot.usage_days().is_empty() {
            found.notes.push(
                "The store has no audit logs, so what is read or unused is not known.".into(),
            );
        }
        reply.send(&SearchReport { lineage: session.lineage(), found: &found })
    }
}

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lineage_change::diff::{Category, Request, Stored, diff};
use lineage_change::{Input, Side};
use lineage_report::diff::Report;
use lineage_store::Store;

use crate::Format::{self, *};
use crate::{Error, Opened, Question, Reads, Reply};

/// Of two snapshots. The command takes folders too.
#[derive(Args)]
pub struct Diff {
    /// A snapshot: its number, a date, or `latest`
    #[arg(long, value_name = "SNAPSHOT|DATE")]
    pub before: String,
    /// Likewise [default: the one that is served]
    #[arg(long, value_name = "SNAPSHOT|DATE")]
    pub after: Option<String>,
    #[command(flatten)]
    pub options: DiffOptions,
}

#[derive(Args)]
pub struct DiffOptions {
    /// Exit 1 on these categories. `breaking` includes `removed`, `renamed` and anything left broken
    #[arg(long, value_name = "CATEGORY", value_delimiter = ',', value_parser = category())]
    pub fail_on: Vec<Category>,
    /// Do not backfill the changes to these models or, with no selector, to any
    #[arg(long, value_name = "SELECTOR", num_args = 0..)]
    pub forward_only: Option<Vec<String>>,
    #[command(flatten)]
    pub reads: Reads,
}

fn category() -> impl TypedValueParser<Value = Category> {
    let named = |word: String| {
        Category::ALL.into_iter().find(|it| it.as_str() == word).ok_or("no such category")
    };
    PossibleValuesParser::new(Category::ALL.map(Category::as_str)).try_map(named)
}

impl Question for Diff {
    const NAME: &'static str = "`diff`";
    const FORMATS: &'static [Format] = &[Text, Json, Markdown, Html];

    fn answer(self, opened: &Opened, reply: &mut Reply) -> Result<(), Error> {
        // The newest on disk may be newer than the one that the rest of the answer is from.
        let side = |moment: Option<String>| {
            let chosen = moment.filter(|it| it != "latest");
            snapshot_side(&opened.store, &chosen.unwrap_or(opened.snapshot.id().to_string()))
        };
        let sides = Side::pair(side(Some(self.before))?, side(self.after)?)?;
        self.options.compare(&sides, Some(opened), reply)
    }
}

impl DiffOptions {
    /// `opened` is production, with its Looker projects and its logs.
    pub fn compare(
        self,
        sides: &[Side; 2],
        opened: Option<&Opened>,
        reply: &mut Reply,
    ) -> Result<(), Error> {
        let forward_only = self.forward_only.as_deref();
        let diff = &with_stored(opened, self.reads, |stored| {
            diff(sides, &Request { forward_only, stored })
        })??;
        reply.asides.has_findings = diff.fails_on(&self.fail_on);
        let stored = opened
            .map(|it| if diff.has_earlier_readers { &sides[0].lineage } else { it.lineage() });
        let report = Report { diff, stored };
        Ok(match reply.format {
            Json => report.json(reply.out),
            Markdown => report.markdown(reply.out),
            Html => report.html(reply.out),
            _ => report.text(reply.out),
        }?)
    }
}

pub fn snapshot_side(store: &Store, moment: &str) -> Result<Input, Error> {
    let snapshot = store.at(moment)?;
    let name = format!("snapshot {}", snapshot.id());
    Ok(Input { name, projects: snapshot.whole_projects()?, is_snapshot: true })
}

/// Lends the store's graph and logs, if there is a store.
pub fn with_stored<T>(
    opened: Option<&Opened>,
    reads: Reads,
    run: impl FnOnce(Option<Stored>) -> T,
) -> Result<T, Error> {
    let Some(opened) = opened else { return Ok(run(None)) };
    let (compiler, logs, query) = (&opened.compiler(), &opened.logs()?, &opened.log_query(reads));
    Ok(run(Some(Stored { compiler, logs, query })))
}

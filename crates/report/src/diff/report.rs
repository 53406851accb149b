//! A diff for people. Text, Markdown and the page are the same tables.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use itertools::Itertools;
use lineage_change::diff::{Category, Diff, NodeChange};
use lineage_core::{Lineage, NodeKind};
use maud::html;

use super::changes::{names, rows};
use crate::document::{self, Comment, Section, code};
use crate::escape::{markdown, printable, shortened};
use crate::location::place;
use crate::readers::ReadersReport;
use crate::style::{CAUTION, FAINT, PLAIN, STRONG, line, lines};
use crate::wording::{capitalised, dbt_commands, listed, number, only_if, spoken, traits};
use crate::{bi, counted, page};

const MOST_ROWS_IN_MARKDOWN: usize = 30;
/// Beyond this many, nodes that have changed in the same way are only counted, except on a page.
const MOST_ALIKE: usize = 10;

pub struct DiffReport<'a> {
    pub diff: &'a Diff,
    /// The graph that the readers are of.
    pub stored: Option<&'a Lineage>,
}

/// A node's label, with its kind unless that goes without saying.
fn name(label: &str, kind: NodeKind) -> String {
    match kind == NodeKind::Model
        || (kind.is_bi() && kind != NodeKind::BiFile)
        || label.starts_with(kind.into_str())
    {
        true => code(label),
        false => format!("{} ({})", code(&shortened(label, 60)), spoken(kind.into_str())),
    }
}

impl DiffReport<'_> {
    pub(super) fn readers(&self) -> Option<ReadersReport<'_>> {
        Some(ReadersReport { lineage: self.stored?, readers: self.diff.readers.as_ref() })
    }

    pub(super) fn verdict(&self) -> String {
        let Diff { changes, rebuild, state_modified, breaks, .. } = self.diff;
        let counts = changes
            .chunk_by(|a, b| a.category == b.category)
            .map(|it| format!("{} {}", number(it.len() as u64), it[0].category));
        let changed = match changes.len() {
            0 => "No model has changed".into(),
            count => format!("{}: {}", counted(count, "change"), listed(&Vec::from_iter(counts))),
        };
        let readers = self.diff.broken_readers().len();
        let broken = [
            (!breaks.is_empty()).then(|| self.broken_kinds()),
            (readers > 0).then(|| format!("the queries of {}", counted(readers, "reader"))),
        ];
        let broken = match broken.into_iter().flatten().join(", and ") {
            all if all.is_empty() => only_if(
                changes.iter().any(|it| it.category <= Category::Renamed),
                "Nothing is known to fail. ",
            ),
            all => format!("This breaks {all}. "),
        };
        let own =
            if rebuild.is_empty() { "nothing".into() } else { counted(rebuild.len(), "model") };
        let by_state = number(*state_modified as u64);
        format!("{broken}{changed}. Rebuild {own}; `state:modified+` would run {by_state}.")
    }

    /// "2 models and 1 dashboard". A dataset counts by its fields.
    fn broken_kinds(&self) -> String {
        let mut counts = BTreeMap::<_, BTreeSet<_>>::new();
        for it in &self.diff.breaks {
            let field = (it.kind == NodeKind::Dataset).then_some(&it.reason);
            let noun = bi::counted_noun(it.tool, it.kind, true);
            counts.entry((it.kind, noun)).or_default().insert((&it.id, field));
        }
        listed(&Vec::from_iter(counts.iter().map(|((_, noun), it)| counted(it.len(), noun))))
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let affects_readers =
            self.diff.changes.iter().any(|it| it.category <= Category::ForwardOnly);
        let no_store = || {
            vec!["Readers are unknown: there is no store. Ingest production's project and audit logs into one.".into()]
        };
        let of_readers =
            affects_readers.then(|| self.readers().map_or_else(no_store, |it| it.notes()));
        [self.diff.notes.clone(), of_readers.unwrap_or_default()].concat()
    }

    /// What fails comes first, then what changes data, and the rest is folded.
    fn sections(&self, lists_all: bool) -> Vec<Section> {
        let Diff { changes, breaks, reached, rebuild, history, .. } = self.diff;
        let (grave, others): (Vec<_>, Vec<_>) =
            changes.iter().partition(|it| it.category <= Category::ForwardOnly);
        let (mut following, mut grave): (Vec<_>, Vec<_>) =
            grave.into_iter().partition(|it| it.only_follows());
        // What a failing query would give is of no interest.
        let failing = BTreeSet::from_iter(breaks.iter().map(|it| &it.id));
        following.retain(|it| !failing.contains(&it.info.id));
        grave.sort_by_key(|it| (it.category != Category::Removed, it.info.kind != NodeKind::Model));
        let changes = |title, all: Vec<&NodeChange>| {
            let rows = rows(
                all,
                |it| name(&it.info.label, it.info.kind),
                if lists_all { usize::MAX } else { MOST_ALIKE },
            );
            Section::new(title, &["Name", "Category", "What"], rows)
        };
        let breaks = breaks.iter().map(|it| {
            let place = it.location.as_ref().map(|at| code(&place(at, &|it| it.file.clone())));
            let why = format!("{}\n{}", printable(&it.reason), place.unwrap_or_default());
            vec![name(&it.label, it.kind), why]
        });
        let reached = reached.iter().map(|it| {
            let traits = if it.node.info.kind == NodeKind::Test {
                "unit test".into()
            } else {
                traits(&it.node)
            };
            vec![
                format!(
                    "{}{}",
                    code(&it.node.info.label),
                    only_if(!traits.is_empty(), format!(" ({traits})"))
                ),
                capitalised(&printable(&it.reason)),
            ]
        });
        let history =
            history.iter().filter(|it| it.changes_rows || !it.columns.is_empty()).map(|it| {
                let old = if it.changes_rows { "Its rows".into() } else { names(&it.columns) };
                vec![code(&it.label), old]
            });
        let rebuild =
            rebuild.iter().map(|it| vec![code(&it.label), capitalised(&printable(&it.reason))]);
        let (readers, break_readers) =
            (|| self.readers().map(|it| it.section()), !self.diff.broken_readers().is_empty());
        let has_more = !grave.is_empty() || !self.diff.breaks.is_empty();
        let sections = [
            Some(Section::new("What will fail", &["Name", "Why"], breaks)),
            readers().filter(|_| break_readers),
            Some(changes("What changes existing data", grave)),
            Some(Section::new("What gets different data", &["Name", "Why"], reached)),
            Some(if has_more {
                changes("Models that change with their parents", following).folded()
            } else {
                changes("What changes existing data", following)
            }),
            readers().filter(|_| !break_readers).map(Section::folded),
            Some(if has_more {
                changes("Other changes", others).folded()
            } else {
                changes("Changes", others)
            }),
            Some(
                Section::new("History that is not backfilled", &["Model", "Columns"], history)
                    .folded(),
            ),
            Some(Section::new("Rebuild", &["Model", "Why"], rebuild).folded()),
        ];
        sections.into_iter().flatten().collect()
    }

    /// Each list of dbt commands, after what it is for.
    fn commands(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        let Diff { selectors, restate, rebuild, history, .. } = self.diff;
        let lists =
            [("To rebuild", selectors, rebuild), ("To restate the history", restate, history)];
        lists.into_iter().filter(|(_, selectors, _)| !selectors.is_empty()).map(
            |(purpose, selectors, tables)| match names(
                tables.iter().filter(|it| it.needs_full_refresh).map(|it| &it.label),
            ) {
                none if none.is_empty() => (format!("{purpose}:"), dbt_commands(selectors, "")),
                some => (
                    format!("{purpose}, with a full refresh for {some}:"),
                    dbt_commands(selectors, "--full-refresh "),
                ),
            },
        )
    }

    pub(super) fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        line(out, "", STRONG, self.verdict().replace('`', ""))?;
        lines(out, "", CAUTION, self.notes())?;
        self.sections(false).iter().try_for_each(|it| it.text(out))?;
        self.commands().try_for_each(|(purpose, commands)| {
            line(out, "\n", FAINT, purpose.replace('`', ""))?;
            lines(out, "  ", PLAIN, commands)
        })
    }

    pub(super) fn markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        let (verdict, notes, sections) = (self.verdict(), self.notes(), self.sections(false));
        let commands = self
            .commands()
            .map(|(purpose, it)| format!("\n{}\n{}", markdown(&purpose), document::shell(&it)));
        let comment = Comment { verdict, notes, sections, ending: commands.collect() };
        comment.write(out, MOST_ROWS_IN_MARKDOWN, |_| String::new())
    }

    pub(super) fn html(&self, out: &mut dyn Write) -> io::Result<()> {
        let content = html! {
            @for section in self.sections(true) { (section) }
            @for (purpose, commands) in self.commands() {
                p { (page::with_code(&purpose)) br; code { (page::with_breaks(commands)) } }
            }
        };
        let verdict = self.verdict().replace('`', "");
        page::write(out, "What this change does", &verdict, &self.notes(), content)
    }
}

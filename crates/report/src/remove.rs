//! A removal's edits, as a unified diff and for programs.

use std::io::{self, Write};

use lineage_change::remove::Removal;
use lineage_core::{Lineage, ManualReason};
use lineage_edit::Location;
use lineage_graph::Place;
use serde::Serialize;

use crate::json::Reference;
use crate::location::{PathOf, place};
use crate::patch::{self, WireEdit};
use crate::style::{CAUTION, PLAIN, STRONG};
use crate::wording::{capitalised, only_if, place_name};
use crate::{Format, Report, Writer, counted, printable};

pub struct RemovalReport<'a> {
    pub lineage: &'a Lineage,
    pub removal: &'a Removal,
    pub path_of: PathOf<'a>,
    pub is_written: bool,
}

impl Report for RemovalReport<'_> {
    const NAME: &'static str = "`remove`";

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![
            (Format::Text, |it, out| it.patch(out, true)),
            (Format::Diff, |it, out| it.patch(out, false)),
            (Format::Sql, Self::script),
            (Format::Json, Self::write_json),
        ]
    }

    fn json(&self) -> impl Serialize {
        let Self { lineage, removal, path_of, is_written } = *self;
        let manual = removal.manual.iter().map(|(place, it)| WireManual {
            place: Reference::new(lineage, *place),
            kind: it.kind,
            file: it.location.as_ref().map(|it| &*it.file),
            path: it.location.as_ref().map(path_of),
            line: it.location.as_ref().and_then(Location::line),
            reason: &it.reason,
        });
        let statements = removal.statements.iter().map(|it| WireStatement {
            place: Reference::new(lineage, it.place),
            summary: &it.summary,
            sql: (!it.sql.is_empty()).then(|| it.sql.join("\n")),
            loses_data: it.loses_data,
        });
        WireRemoval {
            removed: Reference::all(lineage, &removal.removed),
            tests: removal.tests.iter().map(|&it| &*lineage.node(it).info.id).collect(),
            wider_tests: removal.wider_tests.iter().map(|&it| &*lineage.node(it).info.id).collect(),
            edits: patch::edits(&removal.files, path_of),
            manual: manual.collect(),
            statements: statements.collect(),
            written: is_written,
            diff: patch::diff(&removal.files, path_of),
            notes: &removal.notes,
        }
    }
}

impl RemovalReport<'_> {
    /// Such as "2 models and 5 columns". The columns of a model among them are not counted.
    fn count(&self, places: impl Iterator<Item = Place>, tests: usize) -> String {
        let (mut counts, mut whole) = ([0, 0, 0, tests], None);
        for Place { node, column } in places {
            match column {
                _ if self.lineage.node(node).info.kind.is_bi() => counts[2] += 1,
                None => (counts[0], whole) = (counts[0] + 1, Some(node)),
                Some(_) => counts[1] += usize::from(whole != Some(node)),
            }
        }
        let parts = counts
            .into_iter()
            .zip(["model", "column", "BI item", "test"])
            .filter(|(count, _)| *count > 0);
        let mut parts = Vec::from_iter(parts.map(|(count, noun)| counted(count, noun)));
        let last = parts.pop().unwrap_or("nothing".into());
        if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
    }

    pub fn summary(&self) -> String {
        let Removal { removed, tests, files, manual, .. } = self.removal;
        let verb = if self.is_written { "Removed" } else { "The patch removes" };
        let within = only_if(!files.is_empty(), format!(", in {}", counted(files.len(), "file")));
        let left = only_if(
            !manual.is_empty(),
            format!(" Left to you: {}.", self.count(manual.iter().map(|it| it.0), 0)),
        );
        format!("{verb} {}{within}.{left}", self.count(removed.iter().copied(), tests.len()))
    }

    /// The diff is followed by comments, which a patch may have.
    fn patch(&self, out: &mut dyn Write, has_colour: bool) -> io::Result<()> {
        let Removal { files, manual, statements, wider_tests, .. } = self.removal;
        patch::write(out, has_colour, files, self.path_of)?;
        let mut comment = |style, text: &str| {
            patch::line(out, has_colour, style, &printable(&format!("# {text}")))
        };
        if !manual.is_empty() {
            comment(STRONG, "Manual: the patch does not remove these.")?;
        }
        for own in manual.chunk_by(|a, b| a.0.node == b.0.node) {
            // A model that is left stands for its columns.
            for (left, why) in if own[0].0.column.is_none() { &own[..1] } else { own } {
                let at = why
                    .location
                    .as_ref()
                    .map(|it| format!("  {}", place(it, self.path_of)))
                    .unwrap_or_default();
                comment(
                    CAUTION,
                    &format!("  {}{at}  ({})", place_name(self.lineage, *left), why.kind),
                )?;
                comment(PLAIN, &format!("    {}", capitalised(&why.reason)))?;
            }
        }
        if !wider_tests.is_empty() {
            comment(STRONG, "Tests: these are removed, though they also check columns that stay.")?;
        }
        for info in wider_tests.iter().map(|&it| &self.lineage.node(it).info) {
            comment(
                CAUTION,
                &format!("  {}  {}", info.label, info.file.as_deref().unwrap_or_default()),
            )?;
        }
        if !statements.is_empty() {
            comment(
                STRONG,
                "Statements: dbt leaves these behind in the warehouse. `--format sql` prints them alone.",
            )?;
        }
        self.statement_lines().try_for_each(|it| comment(PLAIN, &format!("  {it}")))
    }

    fn script(&self, out: &mut dyn Write) -> io::Result<()> {
        self.statement_lines().try_for_each(|it| writeln!(out, "{it}"))
    }

    fn statement_lines(&self) -> impl Iterator<Item = String> {
        self.removal.statements.iter().flat_map(|it| match it.sql.is_empty() {
            true => vec![format!("-- Withheld, as it loses data: {}", printable(&it.summary))],
            false => it.sql.clone(),
        })
    }
}

#[derive(Serialize)]
struct WireRemoval<'a> {
    removed: Vec<Reference<'a>>,
    tests: Vec<&'a str>,
    wider_tests: Vec<&'a str>,
    edits: Vec<WireEdit<'a>>,
    manual: Vec<WireManual<'a>>,
    statements: Vec<WireStatement<'a>>,
    written: bool,
    diff: String,
    notes: &'a [String],
}

#[derive(Serialize)]
struct WireManual<'a> {
    #[serde(flatten)]
    place: Reference<'a>,
    kind: ManualReason,
    file: Option<&'a str>,
    path: Option<String>,
    line: Option<u32>,
    reason: &'a str,
}

#[derive(Serialize)]
struct WireStatement<'a> {
    #[serde(flatten)]
    place: Reference<'a>,
    summary: &'a str,
    sql: Option<String>,
    loses_data: bool,
}

//! What a search found.

use std::io::{self, Write};

use lineage_core::{Lineage, text};
use lineage_search::{Found, Hit};
use schemars::JsonSchema;
use serde::Serialize;

use crate::json::{self, Reference};
use crate::style::{CAUTION, FAINT, PLAIN, STRONG, line, lines};
use crate::wording::{first_few, key_name, number, only_if};
use crate::{Format, Report, Writer, table};

/// Descriptions are cut to this many characters.
const LONGEST_DESCRIPTION: usize = 160;
const LONGEST_IN_TEXT: usize = 48;

pub struct SearchReport<'a> {
    pub lineage: &'a Lineage,
    pub found: &'a Found,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Search")]
struct WireSearch<'a> {
    /// Best first.
    hits: Vec<WireHit<'a>>,
    has_more: bool,
    notes: &'a [String],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Hit")]
struct WireHit<'a> {
    #[serde(flatten)]
    place: Reference<'a>,
    /// A key inside that column, and a value that models compare the column or that key with.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a str>,
    /// Of the node.
    kind: &'static str,
    /// What people call the node, such as `sheet` for a Tableau `look`.
    noun: &'static str,
    name: &'a str,
    label: &'a str,
    #[serde(rename = "type")]
    data_type: Option<&'a str>,
    /// Its start, on one line.
    description: Option<String>,
    #[serde(rename = "match")]
    matched: &'static str,
    reads: u64,
    /// `unused`, `unknown` or `star_only`.
    state: Option<&'static str>,
    broken: bool,
}

fn wire<'a>(lineage: &'a Lineage, hit: &'a Hit, longest: usize) -> WireHit<'a> {
    let (info, column) =
        (&lineage.node(hit.place.node).info, hit.place.column.map(|it| lineage.column(it)));
    let description = column.map_or(info.description.as_deref(), |it| it.description.as_deref());
    let users = hit.detail.as_ref().map(|it| {
        format!(
            "{} by {}",
            if it.value.is_some() { "Filtered on" } else { "Read" },
            first_few(&it.named_by, 3)
        )
    });
    let description = users.as_deref().or(description);
    WireHit {
        place: Reference::new(lineage, hit.place),
        key: hit.detail.as_ref().map(|it| &*it.key).filter(|it| !it.is_empty()),
        value: hit.detail.as_ref().and_then(|it| it.value.as_deref()),
        kind: info.kind.into_str(),
        noun: crate::bi::noun(lineage.node(hit.place.node), false),
        name: &info.name,
        label: &info.label,
        data_type: column.and_then(|it| it.data_type.as_deref()),
        description: description.as_ref().map(|it| text::squeezed(it.split_whitespace(), longest)),
        matched: hit.matched.into_str(),
        reads: hit.usage.reads,
        state: hit.usage.state.map(<&str>::from),
        broken: lineage.is_broken(hit.place.node, hit.place.column),
    }
}

impl Report for SearchReport<'_> {
    const NAME: &'static str = "`search`";
    const SCHEMAS: &'static [json::Describe] = &[json::describe::<WireSearch>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Text, text), (Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        let Self { lineage, found } = *self;
        let hits = found.hits.iter().map(|it| wire(lineage, it, LONGEST_DESCRIPTION)).collect();
        WireSearch { hits, has_more: found.has_more, notes: &found.notes }
    }
}

fn text(&SearchReport { lineage, found }: &SearchReport, out: &mut dyn Write) -> io::Result<()> {
    let row = |hit: &Hit| {
        let shown = wire(lineage, hit, LONGEST_IN_TEXT);
        let node_kind = lineage.node(hit.place.node).info.kind;
        let kind = match hit.place.column {
            Some(_) if shown.value.is_some() => "value",
            Some(_) if shown.key.is_some() => "key",
            Some(_) if node_kind.is_bi() => "field",
            Some(_) => "column",
            None => shown.noun,
        };
        // A chart or a dashboard from an API is labelled by its number, so its title is shown.
        let has_title = hit.place.column.is_none() && node_kind.is_chart_or_dashboard();
        let title = (has_title && !shown.label.ends_with(shown.name)).then(|| shown.name.into());
        let states =
            Vec::from_iter(shown.broken.then_some("broken").into_iter().chain(shown.state));
        vec![
            (
                STRONG,
                key_name(lineage, hit.place, shown.key)
                    + &shown.value.map(|it| format!(" = '{it}'")).unwrap_or_default(),
            ),
            (FAINT, kind.into()),
            (PLAIN, only_if(shown.reads > 0, number(shown.reads))),
            (CAUTION, states.join(", ")),
            (FAINT, title.or(shown.description).unwrap_or_default()),
        ]
    };
    if found.hits.is_empty() {
        writeln!(out, "Nothing matches.")?;
    } else {
        let rows: Vec<_> = found.hits.iter().map(row).collect();
        table::text(out, &["Name", "Kind", ">Reads", "State", "Description"], &rows)?;
    }
    if found.has_more {
        let hint = "There are more. Add a word or a filter such as kind:model, or raise --limit.";
        line(out, "", FAINT, hint)?;
    }
    lines(out, "", CAUTION, &found.notes)
}

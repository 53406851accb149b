//! What every format of the stale report says about one finding.

use lineage_analysis::Window;
use lineage_analysis::cost::BuildCosts;
use lineage_analysis::stale::Finding;
use lineage_core::{Declaration, Lineage, NodeId, NodeKind};

use crate::bi;
use crate::doubts::{cause, sighting};
use crate::wording::{bytes, capitalised, first_few, only_if, place_name, spoken};
use crate::{cost, counted, coverage};

pub(super) const BLOCKERS: &str = "What stands in the way";
pub(super) const KEEP_ONE: &str = "the table's rows are in use, so keep one of its columns";

/// A field that stands for several columns, such as the timeframes of a date, goes by its own name.
pub(super) fn column_name(lineage: &Lineage, finding: &Finding) -> Option<String> {
    let column = finding.place.column?;
    Some(finding.declaration.map_or_else(|| lineage.column_path(column), |it| it.name.clone()))
}

/// The evidence for a finding, as a sentence. There is no window if no logs were looked at.
pub(super) fn reason(lineage: &Lineage, window: Option<Window>, finding: &Finding) -> String {
    let doubt = match (&finding.doubt, window) {
        (Some(doubt), _) => doubt,
        (None, Some(window)) => return why_unused(lineage, window, finding),
        (None, None) => return why_unread(lineage, finding),
    };
    let cause = capitalised(&cause(lineage, window.unwrap_or_default(), &doubt.cause));
    match doubt.place {
        place if place == finding.place => format!("{cause}."),
        place if place.node == finding.place.node => {
            format!("It is unknown whether `{}` is in use. {cause}.", place_name(lineage, place))
        }
        place => {
            format!("It feeds `{}`, which may be in use. {cause}.", place_name(lineage, place))
        }
    }
}

fn why_unread(lineage: &Lineage, finding: &Finding) -> String {
    let reason = match finding.is_unreferenced {
        true => "Nothing in the projects or BI content needs it, but someone may query it.",
        false => "Nobody can query an ephemeral model, and nothing that is built needs it.",
    };
    let fed = finding.feeds.iter().map(|&it| format!("`{}`", place_name(lineage, it)));
    let feeds =
        only_if(!finding.feeds.is_empty(), format!(" It feeds only {}.", first_few(fed, 2)));
    let keep_one = only_if(finding.is_among_last, format!(" {}.", capitalised(KEEP_ONE)));
    format!("{reason}{feeds}{keep_one}")
}

fn why_unused(lineage: &Lineage, window: Window, finding: &Finding) -> String {
    let (kind, span) = (lineage.node(finding.place.node).info.kind, coverage::span(window));
    let no_dashboard = || format!("no dashboard or {} that is in use needs it", bi::chart(lineage));
    if kind.is_chart_or_dashboard() {
        return format!("Nobody opened it in {span}.");
    } else if kind.is_bi() {
        return format!("Nobody queried it in {span}, and {}.", no_dashboard());
    }
    let fed =
        Vec::from_iter(finding.feeds.iter().map(|&it| format!("`{}`", place_name(lineage, it))));
    let feeds = match fed.len() {
        0 if !finding.bi_dependents.is_empty() => no_dashboard(),
        0 => "nothing is built from it".into(),
        1 => format!("it feeds only {}, which is unused too", fed[0]),
        _ => format!("it feeds only {}, which are unused too", first_few(&fed, 2)),
    };
    let keep_one = finding.is_among_last.then(|| capitalised(KEEP_ONE));
    let remarks = ignored(lineage, finding).into_iter().chain(keep_one);
    let remarks: String = remarks.map(|it| format!(" {it}.")).collect();
    format!("No consumer read it in {span}, and {feeds}.{remarks}")
}

pub(super) fn ignored(lineage: &Lineage, finding: &Finding) -> Option<String> {
    let (place, read) = finding.ignored_read.as_ref()?;
    let what = if *place == finding.place {
        "It".into()
    } else {
        format!("`{}`", place_name(lineage, *place))
    };
    Some(format!("{what} was read {}, an ignored account", sighting(read)))
}

/// The tests, BI declarations and dead references that must go with it.
pub(super) fn to_remove(lineage: &Lineage, finding: &Finding) -> Vec<String> {
    let label = |node: NodeId| &lineage.node(node).info.label;
    let tests = finding.tests.iter().map(|&test| format!("the test `{}`", label(test)));
    let references = finding.dead_references.iter().map(|&(node, edge)| {
        match edge.filter(|it| !it.expression.is_empty()) {
            Some(edge) => format!("`{}` in `{}`", edge.expression.replace('`', ""), label(node)),
            None => format!("its reference in `{}`", label(node)),
        }
    });
    let declarations = finding.bi_dependents.iter().map(|it| {
        let name = declared_name(lineage, it).replace('`', "'");
        format!("the {} `{name}` ({})", declared_kind(lineage, it), declared_at(lineage, it))
    });
    tests.chain(declarations).chain(references).collect()
}

/// "table, 1.2 GB" or "source"
pub(super) fn kind(lineage: &Lineage, node: NodeId) -> String {
    let info = &lineage.node(node).info;
    let built_as = info.materialized.as_deref().filter(|_| info.kind == NodeKind::Model);
    let kind = spoken(built_as.unwrap_or(info.kind.into_str()));
    info.stored_bytes.map_or(kind.clone(), |size| format!("{kind}, {}", bytes(size)))
}

/// "models/a.sql:12"
pub(super) fn defined_at(lineage: &Lineage, finding: &Finding) -> Option<String> {
    let file = lineage.node(finding.place.node).info.file.as_ref()?;
    Some(finding.line.map_or(file.clone(), |line| format!("{file}:{line}")))
}

/// "12 builds cost 1.2 GB billed". It is left unsaid where no model's builds are known.
pub(super) fn builds(lineage: &Lineage, costs: &BuildCosts, node: NodeId) -> Option<String> {
    (lineage.node(node).info.has_builds() && !costs.is_empty()).then(|| match costs.of(node) {
        None => "no build seen, so its cost is unknown".into(),
        Some(built) => {
            let builds = counted(built.builds as usize, "build");
            match built.cost.is_unknown() {
                true => format!("{builds} of unknown cost"),
                false => format!("{builds} cost {}", cost::words(Some(built), &costs.prices)),
            }
        }
    })
}

pub(super) fn declared_kind(lineage: &Lineage, declared: &Declaration) -> &'static str {
    bi::noun(lineage.node(declared.node), declared.column.is_some())
}

/// The name that the BI tool's users know, such as `orders.total`.
pub(super) fn declared_name(lineage: &Lineage, declared: &Declaration) -> String {
    let name = &lineage.node(declared.node).info.name;
    declared.column.map_or(name.clone(), |_| format!("{name}.{}", declared.name))
}

/// A file and a line or, for what was made in the BI tool itself, its id.
pub(super) fn declared_at(lineage: &Lineage, declared: &Declaration) -> String {
    match bi::is_source_file(lineage.node(declared.node), &declared.file) {
        true => format!("{}:{}", declared.file, declared.line),
        false => lineage.node(declared.node).info.id.clone(),
    }
}

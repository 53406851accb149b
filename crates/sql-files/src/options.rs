//! The options of CREATE TABLE that need some of the table's columns.

use lineage_core::{Dialect, KeepReason, KeepSetting, Span};
use lineage_sql::lexemes;

/// `head` is the statement without its query. Each option lasts until the next of these.
pub(super) fn keep_settings(head: &str, dialect: Dialect) -> Vec<KeepSetting> {
    let (mut depth, mut starts, mut previous) = (0, Vec::new(), "");
    for token in lexemes(head, dialect) {
        let text = token.span.of(head);
        depth += i32::from(text == "(") - i32::from(text == ")");
        let is_by = text.eq_ignore_ascii_case("by");
        let reason = match &*if is_by { previous } else { text }.to_ascii_lowercase() {
            "partition" | "partitioned" if is_by => Some(KeepReason::PartitionKey),
            "cluster" | "clustered" | "order" if is_by => Some(KeepReason::ClusterKey),
            "sortkey" | "distkey" => Some(KeepReason::ClusterKey),
            "policy" | "filter" | "ttl" if previous != "." => Some(KeepReason::Setting),
            _ => None,
        };
        starts.extend(reason.filter(|_| depth == 0).map(|it| (it, token.span.end)));
        previous = text;
    }
    let ends = starts.iter().skip(1).map(|it| it.1).chain([head.len() as u32]);
    let setting = |(&(reason, start), end): (&(KeepReason, u32), u32)| {
        let text = Span { start, end }.of(head).trim_start();
        // A bracket holds the whole of a key, and other options may follow it.
        let key = text
            .strip_prefix('(')
            .and_then(|it| it.split_once(')'))
            .filter(|it| !it.0.contains('('));
        KeepSetting { reason, names: key.map_or(text, |it| it.0).trim().into() }
    };
    starts.iter().zip(ends).map(setting).collect()
}

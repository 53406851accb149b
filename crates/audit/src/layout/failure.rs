//! Whether a job failed, and whether that says its query was at fault.

use lineage_core::usage::Failure;

/// How statuses start.
const FAILED: [&str; 2] = ["fail", "error"];
const STOPPED: [&str; 7] = ["cancel", "abort", "time", "kill", "stop", "interrupt", "incident"];

/// Parts of the messages and codes that say a query never compiled, in lower case and with spaces
/// for underscores. Each must be too exact for an error in data, such as "invalid input syntax".
const REFUSED: [&str; 36] = [
    "syntax error",
    "parser error",
    "binder error",
    "compilation error",
    "mismatched input",
    "sqlstate: 42",
    "invalid identifier",
    "unrecognized name",
    "(unknown identifier)",
    "(unknown table)",
    "(unknown function)",
    "(unknown database)",
    "(not an aggregate)",
    "unresolved column",
    "unresolved routine",
    "cannot be resolved",
    "catalog not found",
    "schema not found",
    "table not found",
    "view not found",
    "column not found",
    "function not found",
    "not found: dataset",
    "not found: table",
    "not found inside",
    "must be qualified with a dataset",
    "no matching signature",
    "is ambiguous",
    "ambiguous name",
    "neither grouped nor aggregated",
    "must appear in the group by",
    "access denied",
    "permission denied",
    "not authorized",
    "insufficient permissions",
    "insufficient privileges",
];
/// What "does not exist" is said of in a query that never compiled. A file or a key is data.
const OBJECTS: [&str; 7] =
    ["column", "database", "function", "object", "relation", "schema", "table"];

/// `reason` is the error's message or code, if the log has one.
pub(super) fn failure(status: &str, reason: &str) -> Option<Failure> {
    let starts =
        |word: &&str| status.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    if STOPPED.iter().any(starts) {
        return Some(Failure::Interrupted);
    }
    FAILED.iter().any(starts).then(|| because(reason))
}

/// An error that we do not know may be one in the data, so its query counts as valid.
pub(super) fn because(reason: &str) -> Failure {
    let reason = reason.to_lowercase().replace('_', " ");
    // BigQuery's word covers a division by zero as well as a typing mistake.
    if matches!(reason.trim(), "" | "invalidquery") {
        return Failure::Unexplained;
    }
    let lacks_object = reason
        .split_once("does not exist")
        .is_some_and(|(subject, _)| subject.split(' ').any(|word| OBJECTS.contains(&word)));
    // Java's `FileNotFound` is about data, unlike BigQuery's code `notFound`.
    let code = reason.split(' ').next().unwrap_or_default();
    let is_refused = lacks_object
        || matches!(code, "notfound" | "accessdenied")
        || REFUSED.iter().any(|it| reason.contains(it));
    if is_refused { Failure::Refused } else { Failure::Interrupted }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_error_says_that_a_query_never_compiled() {
        for reason in [
            "SQL compilation error: error line 1 at position 7 invalid identifier 'A'",
            "invalidQuery Unrecognized name: a at [1:8]",
            "notFound",
            "TABLE_NOT_FOUND",
            "[TABLE_OR_VIEW_NOT_FOUND] The table or view `t` cannot be found.",
            "ERROR: relation \"t\" does not exist",
        ] {
            assert_eq!(because(reason), Failure::Refused, "{reason}");
        }
        for reason in [
            "invalid input syntax for type integer: \"a\"",
            "invalidQuery Failed to parse input string \"x\"",
            "[CANNOT_PARSE_TIMESTAMP] Text 'x' could not be parsed. SQLSTATE: 22007",
            "[MAP_KEY_DOES_NOT_EXIST] Key 3 does not exist.",
            "HIVE_FILE_NOT_FOUND",
            "java.io.FileNotFoundException",
            "something new",
        ] {
            assert_eq!(because(reason), Failure::Interrupted, "{reason}");
        }
    }
}

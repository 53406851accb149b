//! Whether a job failed, and whether that says its query was at fault.

use lineage_core::usage::Failure;

/// How statuses start.
const FAILED: [&str; 2] = ["fail", "error"];
const STOPPED: [&str; 7] = ["cancel", "abort", "time", "kill", "stop", "interrupt", "incident"];

/// Parts of error messages and codes, in lower case and with spaces for underscores.
const INTERRUPTED: [&str; 12] = [
    "cancel",
    "abort",
    "timeout",
    "timed out",
    "time limit",
    "deadline",
    "killed",
    "stopped",
    "exceeded",
    "exhausted",
    "memory",
    "quota",
];
const REFUSED: [&str; 14] = [
    "syntax",
    "parse",
    "compilation error",
    "invalid identifier",
    "invalidquery",
    "unrecognized name",
    "unresolved",
    "cannot be resolved",
    "not found",
    "notfound",
    "does not exist",
    "denied",
    "not authorized",
    "insufficient p",
];

/// `reason` is the error's message or code, if the log has one.
pub(super) fn failure(status: &str, reason: &str) -> Option<Failure> {
    let starts =
        |word: &&str| status.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    if STOPPED.iter().any(starts) {
        return Some(Failure::Interrupted);
    }
    FAILED.iter().any(starts).then(|| because(&format!("{status} {reason}")))
}

pub(super) fn because(reason: &str) -> Failure {
    let reason = reason.to_lowercase().replace('_', " ");
    let has_any = |parts: &[&str]| parts.iter().any(|it| reason.contains(it));
    if has_any(&INTERRUPTED) {
        Failure::Interrupted
    } else if has_any(&REFUSED) {
        Failure::Refused
    } else {
        Failure::Unexplained
    }
}

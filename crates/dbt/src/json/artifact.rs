//! What dbt's JSON files have in common, and reading one from disk.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use lineage_core::{InputFile, read_json};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{ArtifactKind, DbtError};

#[derive(Default, Deserialize)]
pub(crate) struct Metadata {
    pub dbt_schema_version: Option<String>,
    pub dbt_version: Option<String>,
    pub adapter_type: Option<String>,
    pub project_name: Option<String>,
    /// The MD5 of the project's name.
    pub project_id: Option<String>,
    #[serde(default)]
    pub generated_at: Value,
    #[serde(default)]
    pub invocation_id: Value,
}

pub(crate) trait Artifact: DeserializeOwned {
    const KIND: ArtifactKind;

    fn metadata(&self) -> &Metadata;

    /// Whether it has the marks of its kind, for when it names no schema.
    fn looks_right(&self) -> bool;

    /// It gives nothing if it has to be parsed in one pass.
    fn parse_in_parallel(_file: impl BufRead) -> Option<Self> {
        None
    }
}

pub(crate) fn load<A: Artifact>(path: &Path) -> Result<(A, InputFile), DbtError> {
    let expected = A::KIND;
    let unreadable = |cause: std::io::Error| match (cause.kind(), expected) {
        (ErrorKind::NotFound, ArtifactKind::Manifest) => DbtError::NoManifest { path: path.into() },
        _ => DbtError::Unreadable { path: path.into(), cause },
    };
    let wrong_kind = |found| DbtError::WrongKind { path: path.into(), expected, found };
    // Stamped first, so that a file which dbt rewrites meanwhile counts as changed.
    let stamp = InputFile::hashed(path).map_err(unreadable)?;
    // A file without a hash is a pipe, which cannot be read again, or is too long.
    let file = stamp.hash.and_then(|_| File::open(path).ok());
    let parsed = match file.and_then(|it| A::parse_in_parallel(BufReader::new(it))) {
        Some(artifact) => Ok(artifact),
        None => {
            let json = read_json(path).map_err(unreadable)?;
            serde_json::from_str(&json).or_else(|cause| match without_non_numbers(&json) {
                Some(mended) => serde_json::from_str(&mended),
                None => Err(cause),
            })
        }
    };
    let artifact: A = parsed.map_err(|cause| {
        if cause.is_eof() {
            return DbtError::Truncated { path: path.into(), expected };
        }
        match ArtifactKind::of(path) {
            Ok(found) if found != expected && cause.is_data() => wrong_kind(found),
            _ => DbtError::Malformed { path: path.into(), expected, cause },
        }
    })?;
    let found = match &artifact.metadata().dbt_schema_version {
        Some(schema) => ArtifactKind::from_schema(schema),
        None if artifact.looks_right() => expected,
        None => ArtifactKind::Other,
    };
    if found == expected { Ok((artifact, stamp)) } else { Err(wrong_kind(found)) }
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. None if there are none.
fn without_non_numbers(json: &str) -> Option<String> {
    let (mut mended, mut copied) = (String::new(), 0);
    let (mut in_string, mut is_escaped) = (false, false);
    for (at, byte) in json.bytes().enumerate() {
        if in_string || byte == b'"' {
            in_string ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
        } else if matches!(byte, b'N' | b'I' | b'-')
            && at >= copied
            && let Some(word) =
                ["NaN", "Infinity", "-Infinity"].iter().find(|word| json[at..].starts_with(**word))
        {
            mended.extend([&json[copied..at], "null"]);
            copied = at + word.len();
        }
    }
    (copied > 0).then(|| mended + &json[copied..])
}

#[cfg(test)]
mod tests {
    #[test]
    fn python_s_non_numbers_become_null_outside_strings() {
        let mended = super::without_non_numbers(r#"["\" NaN \\", NaN, -Infinity, -1]"#);
        assert_eq!(mended.unwrap(), r#"["\" NaN \\", null, null, -1]"#);
    }
}

//! The parts of BigQueryAuditMetadata that say what was read. They borrow from the entry's text,
//! because there are millions of them.

use std::borrow::Cow;
use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Any JSON. It is seldom there, so it takes little room.
#[derive(Default, Deserialize)]
pub(super) struct Loose(Option<Box<Value>>);

impl Deref for Loose {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0.as_deref().unwrap_or(&Value::Null)
    }
}

/// Null is the same as absent, which is the same as empty.
pub(super) fn text<'a>(text: &'a Option<Text>) -> &'a str {
    text.as_ref().map_or("", |text| &text.0)
}

pub(super) fn texts<'a>(list: &'a Option<Vec<Text>>) -> impl Iterator<Item = &'a str> {
    list.as_deref().unwrap_or_default().iter().map(|text| &*text.0)
}

macro_rules! messages {
    ($($name:ident { $($field:ident: $ty:ty,)+ })+) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
        pub(super) struct $name<'a> {
            $(pub $field: $ty,)+
        }
    )+};
}

messages! {
    Metadata {
        table_data_read: Option<TableDataRead<'a>>,
        job_change: Option<JobEvent<'a>>,
        job_insertion: Option<JobEvent<'a>>,
        first_party_app_metadata: Loose,
    }
    TableDataRead {
        fields: Option<Vec<Text<'a>>>,
        fields_truncated: Loose,
        reason: Option<Text<'a>>,
        job_name: Option<Text<'a>>,
        session_name: Option<Text<'a>>,
    }
    JobEvent {
        job: Option<Box<Job<'a>>>,
    }
    Job {
        job_name: Option<Text<'a>>,
        job_config: Option<JobConfig<'a>>,
        job_status: Option<JobStatus>,
        job_stats: Option<JobStats<'a>>,
    }
    JobConfig {
        labels: Loose,
        query_config: Option<QueryConfig<'a>>,
        extract_config: Loose,
        table_copy_config: Loose,
    }
    QueryConfig {
        query: Option<Text<'a>>,
        query_truncated: Loose,
        default_dataset: Option<Text<'a>>,
        destination_table: Option<Text<'a>>,
    }
    JobStats {
        parent_job_name: Option<Text<'a>>,
        query_stats: Option<QueryStats<'a>>,
    }
    QueryStats {
        referenced_tables: Option<Vec<Text<'a>>>,
        referenced_views: Option<Vec<Text<'a>>>,
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct JobStatus {
    pub error_result: Loose,
}

/// Success is no error, or an empty one.
pub(super) fn is_error(error: &Value) -> bool {
    match error {
        Value::Object(members) => members.values().any(is_error),
        Value::String(text) => !matches!(text.as_str(), "" | "0"),
        Value::Number(code) => code.as_i64() != Some(0),
        _ => false,
    }
}

//! Tells which tool ran a job, by the marks that tools leave. An account says too little: one
//! service account often serves several.

use std::borrow::Cow;

const LONGEST_TOOL: usize = 40;

/// What may tell which tool ran a job.
#[derive(Debug, Default)]
pub(crate) struct Client<'a> {
    /// A tool that the log names outright.
    pub tool: &'a str,
    pub document: &'a str,
    pub labels: Vec<(&'a str, &'a str)>,
    /// A query tag, or comments that were taken off the SQL.
    pub tag: &'a str,
    pub job_id: &'a str,
    /// A user agent or an application's name.
    pub application: &'a str,
}

/// Which tool ran a job, and for what. A field is empty if it is not known.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Attribution<'a> {
    pub tool: Cow<'a, str>,
    /// The tool is known from its own mark, and not from a client's name.
    pub is_marked: bool,
    /// A dashboard, workbook or spreadsheet.
    pub document: &'a str,
    /// A dbt node's id, or that id as a BigQuery label.
    pub dbt_node: &'a str,
}

/// Parts of user agents and application names, in lower case.
const APPLICATIONS: [(&str, &str); 24] = [
    ("looker studio", "looker_studio"),
    ("datastudio", "looker_studio"),
    ("looker", "looker"),
    ("tableau", "tableau"),
    ("metabase", "metabase"),
    ("power bi", "power_bi"),
    ("powerbi", "power_bi"),
    ("mashup", "power_bi"),
    ("superset", "superset"),
    ("redash", "redash"),
    ("sigma", "sigma"),
    ("sqlmesh", "sqlmesh"),
    ("dbt", "dbt"),
    ("airflow", "airflow"),
    ("fivetran", "fivetran"),
    ("hightouch", "hightouch"),
    ("census", "census"),
    ("datagrip", "datagrip"),
    ("dbeaver", "dbeaver"),
    ("sql editor", "console"),
    ("mozilla/", "console"),
    ("google-cloud-sdk", "bq"),
    ("jdbc", "jdbc"),
    ("python", "python"),
];

pub(crate) fn attribute<'a>(client: &Client<'a>, comments: [&'a str; 2]) -> Attribution<'a> {
    let texts = [comments[0], comments[1], client.tag].into_iter().filter(|text| text.len() > 8);
    let label = |key: &str| client.labels.iter().find(|(own, _)| *own == key).map(|(_, it)| *it);
    let marked = |(tool, document): (Cow<'a, str>, &'a str)| Attribution {
        tool,
        is_marked: true,
        document: if document.is_empty() { client.document } else { document },
        dbt_node: "",
    };
    // A consumer's mark comes first: someone may paste dbt's SQL, comment and all, into a chart.
    let consumer =
        texts.clone().find_map(consumer_in_text).or_else(|| consumer_in_labels(client, &label));
    if let Some((tool, document)) = consumer {
        return marked((tool.into(), document));
    }
    let has_dbt_label = label("dbt_invocation_id").is_some() || label("app") == Some("dbt");
    let dbt_node = texts.clone().filter_map(dbt_node).max_by_key(|node| node.len());
    let dbt_node = dbt_node.or(has_dbt_label.then(|| label("node_id").unwrap_or_default()));
    if let Some(dbt_node) = dbt_node {
        return Attribution { dbt_node, ..marked(("dbt".into(), "")) };
    }
    if label("sqlmesh_plan").or(label("sqlmesh_run")).is_some() || { texts }
        .any(|it| it.contains("SQLMESH_"))
    {
        return marked(("sqlmesh".into(), ""));
    }
    if !client.tool.is_empty() {
        return marked((client.tool.to_lowercase().into(), ""));
    }
    Attribution { is_marked: false, ..marked((application(client.application), "")) }
}

fn consumer_in_text(text: &str) -> Option<(&'static str, &str)> {
    let value = |key| json_value(text, key);
    Some(if text.contains("Looker Query Context") {
        ("looker", value("dashboard_id").unwrap_or_default())
    } else if text.contains("tableau-query-origins") {
        ("tableau", value("dashboard-luid").or(value("workbook-luid")).unwrap_or_default())
    } else if text.contains("Metabase::") || value("partner") == Some("metabase") {
        ("metabase", value("dashboard_id").unwrap_or_default())
    } else if text.contains("Hex query metadata") {
        ("hex", value("project_id").unwrap_or_default())
    } else {
        let url = value("url")
            .filter(|url| url.contains("modeanalytics.com") || url.contains("mode.com"))?;
        ("mode", url.split('/').skip_while(|part| *part != "reports").nth(1).unwrap_or_default())
    })
}

fn consumer_in_labels<'a>(
    client: &Client<'a>,
    label: &impl Fn(&str) -> Option<&'a str>,
) -> Option<(&'static str, &'a str)> {
    if client.labels.iter().any(|(key, _)| key.starts_with("looker-context-")) {
        Some(("looker", ""))
    } else if label("requestor") == Some("looker_studio") {
        Some(("looker_studio", label("looker_studio_report_id").unwrap_or_default()))
    } else if client.job_id.starts_with("sheets_dataconnector") || label("sheets_trigger").is_some()
    {
        Some(("sheets", ""))
    } else {
        (label("data_source_id") == Some("scheduled_query")).then_some(("scheduled_query", ""))
    }
}

/// Empty for dbt's work outside any node. Projects can rewrite the comment, and leave out `app`.
fn dbt_node(text: &str) -> Option<&str> {
    let node = json_value(text, "node_id");
    let is_dbt = match json_value(text, "app") {
        Some(app) => app.starts_with("dbt"),
        None => {
            json_value(text, "dbt_version").is_some()
                || node.is_some_and(|id| id.split('.').count() > 2)
        }
    };
    is_dbt.then(|| node.unwrap_or_default())
}

/// A known tool, or else the name without its version.
fn application(name: &str) -> Cow<'static, str> {
    if name.is_empty() {
        return "".into();
    }
    let name = name.to_lowercase();
    if let Some((_, tool)) = APPLICATIONS.iter().find(|(part, _)| name.contains(part)) {
        return (*tool).into();
    }
    let is_in_name = |letter: &char| letter.is_alphabetic() || " _-".contains(*letter);
    let name: String = name.chars().take_while(is_in_name).take(LONGEST_TOOL).collect();
    name.trim_matches([' ', '_', '-']).to_owned().into()
}

/// A string or a number, from JSON that may be cut short or lie within other text.
fn json_value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.contains(key).then_some(text)?.match_indices(key).find_map(|(start, _)| {
        let after =
            text[start + key.len()..].strip_prefix('"').filter(|_| text[..start].ends_with('"'))?;
        let value = after.trim_start().strip_prefix(':')?.trim_start();
        match value.strip_prefix('"') {
            Some(string) => Some(string.split_once('"')?.0),
            None => value.split(|it: char| !it.is_ascii_digit()).next().filter(|it| !it.is_empty()),
        }
    })
}

//! The tools, each a question whose flags are its arguments. Their names are public.

use std::io;

use lineage_query::{Destination, Endpoint, Error, PagedValues, Session};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Map, Value, json};

use crate::bounds::{self, MOST_ITEMS, USUAL_ITEMS};

/// These flags change only an exit code or the text format, and a tool has neither.
const NOT_OFFERED: [&str; 5] = ["fail-on", "allow-unknown", "fail-on-new", "top", "all"];

pub(crate) struct ToolSpec {
    pub name: &'static str,
    endpoint: &'static str,
    advice: &'static str,
}

pub(crate) static ALL: [ToolSpec; 6] = [
    ToolSpec {
        name: "search",
        endpoint: "search",
        advice: "A hit's `id` is what the other tools take as `model`.",
    },
    ToolSpec {
        name: "show",
        endpoint: "show",
        advice: "It takes one model. A column's `steps` start with the last, and each one's `inputs` say what its names mean.",
    },
    ToolSpec {
        name: "trace",
        endpoint: "lineage",
        advice: "`accounts+` is all downstream, `+accounts` all upstream, and a bare name one step each way.",
    },
    ToolSpec {
        name: "impact",
        endpoint: "impact",
        advice: "It changes nothing. Without `rename`, `retype`, `redefine` or `rows`, the change is a drop.",
    },
    ToolSpec {
        name: "usage",
        endpoint: "usage",
        advice: "It counts consumers' jobs in the warehouse's logs, and what each model's builds \
                 cost. A null cost is unknown, and not zero.",
    },
    ToolSpec {
        name: "stale",
        endpoint: "stale",
        advice: "Only `unused` is safe to delete. `blockers` says what keeps the rest `unknown`, and \
                 how to clear it. `why` explains a given model or column. `unreferenced`, from \
                 `without_logs`, may still have readers outside the projects.",
    },
];

impl ToolSpec {
    pub fn tool(&self) -> Option<Tool> {
        let endpoint = Endpoint::called(self.endpoint)?;
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for parameter in
            endpoint.parameters().into_iter().filter(|it| !NOT_OFFERED.contains(&&*it.name))
        {
            let (name, mut schema) = (parameter.name.replace('-', "_"), parameter.schema);
            if schema["type"] == "array" {
                schema = json!({"anyOf": [schema["items"], schema]});
            }
            schema["description"] = parameter.help.into();
            required.extend(parameter.is_required.then(|| name.clone()));
            properties.insert(name, schema);
        }
        let limit = json!({"type": "integer", "minimum": 1, "maximum": MOST_ITEMS, "default": USUAL_ITEMS, "description": "The maximum number of items in each list"});
        let offset = json!({"type": "integer", "minimum": 0, "description": "How many items of each list to skip"});
        properties.extend([("limit".into(), limit), ("offset".into(), offset)]);
        let schema = [
            ("type", json!("object")),
            ("properties", properties.into()),
            ("required", required.into()),
        ];
        let schema = Map::from_iter(schema.map(|(key, value)| (key.to_owned(), value)));
        let tool = Tool::new(self.name, format!("{} {}", endpoint.summary, self.advice), schema);
        Some(tool.with_annotations(ToolAnnotations::new().read_only(true).open_world(false)))
    }

    pub fn call(
        &self,
        session: &Session,
        mut arguments: Map<String, Value>,
    ) -> Result<String, Error> {
        let endpoint = Endpoint::called(self.endpoint)
            .ok_or_else(|| io::Error::other("it has no question"))?;
        let offset = take_number(&mut arguments, "offset")?.unwrap_or(0);
        let limit =
            take_number(&mut arguments, "limit")?.unwrap_or(USUAL_ITEMS).clamp(1, MOST_ITEMS);
        if !endpoint.is_paged {
            // One more shows whether there is another page.
            let wanted = offset.saturating_add(limit + 1).min(lineage_query::MOST_ITEMS);
            arguments.insert("limit".into(), wanted.into());
        }
        let mut parameters = Vec::new();
        for (name, value) in arguments {
            let values = if let Value::Array(items) = value { items } else { vec![value] };
            let text = |it: Value| it.as_str().map_or_else(|| it.to_string(), Into::into);
            parameters.extend(
                values.into_iter().filter(|it| !it.is_null()).map(|it| (name.clone(), text(it))),
            );
        }
        let mut answer = PagedValues::new(offset, limit);
        endpoint.ask(session, &parameters, Destination::PagedValues(&mut answer))?;
        Ok(bounds::page(&answer, limit))
    }
}

fn take_number(arguments: &mut Map<String, Value>, name: &str) -> Result<Option<usize>, Error> {
    let Some(value) = arguments.remove(name).filter(|it| !it.is_null()) else { return Ok(None) };
    let number =
        value.as_u64().and_then(|it| it.try_into().ok()).or_else(|| value.as_str()?.parse().ok());
    number
        .map(Some)
        .ok_or_else(|| Error::BadParameter(format!("`{name}` must be a whole number, not {value}")))
}

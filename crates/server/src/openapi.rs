//! The OpenAPI document, made from the questions' flags and the types of their answers.

use lineage_query::{ENDPOINTS, Endpoint, MOST_ITEMS, PageNote, Parameter};
use lineage_report::json::{self, Describe};
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::api::media_type;
use crate::problem::Failure;
use crate::routes::{Status, path_of};

const SCHEMAS: &str = "/components/schemas";

struct Schemas {
    generator: SchemaGenerator,
    answers: Map<String, Value>,
}

impl Schemas {
    /// Gives a reference to it.
    fn add(&mut self, name: &str, describe: Describe, is_paged: bool) -> Value {
        let mut schema = describe(&mut self.generator).to_value();
        if is_paged {
            schema["properties"]["page"] = self.generator.subschema_for::<PageNote>().to_value();
        }
        self.answers.insert(name.into(), schema);
        json!({"$ref": format!("#{SCHEMAS}/{name}")})
    }
}

pub(crate) fn document() -> String {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|it| it.definitions_path = SCHEMAS.into());
    let mut schemas = Schemas { generator: settings.into_generator(), answers: Map::new() };
    let failure = schemas.add("Failure", json::describe::<Failure>, false);
    let operation = |id: &str, summary: &str, parameters: Vec<Value>, content: Value| {
        let failed = json!({"description": "An error.", "content": {"application/json": {"schema": failure}}});
        let responses =
            json!({"200": {"description": "The answer.", "content": content}, "default": failed});
        json!({"get": {"operationId": id, "summary": summary, "parameters": parameters, "responses": responses}})
    };
    let mut paths = Map::new();
    for endpoint in &ENDPOINTS {
        let content = content(endpoint, &mut schemas);
        paths.insert(
            path_of(endpoint),
            operation(endpoint.name, endpoint.summary, parameters(endpoint), content),
        );
    }
    let status = json!({"application/json": {"schema": schemas.add("Status", json::describe::<Status>, false)}});
    for (path, id, summary, content) in [
        (
            "/api/v1/status",
            "status",
            "The snapshot that is served, and how the schedule is doing.",
            status,
        ),
        (
            "/healthz",
            "health",
            "Answers while the server is up. It needs no token.",
            json!({"application/json": {}}),
        ),
        (
            "/metrics",
            "metrics",
            "Metrics for Prometheus.",
            json!({"application/openmetrics-text": {}}),
        ),
    ] {
        paths.insert(path.into(), operation(id, summary, Vec::new(), content));
    }
    schemas.answers.extend(schemas.generator.take_definitions(true));
    let document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": "lineage",
            "version": json::VERSION.to_string(),
            "description": "Read-only. Parameters are the commands' long flags, and answers are their JSON. \
                Where a command would exit 1, the header Lineage-Findings is true.",
        },
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {
            "schemas": schemas.answers,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    });
    format!("{document:#}\n")
}

fn content(endpoint: &Endpoint, schemas: &mut Schemas) -> Value {
    let shapes =
        endpoint.schemas.iter().map(|&(name, it)| schemas.add(name, it, endpoint.is_paged));
    let schema = match &Vec::from_iter(shapes)[..] {
        [only] => only.clone(),
        several => json!({"oneOf": several}),
    };
    let others = endpoint.formats.iter().filter_map(|&it| media_type(it).split(';').next());
    let mut content: Value = others.map(|it| (it, json!({}))).collect();
    content["application/json"] = json!({"schema": schema});
    content
}

fn parameters(endpoint: &Endpoint) -> Vec<Value> {
    let optional = |name: &str, help: &str, schema: Value| json!({"name": name, "in": "query", "description": help, "schema": schema});
    let own = |Parameter { name, help, schema, is_required }: Parameter| {
        let place = if name == "id" { "path" } else { "query" };
        json!({"name": name, "in": place, "description": help, "required": is_required, "schema": schema})
    };
    let mut all: Vec<Value> = endpoint.parameters().into_iter().map(own).collect();
    let formats: Vec<String> = endpoint.formats.iter().map(ToString::to_string).collect();
    all.push(optional(
        "at",
        "Answer from an earlier snapshot, by its number or a date",
        json!({"type": "string"}),
    ));
    all.push(optional(
        "format",
        "How the answer is written",
        json!({"type": "string", "enum": formats, "default": "json"}),
    ));
    if endpoint.is_paged {
        all.push(optional(
            "limit",
            "How many items each list has at most",
            json!({"type": "integer", "minimum": 1, "maximum": MOST_ITEMS, "default": MOST_ITEMS}),
        ));
        all.push(optional(
            "offset",
            "How many items of each list to pass over",
            json!({"type": "integer", "minimum": 0}),
        ));
    }
    all
}

//! The OpenAPI document, made from the questions' flags and the types of their answers.

use lineage_query::{ENDPOINTS, Endpoint, MOST_ITEMS, PageNote, Parameter};
use lineage_report::json::{self, Describe};
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::api::{Status, path_of};
use crate::http_error::Failure;

const SCHEMAS: &str = "/components/schemas";

struct Schemas {
    generator: SchemaGenerator,
    answers: Map<String, Value>,
}

impl Schemas {
    /// Adds an answer's schema, and gives a reference to it.
    fn add(&mut self, describe: Describe, is_paged: bool) -> Value {
        let (name, schema) = describe(&mut self.generator);
        let mut schema = schema.to_value();
        if is_paged {
            schema["properties"]["page"] = self.generator.subschema_for::<PageNote>().to_value();
        }
        self.answers.insert(name.clone(), schema);
        json!({"$ref": format!("#{SCHEMAS}/{name}")})
    }
}

pub(crate) fn document() -> String {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|it| it.definitions_path = SCHEMAS.into());
    let mut schemas = Schemas { generator: settings.into_generator(), answers: Map::new() };
    let failure = schemas.add(json::describe::<Failure>, false);
    let operation = |id: &str, summary: &str, parameters: Vec<Value>, content: Value| {
        let failed = json!({"description": "An error.", "content": {"application/json": {"schema": failure}}});
        let responses =
            json!({"200": {"description": "The answer.", "content": content}, "default": failed});
        json!({"get": {"operationId": id, "summary": summary, "parameters": parameters, "responses": responses}})
    };
    let mut paths = Map::new();
    for endpoint in &ENDPOINTS {
        let content = content(endpoint, &mut schemas);
        let operation = operation(endpoint.name, endpoint.summary, parameters(endpoint), content);
        paths.insert(path_of(endpoint), operation);
    }
    let status =
        json!({"application/json": {"schema": schemas.add(json::describe::<Status>, false)}});
    let (health, metrics) =
        (json!({"application/json": {}}), json!({"application/openmetrics-text": {}}));
    let of_status = "The snapshot that is served, and how the schedule is doing.";
    for (path, id, summary, content) in [
        ("/api/v1/status", "status", of_status, status),
        ("/healthz", "health", "Answers while the server is up. It needs no token.", health),
        ("/metrics", "metrics", "Metrics for Prometheus.", metrics),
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
    let shapes = endpoint.schemas.iter().map(|&it| schemas.add(it, endpoint.is_paged));
    let schema = match &Vec::from_iter(shapes)[..] {
        [only] => only.clone(),
        several => json!({"oneOf": several}),
    };
    let others =
        (endpoint.formats)().into_iter().filter_map(|it| it.media_type().split(';').next());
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
    let formats = Vec::from_iter((endpoint.formats)().iter().map(ToString::to_string));
    let format = json!({"type": "string", "enum": formats, "default": "json"});
    let at = json!({"type": "string"});
    all.push(optional("at", "Answer from an earlier snapshot, by its number or a date", at));
    all.push(optional("format", "The format of the response", format));
    if endpoint.is_paged {
        let limit =
            json!({"type": "integer", "minimum": 1, "maximum": MOST_ITEMS, "default": MOST_ITEMS});
        let offset = json!({"type": "integer", "minimum": 0});
        all.push(optional("limit", "The maximum number of items in each list", limit));
        all.push(optional("offset", "How many items of each list to skip", offset));
    }
    all
}

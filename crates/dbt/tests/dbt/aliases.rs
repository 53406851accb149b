//! The other names by which a query may reach a node.

use lineage_core::Project;
use lineage_dbt::apply_state;
use serde_json::json;

use crate::sample::*;

const V1: &str = "model.shop.users.v1";
const V2: &str = "model.shop.users.v2";

fn versions(schema: &str, latest: u8) -> Target {
    [(V1, 1), (V2, 2)].into_iter().fold(Target::new("snowflake"), |target, (id, version)| {
        let table = format!("db.{schema}.users_v{version}");
        let fields = json!({"name": "users", "version": version, "latest_version": latest, "relation_name": table});
        target.with(id, fields)
    })
}

fn aliases(project: &Project) -> Vec<String> {
    let all = project.definitions.iter().map(|it| &it.info);
    all.flat_map(|it| it.aliases.iter().map(|alias| format!("{alias} = {}", it.label))).collect()
}

#[test]
fn the_latest_version_has_a_view_wherever_the_name_is_free() {
    assert_eq!(aliases(&versions("s", 2).read()), ["DB.S.USERS = users.v2"]);
    let renamed = json!({"config": {"latest_version_pointer": {"alias": "people"}}});
    assert_eq!(aliases(&versions("s", 2).with(V2, renamed).read()), ["DB.S.PEOPLE = users.v2"]);
    let taken = versions("s", 2).with(V1, json!({"relation_name": "db.s.users"}));
    assert_eq!(aliases(&taken.read()), [""; 0]);
}

#[test]
fn state_gives_production_s_view_and_not_the_developer_s() {
    let mut project = versions("dev", 2).read();
    apply_state(&mut project, versions("prod", 1).write().path()).unwrap();
    assert_eq!(aliases(&project), ["DB.PROD.USERS = users.v1"]);
}

#[test]
fn a_function_has_its_name_and_a_saved_query_its_exports() {
    let export =
        json!({"name": "x", "config": {"database": "db", "schema_name": "s", "alias": "y"}});
    let project = Target::new("postgres")
        .with("function.shop.f", json!({}))
        .with("saved_query.shop.q", json!({"exports": [export]}))
        .read();
    assert_eq!(aliases(&project), ["db.main.f = f", "db.s.y = q"]);
    assert_eq!(relation(&project, "function.shop.f"), None);
}

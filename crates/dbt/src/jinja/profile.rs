//! The target's name and schema, from profiles.yml. Nothing else of that file is kept.

use std::path::{Path, PathBuf};
use std::{env, fs};

use lineage_core::{Templates, text};
use lineage_edit::yaml::File;
use lineage_template::{Kind, Language, Piece, has_jinja, pieces, quoted_strings};

/// Each key of `target`, with what the adapters call it in a profile.
const SETTINGS: [(&str, &[&str]); 5] = [
    ("schema", &["schema", "dataset"]),
    ("dataset", &["dataset", "schema"]),
    ("database", &["database", "dbname", "project", "catalog"]),
    ("dbname", &["dbname", "database"]),
    ("project", &["project", "database"]),
];

/// It looks where dbt does. Without a profile that it can read, the target stays unknown.
pub(super) fn read(root: &Path, name: &str, templates: &mut Templates) -> Option<()> {
    let variable = |name: &str| env::var(name).ok().filter(|it| !it.is_empty());
    templates.target = templates.target.take().or_else(|| variable("DBT_TARGET"));
    let folders = [
        variable("DBT_PROFILES_DIR").map(PathBuf::from),
        Some(root.into()),
        env::home_dir().map(|it| it.join(".dbt")),
    ];
    let bytes = folders.into_iter().find_map(|it| fs::read(it?.join("profiles.yml")).ok())?;
    let file = File::parse(&text::decode(bytes)).ok()?;
    let profile = file.documents.first()?.get(name)?;
    let default =
        || with_variables(profile.get("target").map_or("default", |it| it.text()), &variable);
    templates.target = templates.target.take().or_else(default);
    let output = profile.get("outputs")?.get(templates.target.as_deref()?)?;
    for (key, spellings) in SETTINGS {
        let value = spellings.iter().find_map(|it| output.get(it)).map(|it| it.text());
        let default = || match (output.text_at("type"), key) {
            ("duckdb", "schema") => Some("main"),
            ("duckdb", "database") => duckdb_database(output.text_at("path")),
            _ => None,
        };
        let value = value.or_else(default).filter(|it| !has_jinja(it));
        templates.target_settings.extend(value.map(|it| (key.into(), it.into())));
    }
    Some(())
}

/// DuckDB names a database after its file. A URL may hold a token, so nothing is taken from one.
fn duckdb_database(path: &str) -> Option<&str> {
    match path {
        "" | ":memory:" => Some("memory"),
        _ if has_jinja(path) || path.contains([':', '?']) => None,
        _ => path.rsplit('/').next()?.split('.').find(|it| !it.is_empty()),
    }
}

/// A setting with its calls of `env_var` filled in. It gives nothing if there is other Jinja.
pub(crate) fn with_variables(
    value: &str,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Option<String> {
    let rendered = |piece: Piece| match piece.kind {
        Kind::Text => Some(piece.text.to_owned()),
        Kind::Expression | Kind::Statement => {
            let mut arguments = quoted_strings(piece.code().strip_prefix("env_var")?);
            variable(arguments.next()?).or_else(|| arguments.next().map(Into::into))
        }
    };
    pieces(value, Language::Jinja).into_iter().map(rendered).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_duckdb_database_is_named_after_its_file() {
        let paths = ["", "../db/shop.v2.duckdb", ".hidden.duckdb", "md:shop?token=x", "{{ p }}"];
        assert_eq!(
            paths.map(super::duckdb_database),
            [Some("memory"), Some("shop"), Some("hidden"), None, None]
        );
    }
}

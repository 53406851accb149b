//! What a table or view on Redshift must be given again, since no statement there copies it.

use lineage_core::DdlOptions;
use lineage_core::Dialect::Redshift;

use super::engine::Engine;
use super::guard::none_in;

/// dbt pastes a name from a config into its SQL, so the name may have quotes of its own.
fn quote(name: &str) -> String {
    Redshift.quote(name.trim().trim_matches('"'))
}

/// The clauses of a `CREATE TABLE` that distribute and sort it.
pub(crate) fn keys(options: &DdlOptions) -> String {
    let distribution = options.distribution.as_ref().map(|it| match &*it.to_lowercase() {
        "auto" => String::new(),
        style @ ("all" | "even") => format!(" DISTSTYLE {}", style.to_uppercase()),
        _ => format!(" DISTSTYLE KEY DISTKEY ({})", quote(it)),
    });
    let keys = options.sort_keys.iter().flat_map(|it| it.split(','));
    let keys = Vec::from_iter(keys.filter(|it| !it.eq_ignore_ascii_case("auto")).map(quote));
    let style = if options.is_interleaved { "INTERLEAVED" } else { "COMPOUND" };
    let sort = (!keys.is_empty()).then(|| format!(" {style} SORTKEY ({})", keys.join(", ")));
    distribution.into_iter().chain(sort).collect()
}

/// Those of its `grants` config.
pub(crate) fn grants(name: &str, options: &DdlOptions) -> Vec<String> {
    let grantee = |text: &str| {
        let parts = text.split_once([':', ' ']).map(|(kind, name)| (kind.to_uppercase(), name));
        match parts {
            Some((kind, name)) if kind == "GROUP" || kind == "ROLE" => {
                format!("{kind} {}", quote(name))
            }
            Some((kind, name)) if kind == "USER" => quote(name),
            _ if text.eq_ignore_ascii_case("public") => "PUBLIC".into(),
            _ => quote(text),
        }
    };
    let is_word = |text: &str| text.chars().all(|it| it.is_ascii_alphabetic());
    let grant = |(privilege, to): &(String, String)| {
        format!("GRANT {} ON {name} TO {};", privilege.to_uppercase(), grantee(to))
    };
    options.grants.iter().filter(|it| is_word(&it.0)).map(grant).collect()
}

/// Those that the catalog has. `kind` is `TABLE` or `VIEW`.
pub(super) fn comments<'a>(
    engine: &Engine,
    kind: &str,
    options: &DdlOptions,
    columns: impl Iterator<Item = (&'a str, &'a str)>,
) -> Vec<String> {
    let own = options.comment.iter();
    let own = own.map(|it| format!("COMMENT ON {kind} {} IS {};", engine.name(), engine.text(it)));
    own.chain(columns.map(|(name, text)| engine.comment_on_column(name, text))).collect()
}

/// Stops the script unless a new view would have this one's owner and grants.
///
/// A new view also gets the schema's default privileges, so one is made in order to compare.
pub(super) fn require_known_grants(view: &Engine, options: &DdlOptions) -> Vec<String> {
    let name = view.beside("__migrating");
    let trial = Engine { dialect: Redshift, table: &name };
    let [ours, theirs] = [view, &trial].map(|it| {
        let rows = it.privileges_in("svv_relation_privileges");
        format!("SELECT identity_type, identity_name, privilege_type, admin_option FROM {rows}")
    });
    let are_same = [
        none_in(&format!("({ours}\n    EXCEPT {theirs}) AS lost")),
        format!(
            "({}\n    OR {})",
            none_in(&format!("({theirs}\n    EXCEPT {ours}) AS gained")),
            none_in(&view.privileges_in("svv_relation_privileges"))
        ),
        none_in(&view.privileges_in("svv_column_privileges")),
    ];
    // The `svv_` views hide some grantees from a user, but all can count those in `pg_class`.
    let is_alike = format!(
        "(SELECT COUNT(DISTINCT relowner) = 1 AND COUNT(DISTINCT COALESCE(array_upper(relacl, 1), 1)) = 1\n  \
         FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace\n  \
         WHERE nspname = {} AND relname IN ({}, {}))",
        view.text(&name.qualifiers().last().map(|it| it.to_lowercase()).unwrap_or_default()),
        view.text(&view.table.table().to_lowercase()),
        view.text(&name.table().to_lowercase()),
    );
    let fault = "would not have the same owner and grants if it were created again. \
                 Run this as its owner, list them in its grants config, or drop it first.";
    let mut statements = vec![format!("CREATE VIEW {} AS SELECT 1 AS one;", trial.name())];
    statements.extend(grants(&trial.name(), options));
    statements.extend([view.require(&are_same, fault), view.require(&[is_alike], fault)]);
    statements.push(format!("DROP VIEW {};", trial.name()));
    statements
}

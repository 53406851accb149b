//! Redshift. `psql` runs a rollback, since each database needs its own connection.
//!
//! No statement here copies a table's keys, grants or comments, so a new one is given them again.

use lineage_core::{DdlOptions, Dialect};
use lineage_sql::Scalar::{self, Text};
use lineage_sql::Type;

use super::engine::{Engine, StarRenaming, Strictness};
use super::postgres::{OPENING, attributes, connect, view_anew};
use super::table_sql::{
    Syntax, TableSql, assert_by_cast, doubling_quotes_and_backslashes, none_in,
};
use crate::ChangeError;
use crate::migrate::column::Typed;
use crate::migrate::rules::{
    BoundViews, Comments, IN_TRANSACTION, MigrationRules, Rebuilding, Statements, TableCopy,
    UNWRAPPED, WholeTable, is_spelled, scalars, size_of_type,
};
use crate::migrate::sql_text::TypeSyntax;
use crate::rollback::plan::{Model, Plan, RollbackRules};
use crate::rollback::relocation::RelocationRules;
use crate::rollback::stage::{Stage, transaction};

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: Some(&MIGRATION),
    rollback: Some(RollbackRules {
        opening: Some(OPENING),
        folds_databases: false,
        relocation: RelocationRules { copies_sources: true, quotes_hold_dots: false },
        copies_views: false,
        all_columns: Some("svv_redshift_columns"),
        compared: "data_type",
        inserts_by_position: true,
        needs_widths: None,
        stages,
    }),
    has_partitions: false,
    title: "Redshift",
    types: "bigint binary bool boolean bpchar char character date datetime decimal double float \
        float4 float8 geography geometry hllsketch int int2 int4 int8 integer interval nchar \
        numeric nvarchar real smallint super text time timestamp timestamptz timetz \
        varbinary varbyte varchar",
    strictness: Strictness::Loose,
    longest_name: None,
    has_string_labels: false,
    star_renaming: StarRenaming::Impossible,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::Redshift,
    escape: doubling_quotes_and_backslashes,
    // Only the session's own database can be changed.
    create_schema: |it| format!("CREATE SCHEMA IF NOT EXISTS {};", it.quote(it.table.table())),
    assert: assert_by_cast,
    raise: None,
    information_schema: "INFORMATION_SCHEMA",
    describes_each_schema: false,
    lists_in_lower_case: true,
};

const MIGRATION: MigrationRules = MigrationRules {
    types: TypeSyntax { longest_text: Some("varchar(65535)"), ..TypeSyntax::PLAIN },
    casts_to_sized_types: true,
    casts_structs_by_name: false,
    casts_booleans_freely: true,
    tolerant_cast: "",
    comment_clause: None,
    column_mapping: None,
    pinning_keys: |it, drops| {
        if drops { [&it.sort_keys, it.distribution.as_slice()] } else { [&[], &[]] }
    },
    sets_not_null: false,
    drops_not_null: false,
    retype,
    retypes_by_cast: false,
    retypes_only_outside_transactions: true,
    renames_to_whole_name: false,
    require_renamable: |_| None,
    column_rows: |table| Some(attributes(table)),
    column_name: "attname",
    has_type,
    rebuilding: Some(REBUILDING),
    preview: |name, from| {
        vec![
            format!("DROP TABLE IF EXISTS {name} CASCADE;"),
            format!("CREATE TABLE {name} (LIKE {from});"),
        ]
    },
    has_clones: false,
    replace_view: |view, query| {
        [require_known_grants(view, &DdlOptions::default()), view_anew(view, query)].concat()
    },
    bound_views: Some(BoundViews {
        is_bound: |options| !options.is_late_binding,
        // They have keys and a schedule that only dbt writes.
        creates_materialized: false,
        before_each: require_known_grants,
        after_each: |view, options, comments| belongings(view, "VIEW", options, comments),
        around_all: |_| Default::default(),
    }),
    undoes_ddl: true,
    // A preview's copy must be committed before a VARCHAR in it can be widened.
    wrap: |is_preview, _| if is_preview { UNWRAPPED } else { IN_TRANSACTION },
    pace: |_| {},
};

const REBUILDING: Rebuilding = Rebuilding {
    policies: |table, _| {
        let rows =
            format!("svv_rls_relation {} AND is_rls_on", table.filter("relschema", "relname"));
        vec![
            rows,
            format!("svv_attached_masking_policy {}", table.filter("schema_name", "table_name")),
        ]
    },
    is_adorned: "atthasdef OR EXISTS (SELECT 1 FROM pg_constraint WHERE conrelid = attrelid AND attnum = ANY (conkey))",
    is_required: "attnotnull",
    attachments: |table| vec![privileges_in(table, "svv_column_privileges")],
    update_needs_where: false,
    whole: WholeTable::Copy {
        forfeits: "its keys, defaults and encodings, and the grants that its config lacks",
        layout: |options| Some(keys(options)),
        statements: |it @ TableCopy { copy, create, query, .. }| {
            let fill = vec![format!("{create};"), format!("INSERT INTO {} {query}", copy.name())];
            [fill, belongings(*copy, "TABLE", it.old, it.comments), it.swap()].concat()
        },
    },
};

/// Only a VARCHAR can be widened.
fn retype(table: TableSql, column: &Typed, from: &str, to: &str) -> Option<Statements> {
    let (old @ Text(_), new @ Text(_)) = scalars(table, from, to)? else { return None };
    let alter = table.alter_column(&column.name, &format!("TYPE {to}"));
    new.holds(old, SYNTAX.dialect).then(|| vec![alter])
}

fn has_type(table: TableSql, _: &str, ty: &str) -> String {
    let formatted = "format_type(atttypid, atttypmod)";
    match (Scalar::of(&Type::parse(ty), SYNTAX.dialect), size_of_type(ty)) {
        (Some(Text(Some(length))), _) => format!("{formatted} = 'character varying({length})'"),
        (_, None) => is_spelled(table, "format_type(atttypid, NULL)", ty),
        (_, Some(_)) => is_spelled(table, formatted, ty),
    }
}

/// dbt pastes a name from a config into its SQL, so the name may have quotes of its own.
fn quote(name: &str) -> String {
    SYNTAX.dialect.quote(name.trim().trim_matches('"'))
}

/// The clauses of a `CREATE TABLE` that distribute and sort it.
fn keys(options: &DdlOptions) -> String {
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

/// The statements for its `grants` config.
fn grants(name: &str, options: &DdlOptions) -> Vec<String> {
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

/// A new table or view gets the grants of its config, and the comments that the catalog has.
fn belongings(table: TableSql, kind: &str, options: &DdlOptions, columns: &Comments) -> Statements {
    let mut statements = grants(&table.name(), options);
    statements.extend(options.comment.iter().map(|it| table.comment(kind, it)));
    statements.extend(columns.iter().map(|(name, text)| table.comment_on_column(name, text)));
    statements
}

/// The table's rows in a view of privileges, up to the end of a `WHERE`.
fn privileges_in(table: TableSql, view: &str) -> String {
    format!("{view} {}", table.filter("namespace_name", "relation_name"))
}

/// Stops the script unless a new view would have this one's owner and grants.
///
/// A new view also gets the schema's default privileges, so one is made in order to compare.
fn require_known_grants(view: TableSql, options: &DdlOptions) -> Vec<String> {
    let name = view.beside("__migrating");
    let trial = SYNTAX.table(&name);
    let [ours, theirs] = [view, trial].map(|it| {
        let rows = privileges_in(it, "svv_relation_privileges");
        format!("SELECT identity_type, identity_name, privilege_type, admin_option FROM {rows}")
    });
    let are_same = [
        none_in(&format!("({ours}\n    EXCEPT {theirs}) AS lost")),
        format!(
            "({}\n    OR {})",
            none_in(&format!("({theirs}\n    EXCEPT {ours}) AS gained")),
            none_in(&privileges_in(view, "svv_relation_privileges"))
        ),
        none_in(&privileges_in(view, "svv_column_privileges")),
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
    let message = "would not have the same owner and grants if it were created again. \
                 Run this as its owner, list the grants in its dbt config, or drop it first.";
    let mut statements = vec![format!("CREATE VIEW {} AS SELECT 1 AS one;", trial.name())];
    statements.extend(grants(&trial.name(), options));
    statements.extend([view.require(&are_same, message), view.require(&[is_alike], message)]);
    statements.push(format!("DROP VIEW {};", trial.name()));
    statements
}

fn stages(plan: &Plan) -> Result<Vec<Stage>, ChangeError> {
    let within = |database: &str, statements| {
        let mut statements = transaction("BEGIN;", statements);
        let connection = connect(database)?;
        statements.splice(..0, (!statements.is_empty()).then_some(connection));
        Ok::<_, ChangeError>(statements)
    };
    Ok(vec![
        Stage::restore(within(&plan.green, restore(plan))?),
        Stage::publish(within(&plan.blue, publish(plan))?),
    ])
}

/// A table that is new is not restored, nor one that has other columns now and that the next run
/// builds anew in any case.
fn restore(plan: &Plan) -> Vec<String> {
    let models = || plan.restored.iter().filter(|it| !it.was_undone());
    let mut statements = plan.column_checks(models().filter(|it| it.node.info.keeps_rows()));
    for model in models() {
        let [blue, green] = plan.names(model);
        let (question, steps) = match plan.allows_data_loss {
            // The next run makes green's views again.
            true => (
                format!("COUNT(*) > 0 AS restores {}", plan.columns_of(&model.blue)),
                [
                    vec![format!("DROP TABLE IF EXISTS {green} CASCADE;")],
                    create(model, &blue, &green),
                ]
                .concat(),
            ),
            false => (
                format!(
                    "COUNT(*) = 0 AS restores FROM (\n  {}\n) AS changed",
                    plan.differences(&[model])
                ),
                refill(&blue, &green),
            ),
        };
        statements.extend([format!("SELECT {question} \\gset"), "\\if :restores".into()]);
        statements.extend(steps);
        statements.push("\\endif".into());
    }
    statements
}

fn publish(plan: &Plan) -> Vec<String> {
    let mut statements = [plan.column_checks(plan.tables()), plan.schemas()].concat();
    // Without CASCADE, a view that is not made again stops the script, and is not lost.
    for model in plan.published.iter().rev().filter(|_| plan.allows_data_loss) {
        let kind = if model.is_table { "TABLE" } else { "VIEW" };
        statements.push(format!("DROP {kind} IF EXISTS {};", model.blue.quoted(SYNTAX.dialect)));
    }
    for model in plan.tables() {
        let [blue, green] = plan.names(model);
        if plan.allows_data_loss {
            statements.extend(create(model, &green, &blue));
            continue;
        }
        statements.extend([
            format!("SELECT COUNT(*) = 0 AS is_new {} \\gset", plan.columns_of(&model.blue)),
            "\\if :is_new".into(),
        ]);
        statements.extend(create(model, &green, &blue));
        statements.push("\\else".into());
        statements.extend(refill(&green, &blue));
        statements.push("\\endif".into());
    }
    for (view, query) in plan.views() {
        let [blue, _] = plan.names(view);
        let binding = if view.options.is_late_binding { " WITH NO SCHEMA BINDING" } else { "" };
        statements.push(format!("CREATE OR REPLACE VIEW {blue} AS (\n{query}){binding};"));
        statements.extend(grants(&blue, view.options));
    }
    statements
}

/// `TRUNCATE` would commit the transaction.
fn refill(from: &str, to: &str) -> Vec<String> {
    vec![format!("DELETE FROM {to};"), format!("INSERT INTO {to} SELECT * FROM {from};")]
}

fn create(model: &Model, from: &str, to: &str) -> Vec<String> {
    let table = format!("CREATE TABLE {to}{} AS SELECT * FROM {from};", keys(model.options));
    [vec![table], grants(to, model.options)].concat()
}

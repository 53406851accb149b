//! PostgreSQL, whose scripts `psql` runs.
//!
//! One database cannot read another, so a rollback's rows come through a second `psql`, and the
//! definition of what is missing through `pg_dump`. Names reach the shell only as environment
//! variables.

use lineage_core::{Dialect, TableName};
use lineage_sql::Scalar;

use super::engine::{Engine, StarRenaming, Strictness};
use super::table_sql::{
    Syntax, TableSql, doubling_quotes, doubling_quotes_and_backslashes, none_in,
};
use crate::ChangeError;
use crate::migrate::column::{Typed, is_among};
use crate::migrate::rules::{
    BoundViews, IN_TRANSACTION, MigrationRules, Statements, retype_by_cast, size_of_type,
};
use crate::migrate::sql_text::TypeSyntax;
use crate::rollback::plan::{Model, Plan, RollbackRules, schemas};
use crate::rollback::relocation::{RelocationRules, placed};
use crate::rollback::stage::Stage;

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: Some(&MIGRATION),
    rollback: Some(RollbackRules {
        opening: Some(OPENING),
        folds_databases: false,
        relocation: RelocationRules { copies_sources: false, quotes_hold_dots: false },
        copies_views: true,
        all_columns: None,
        compared: "data_type",
        inserts_by_position: false,
        needs_widths: None,
        stages,
    }),
    has_partitions: false,
    title: "PostgreSQL",
    types: "bigint bigserial bit bool boolean box bpchar bytea char character cidr circle citext \
        date datemultirange daterange dec decimal double float float4 float8 geography \
        geometry hstore inet int int2 int4 int4multirange int4range int8 int8multirange \
        int8range integer interval json jsonb jsonpath line lseg ltree macaddr macaddr8 \
        money name nchar numeric nummultirange numrange oid path pg_lsn point polygon real \
        serial serial2 serial4 serial8 smallint smallserial text time timestamp timestamptz \
        timetz tsmultirange tsquery tsrange tstzmultirange tstzrange tsvector uuid varbit \
        varchar vector xml",
    strictness: Strictness::Comparisons,
    longest_name: Some((63, "PostgreSQL keeps only 63 bytes of a name")),
    has_string_labels: false,
    star_renaming: StarRenaming::Impossible,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::Postgres,
    escape: doubling_quotes,
    create_schema,
    assert,
    raise: None,
    information_schema: "INFORMATION_SCHEMA",
    describes_each_schema: false,
    lists_in_lower_case: false,
};

const MIGRATION: MigrationRules = MigrationRules {
    types: TypeSyntax::PLAIN,
    casts_to_sized_types: true,
    casts_structs_by_name: false,
    casts_booleans_freely: false,
    tolerant_cast: "",
    comment_clause: None,
    column_mapping: None,
    pinning_keys: |_, _| [&[], &[]],
    sets_not_null: true,
    drops_not_null: true,
    retype,
    retypes_by_cast: true,
    retypes_only_outside_transactions: false,
    renames_to_whole_name: false,
    require_renamable: |_| None,
    column_rows: |table| Some(attributes(table)),
    column_name: "attname",
    has_type,
    rebuilding: None,
    preview: |name, from| {
        vec![
            format!("DROP TABLE IF EXISTS {name} CASCADE;"),
            format!("CREATE TABLE {name} (LIKE {from} INCLUDING ALL);"),
        ]
    },
    has_clones: false,
    replace_view: |view, query| {
        [vec![save(&[view.table])], view_anew(view, query), restore()].concat()
    },
    bound_views: Some(BoundViews {
        is_bound: |_| true,
        creates_materialized: true,
        before_each: |_, _| Vec::new(),
        after_each: |_, _, _| Vec::new(),
        around_all: |views| [vec![save(views)], restore()],
    }),
    undoes_ddl: true,
    wrap: |_, _| IN_TRANSACTION,
    pace: |_| {},
};

/// `IF NOT EXISTS` would need the right to create schemas, even where none is missing. Only the
/// session's own database can be changed.
fn create_schema(schema: TableSql) -> String {
    let own = schema.quote(schema.table.table());
    let is_missing = format!("to_regnamespace({}) IS NULL", schema.text(&own));
    run_if(&is_missing, &format!("CREATE SCHEMA {own}"))
}

fn assert(condition: &str, message: &str) -> String {
    run_if(&format!("NOT (\n  {condition}\n)"), &format!("RAISE USING MESSAGE = {message}"))
}

fn run_if(condition: &str, statement: &str) -> String {
    let block = format!("BEGIN IF {condition} THEN {statement}; END IF; END");
    format!("DO {};", SYNTAX.dollar_quoted(&block))
}

/// A retyped column gets the default collation, which may sort and compare in another way.
fn retype(table: TableSql, column: &Typed, from: &str, to: &str) -> Option<Statements> {
    let (rows, is_it) = (attributes(table), is_among(table, "attname", &[column]));
    let collated = format!(
        "{rows}\n    AND {is_it} AND attcollation <> (SELECT typcollation FROM pg_type WHERE oid = atttypid)"
    );
    let message = format!("would lose the collation of {}. Retype it by hand.", column.name);
    let is_text = matches!(Scalar::parse(from, SYNTAX.dialect), Some(Scalar::Text(_)));
    let guard = is_text.then(|| table.require(&[none_in(&collated)], &message));
    Some(guard.into_iter().chain([retype_by_cast(table, &column.name, to)]).collect())
}

fn has_type(table: TableSql, _: &str, ty: &str) -> String {
    let size = size_of_type(ty).map(|size| table.text(&format!("({size})")));
    let has_size =
        size.map(|it| format!(" AND strpos(format_type(atttypid, atttypmod), {it}) > 0"));
    format!("atttypid = to_regtype({}){}", table.text(ty), has_size.unwrap_or_default())
}

pub(super) fn attributes(table: TableSql) -> String {
    let name = name_as_text(table);
    format!("pg_attribute WHERE attrelid = {name}::regclass AND attnum > 0 AND NOT attisdropped")
}

/// The system catalogs take a table's name without its database.
fn name_as_text(TableSql { syntax, table }: TableSql) -> String {
    let local = TableName::new(&table.parts()[table.parts().len().saturating_sub(2)..]);
    syntax.text(&local.quoted(syntax.dialect))
}

pub(super) fn view_anew(view: TableSql, query: &str) -> Statements {
    let name = view.name();
    vec![format!("DROP VIEW IF EXISTS {name};"), format!("CREATE VIEW {name} AS {query}")]
}

/// Notes all that belongs to these views, before the first is dropped. The database writes the
/// statements itself, so they also cover what dbt does not know of.
fn save(views: &[&TableName]) -> String {
    let oids = views.iter().map(|it| format!("to_regclass({})", name_as_text(SYNTAX.table(it))));
    save_where(&format!("v.oid IN ({})", Vec::from_iter(oids).join(", ")))
}

/// The condition is on `v`, a row of `pg_class`.
fn save_where(condition: &str) -> String {
    format!("{}WHERE {condition};", include_str!("postgres_save.sql"))
}

/// Gives back what was saved, after the last view is created.
fn restore() -> Statements {
    vec![include_str!("postgres_restore.sql").trim_end().into(), "DROP TABLE lineage_saved;".into()]
}

pub(super) const OPENING: &str = "\\set ON_ERROR_STOP on";

const ROUTINES: &str = include_str!("postgres_transfer.sql");

fn stages(plan: &Plan) -> Result<Vec<Stage>, ChangeError> {
    let restore = Transfer { from: &plan.blue, to: &plan.green, replaces: true, may_lack: true };
    let replaces = plan.allows_data_loss;
    let publish = Transfer { from: &plan.green, to: &plan.blue, replaces, may_lack: false };
    Ok(vec![
        Stage::restore(restore.statements(&plan.restored)?),
        Stage::publish(publish.statements(&plan.published)?),
    ])
}

/// A line break ends a command of `psql`, and the others make a connection string, even in quotes.
pub(super) fn connect(database: &str) -> Result<String, ChangeError> {
    if database.contains(|it: char| it.is_control() || it == '=') || database.contains("://") {
        return Err(ChangeError::BadDatabase { name: database.into() });
    }
    Ok(format!("\\connect {}", SYNTAX.dialect.quote(database)))
}

/// Copies tables and views to another database, in one transaction.
struct Transfer<'a> {
    from: &'a str,
    to: &'a str,
    /// What is there is dropped, and comes back with the keys and grants that `from` gives it.
    replaces: bool,
    /// A model that `from` lacks is new, which is no error.
    may_lack: bool,
}

impl Transfer<'_> {
    fn statements(&self, models: &[Model]) -> Result<Vec<String>, ChangeError> {
        let (source, target) = (connect(self.from)?, connect(self.to)?);
        if models.is_empty() {
            return Ok(Vec::new());
        }
        let names =
            Vec::from_iter(models.iter().map(|it| placed(it.node, "").quoted(SYNTAX.dialect)));
        if let Some(name) = names.iter().find(|it| it.contains(char::is_control)) {
            return Err(ChangeError::BadTable { name: name.clone() });
        }
        let listed = Vec::from_iter(names.iter().map(|it| SYNTAX.text(it))).join(", ");
        let mut statements = vec![
            source,
            // The second client reaches the same server, however the first was told of it.
            "\\setenv PGHOST :HOST".into(),
            "\\setenv PGPORT :PORT".into(),
            "\\setenv PGUSER :USER".into(),
            format!("\\setenv LINEAGE_FROM {}", argument(self.from)),
            // With this path, types and views are written with their schemas.
            "SET search_path = pg_catalog;".into(),
            shapes(&listed),
            target,
            "BEGIN;".into(),
        ];
        statements.extend(ROUTINES.split("\n\n").map(|it| it.trim().to_owned()));
        statements.push("INSERT INTO pg_temp.shapes SELECT * FROM jsonb_each(:'shapes');".into());
        statements.push(match self.replaces {
            true => format!("CALL pg_temp.drop_all(ARRAY[{listed}]);"),
            false => "CALL pg_temp.check_and_empty();".into(),
        });
        statements.extend([
            "CREATE TEMP TABLE dropped AS SELECT * FROM pg_temp.in_the_way;".into(),
            save_where("v.oid IN (SELECT relation FROM pg_temp.dropped)"),
            "SELECT 'DROP VIEW ' || string_agg(name, ', ') FROM pg_temp.dropped \\gexec".into(),
        ]);
        statements.extend(schemas(&SYNTAX, models));
        for (model, name) in models.iter().zip(&names) {
            statements.extend(self.copy(model, name));
        }
        statements.extend(restore());
        statements.push("COMMIT;".into());
        Ok(statements)
    }

    fn copy(&self, model: &Model, name: &str) -> Vec<String> {
        let mut statements =
            vec![format!("\\set name {}", argument(name)), "\\setenv LINEAGE_NAME :name".into()];
        let create = [
            "\\set dump `pg_dump --schema-only --dbname \"$LINEAGE_FROM\" --table \"$LINEAGE_NAME\"`",
            "CALL pg_temp.create_from(:'name', :'dump');",
        ];
        let create = create.map(String::from);
        let fill = match model.is_table {
            true => vec![
                "SELECT pg_temp.align_table(:'name') AS query \\gset".into(),
                "\\setenv LINEAGE_QUERY :query".into(),
                format!(
                    "\\copy {name} FROM PROGRAM 'psql --no-psqlrc --quiet --dbname \
                     \"$LINEAGE_FROM\" --command \"$LINEAGE_QUERY\"'"
                ),
                "CALL pg_temp.advance_sequences(:'name');".into(),
            ],
            false => vec!["CALL pg_temp.align_view(:'name');".into()],
        };
        let when = |condition: &str, steps: &[String]| {
            let question = format!("SELECT {condition} AS is_so \\gset");
            [&[question, "\\if :is_so".into()], steps, &["\\endif".into()]].concat()
        };
        let is_new =
            "to_regclass(:'name') IS NULL AND :'name' NOT IN (SELECT name FROM pg_temp.dropped)";
        let steps = [when(is_new, &create), fill].concat();
        statements.extend(match self.may_lack {
            true => when(":'name' IN (SELECT name FROM pg_temp.shapes)", &steps),
            false => steps,
        });
        statements
    }
}

/// Sets the variable `shapes` to the kind, columns and definition of each relation that exists.
fn shapes(listed: &str) -> String {
    format!(
        "SELECT coalesce(jsonb_object_agg(name, jsonb_build_object(
  'kind', relkind, 'query', pg_get_viewdef(c.oid), 'options', reloptions, 'columns', (
    SELECT jsonb_agg(jsonb_build_object(
      'name', attname, 'type', format_type(atttypid, atttypmod), 'modifier', atttypmod) ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  ))), '{{}}') AS shapes
FROM unnest(ARRAY[{listed}]) AS name JOIN pg_class c ON c.oid = to_regclass(name) \\gset"
    )
}

/// Text as one argument of a `psql` command.
fn argument(text: &str) -> String {
    format!("'{}'", doubling_quotes_and_backslashes(text))
}
